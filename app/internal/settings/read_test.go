package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

const sample = `# Kept by hand.
version = 1
last-profile = 'Deep learning'

[cluster.uni]
host = 'login.example.org' # the round-robin name
user = 'rené'
port = 2222
identity = '~/.ssh/id_ed25519'
jump = 'me@gate.example.org'
host-key = 'SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA'
route = 'node'

# For the thesis.
[profile.'Deep learning']
cluster = 'uni'
account = 'def-pi'
time = '3h'
cpus-per-task = 4
mem = '16G'
gpus = 'h100:1'
exclusive = true
module = ['python/3.11', 'cuda']
setup = """
export A=1
export B=2"""
interface = 'lab'
`

var sampleSettings = Settings{
	LastProfile: "Deep learning",
	Clusters: []Cluster{{
		Name: "uni", Host: "login.example.org", User: "rené", Port: 2222, Identity: "~/.ssh/id_ed25519",
		Jump: "me@gate.example.org", HostKey: "SHA256:" + strings.Repeat("A", 43), Route: RouteNode,
	}},
	Profiles: []Profile{{Name: "Deep learning", Cluster: "uni", Request: notebook.Request{
		Resources: scheduler.Resources{
			Account: "def-pi", Time: scheduler.Duration(3 * time.Hour), CPUsPerTask: 4, Memory: 16384,
			GPUs: scheduler.GPUs{Model: "h100", Count: 1}, Exclusive: true,
		},
		Modules: []string{"python/3.11", "cuda"}, Setup: "export A=1\nexport B=2", Interface: notebook.Lab,
	}}},
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func fileWith(t *testing.T, content string) *File {
	t.Helper()
	f := NewFile(filepath.Join(t.TempDir(), "config.toml"))
	must(t, os.WriteFile(f.Path(), []byte(content), 0o600))
	return f
}

func TestOrdinaryFilesReadLikeTheCleanOne(t *testing.T) {
	clean := sample
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(replace("\n", "\r\n"))
		must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"clean":                 clean,
		"BOM":                   "\uFEFF" + clean,
		"CR LF":                 replace("\n", "\r\n"),
		"CR":                    replace("\n", "\r"),
		"UTF-16LE":              utf16(unicode.LittleEndian),
		"UTF-16BE":              utf16(unicode.BigEndian),
		"Windows-1252 comments": replace("thesis", "th\xe8se", "round-robin", "tourn\xe9", "'cuda'", "\n'cuda' # \xe9\n"),
		"no last line end":      strings.TrimSpace(clean),
		"no version":            replace("version = 1\n", ""),
		"spaces":                replace(" = '", "\t=   ' ", "'\n", " '  \n  ", "[cluster.uni]", " [ cluster . uni ] "),
		"no-break spaces":       replace(" = ", "\u00A0=\u00A0"),
		"case":                  replace("[cluster.", "[Cluster.", "host", "HOST", "'node'", "'Node'", "'lab'", "'LAB'", "'16G'", "'16 gb'"),
		"other spellings":       replace("cpus-per-task", "cpus_per_task", "module =", "modules =", "[profile.", "[profiles."),
		"numbers in quotes":     replace("2222", "'2222'", "= 4", `= "4"`, "true", "'Yes'"),
		"time in minutes":       replace("'3h'", "180"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fileWith(t, text).Load()
			if err != nil || !reflect.DeepEqual(got, sampleSettings) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestAMistakeNamesItsLineAndIsNeverOverwritten(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"version = 1", "version = 2\n[[new]]", "line 2: the file is in format 2, from a newer nbferry"},
		{"version = 1", "version = 'x'", "line 2: \"x\" is not a format version"},
		{"[cluster.uni]", "[uni]", "line 5: a heading must look like"},
		{"[cluster.uni]", "[cluster.uni", "line 5: this is not TOML"},
		{"host = ", "#", "line 5: [cluster.uni]: the host is missing"},
		{"'login.example.org'", "'-oProxyCommand=x'", "line 6: host: the host \"-oProxyCommand=x\" begins with a dash"},
		{"rené", "ren\xe9", "line 7: the text is not UTF-8"},
		{"# Kept", "#\x00 \x00K\x00", "line 1: the text is not UTF-8"},
		{"'Deep learning']", "th\xe8se]", "line 15: the text is not UTF-8"},
		{"'3h'", "\x933h\x94", "line 18: the text is not UTF-8"},
		{"'cuda'", "'cud\xe9'", "line 23: the text is not UTF-8"},
		{"2222", "70000", "line 8: port: \"70000\" is not a port"},
		{"route = 'node'", "password = 'hunter2'", "line 12: \"password\" is not a setting here"},
		{"# For the thesis.", "[cluster.UNI]", "line 14: line 5 already has a cluster"},
		{"'3h'", "“3h”", "line 18: this is not TOML"},
		{"'3h'", "'soon'", "line 18: time: \"soon\" is not a length of time"},
		{"'3h'", "['3h', '4h']", "line 18: time takes one value"},
		{"exclusive = true", "Time = '1h'", "line 22: time is already set on line 18"},
		{"exclusive = true", "mem-per-cpu = '1G'", "line 15: [profile.'Deep learning']: give the memory in total or per core"},
		{"'lab'", "'vim'", "line 27: interface:"},
	} {
		t.Run(c.want, func(t *testing.T) {
			text := strings.Replace(sample, c.from, c.to, 1)
			f := fileWith(t, text)
			if _, err := f.Load(); err == nil || !strings.Contains(err.Error(), f.Path()+", "+c.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
			if err := f.Update(addCluster("other")); err == nil || contentOf(t, f.Path()) != text {
				t.Errorf("Update gave %v, and left:\n%s", err, contentOf(t, f.Path()))
			}
		})
	}
}

func TestTheSizeLimitIsOneMegabyte(t *testing.T) {
	f := fileWith(t, sample+strings.Repeat("#", MaxFileSize-len(sample)))
	_, err := f.Load()
	must(t, err)
	if err := f.Update(addCluster("other")); err == nil || !strings.Contains(err.Error(), "1 MB") {
		t.Errorf("growing past the limit gave %v", err)
	}
	must(t, os.Truncate(f.Path(), 1<<30))
	if _, err := f.Load(); err == nil || !strings.Contains(err.Error(), "1 MB") {
		t.Errorf("a gigabyte gave %v", err)
	}
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]Address{
		"login":                       {Host: "login"},
		" me@login.example.org:2222 ": {User: "me", Host: "login.example.org", Port: 2222},
		"ssh://me@login/":             {User: "me", Host: "login"},
		"me@uni.example@login":        {User: "me@uni.example", Host: "login"},
		`CAMPUS\me@login`:             {User: `CAMPUS\me`, Host: "login"},
		"2001:db8::1":                 {Host: "2001:db8::1"},
		"[2001:db8::1]:22":            {Host: "2001:db8::1", Port: 22},
	} {
		got, err := ParseAddress(text)
		again, _ := ParseAddress(got.String())
		if err != nil || got != want || again != want {
			t.Errorf("%q gave %+v, %v, and then %+v", text, got, err, again)
		}
	}
	for _, text := range []string{"", "me@", "@login", "-x", "-x@login", "a b", "login:0", "login:ssh", "$(id)", "a;b@login", "https://login", "me:hunter2@login"} {
		if _, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

// The SSH layer's own refusals are not translated.
func TestNoAddressIsLeftForTheSSHLayerToRefuse(t *testing.T) {
	for c := ' '; c <= '~'; c++ {
		for _, text := range []string{"m" + string(c) + "e@login", "me@log" + string(c) + "in"} {
			if a, err := ParseAddress(text); err == nil {
				if err := (Cluster{User: a.User, Host: a.Host, Jump: text}).Target().Check(); err != nil {
					t.Errorf("%q is read, and then refused: %v", text, err)
				}
			}
		}
	}
}

func TestFieldsCoverTheWholeRequest(t *testing.T) {
	r := notebook.Request{Additions: "which nbferry sets, and no flag", FromFile: notebook.EnvironmentFile{Path: "likewise"}}
	for _, field := range Fields {
		text := map[string]string{"scheduler-arg": "--x"}[field.Name]
		if len(field.Choices) > 0 {
			text = field.Choices[0]
		} else if text == "" {
			text = "1"
		}
		must(t, field.Set(&r, text))
	}
	for _, part := range reflect.VisibleFields(reflect.TypeOf(r)) {
		if reflect.ValueOf(r).FieldByIndex(part.Index).IsZero() {
			t.Errorf("no Field sets Request.%s", part.Name)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("# \xe9\n[profile.'\uFFFD'] # \xff\n"))
	f.Add([]byte("[profile.a]\nmodule = [ # x\n'a',\n] # y"))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, s, err := parse(data)
		if err != nil {
			return
		}
		text := doc.rewrite(tablesOf(s), tablesOf(s))
		if _, again, err := parse([]byte(text)); err != nil || !reflect.DeepEqual(again, s) {
			t.Errorf("saved unchanged as %q, which reads as %+v, %v", text, again, err)
		}
	})
}
