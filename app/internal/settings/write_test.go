package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"nbferry/testdata/testbed"
)

func addCluster(name string) func(*Settings) error {
	return func(s *Settings) error { return s.AddCluster(Cluster{Name: name, Host: "login"}) }
}

func TestAnUpdateChangesOnlyItsOwnLines(t *testing.T) {
	// Comments keep their bytes, in whatever encoding they are.
	sample := strings.NewReplacer("thesis", "th\xe8se", "round-robin", "tourn\xe9").Replace(sample)
	f := fileWith(t, sample)
	must(t, f.Update(func(s *Settings) error {
		s.Clusters[0].Host, s.Clusters[0].Jump = "new.example.org", ""
		s.Profiles[0].Request.Nodes = 2
		return addCluster("a.b")(s)
	}))
	want := strings.NewReplacer("login.example.org", "new.example.org", "jump = 'me@gate.example.org'\n", "").Replace(sample) +
		"nodes = 2\n\n[cluster.'a.b']\nhost = 'login'\n"
	if got := contentOf(t, f.Path()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestARefusedChangeSavesNothing(t *testing.T) {
	f := fileWith(t, sample)
	for _, change := range []func(*Settings) error{
		addCluster("UNI"),
		func(s *Settings) error { s.Clusters = nil; return errors.New("no") },
		func(s *Settings) error { s.Clusters[0].User = "-x"; return nil },
		func(s *Settings) error { s.Clusters[0].User = "a#b"; return nil },
	} {
		if err := f.Update(change); err == nil || contentOf(t, f.Path()) != sample {
			t.Errorf("got %v, and:\n%s", err, contentOf(t, f.Path()))
		}
	}
}

func TestWhatIsSavedIsWhatIsRead(t *testing.T) {
	f := fileWith(t, "")
	text := rapid.StringMatching(`[a-cé"'\\#=\[\].$ ]{0,8}(\n[a-c"'\\]{1,4}){0,2}`)
	name := rapid.SampledFrom([]string{"a", "A", "b c", `d."e'`, "1", "é"})
	rapid.Check(t, func(t *rapid.T) {
		p := Profile{Name: name.Draw(t, "name")}
		for _, field := range Fields {
			// What a field refuses is not set.
			_ = field.Set(&p.Request, rapid.OneOf(text, rapid.SampledFrom([]string{"", "1", "4800M", "90:30"})).Draw(t, field.Name))
			if rival, ok := FieldNamed(field.Excludes); ok && field.Get(p.Request) != "" {
				_ = rival.Set(&p.Request, "")
			}
		}
		if p.Request.Container+p.Request.Dockerfile != "" {
			p.Request.Download, p.Request.SharedEnv = false, "" // A request with both is refused.
		}
		var want []Profile
		err := f.Update(func(s *Settings) error {
			s.RemoveProfile(name.Draw(t, "removed"))
			err := s.PutProfile(p)
			want = s.Profiles
			return err
		})
		got, loadErr := f.Load()
		if err != nil || loadErr != nil || len(got.Profiles) != len(want) {
			t.Fatalf("got %+v, %v, %v; want %+v", got, err, loadErr, want)
		}
		for _, p := range want {
			if read, _ := got.Profile(p.Name); !reflect.DeepEqual(read, p) {
				t.Fatalf("saved %+v and read %+v", p, read)
			}
		}
	})
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.toml")
	const writers = 16
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() {
			if err := NewFile(path).Update(addCluster(fmt.Sprint("c", i))); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if s, err := NewFile(path).Load(); err != nil || len(s.Clusters) != writers {
		t.Errorf("got %d clusters, %v", len(s.Clusters), err)
	}
}

func TestALinkStaysALink(t *testing.T) {
	target, link := fileWith(t, sample), filepath.Join(t.TempDir(), "config.toml")
	_ = os.Symlink(target.Path(), link) // Wine reports one that it has not made.
	if _, err := os.Lstat(link); err != nil && runtime.GOOS == "windows" {
		link = target.Path() // Making a link takes a privilege there.
	}
	must(t, NewFile(link).Update(addCluster("other")))
	if !strings.Contains(contentOf(t, target.Path()), "[cluster.other]") {
		t.Error("the link's target did not change")
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	disk := testbed.Cluster(t).NewDisk(t)
	f := NewFile(filepath.Join(disk.Dir, "config.toml"))
	must(t, os.WriteFile(f.Path(), []byte(sample), 0o600))
	free := disk.Fill(t)
	if err := f.Update(addCluster("other")); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(f.Path() + "*"); contentOf(t, f.Path()) != sample || len(left) != 2 {
		t.Errorf("left %q, and:\n%s", left, contentOf(t, f.Path()))
	}
	free()
	must(t, f.Update(addCluster("other")))
}
