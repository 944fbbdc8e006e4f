//go:build linux

package broker

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

const largeFile = 12 << 20

// A crossing is a folder on its way between the laptop's disk and the cluster's home, by a copy or by a sync.
type crossing struct {
	*rig
	up, sync bool
	disk     *testbed.Disk
	wire     *testbed.Wire
	// from and to are as the test sees them. to has an older version of the large file.
	from, to string
	files    map[string]string
	// over gives the problem that it ended with, if any.
	over chan error
	// goOn ends the link's stall.
	goOn func()
}

const olderVersion = "the older version"

func newCrossing(t *testing.T, up, sync bool) *crossing {
	c := &crossing{rig: newRig(t), up: up, sync: sync, files: map[string]string{}}
	c.disk, c.wire = c.site.NewDisk(t), testbed.Link{RoundTrip: time.Millisecond}.Lay(t, &c.sshd.Endpoint)
	// The wire waits for its connections to end.
	t.Cleanup(func() { _ = c.broker.Close() })
	host, port, _ := strings.Cut(c.wire.Address, ":")
	c.cluster.Host = host
	_, _ = fmt.Sscan(port, &c.cluster.Port)
	if c.from, c.to = filepath.Join(c.disk.Dir, "work"), c.user.Path("work"); !up {
		c.from, c.to = c.to, c.from
	}
	c.user.WriteFile(t, "work/large", olderVersion)
	c.must(os.MkdirAll(filepath.Join(c.disk.Dir, "work"), 0o755))
	c.must(os.WriteFile(filepath.Join(c.disk.Dir, "work/large"), []byte(olderVersion), 0o644))
	if sync {
		c.must(c.syncNow())
	}
	large := make([]byte, largeFile)
	_, _ = rand.Read(large)
	c.files["large"] = string(large)
	for i := range 30 {
		c.files[fmt.Sprint("small-", i)] = rand.Text()
	}
	for name, text := range c.files {
		c.must(os.WriteFile(filepath.Join(c.from, name), []byte(text), 0o644))
	}
	return c
}

func (c *crossing) syncNow() error {
	request := session.SyncRequest{Cluster: c.cluster, Request: notebook.Request{Project: filepath.Join(c.disk.Dir, "work"), Dir: "work"}}
	report, err := c.broker.Sync(c.patience(), c.caller(), request)
	if report.Problem != nil {
		return report.Problem
	}
	return err
}

// awaitTransfer follows the one that there is to its end.
func (c *crossing) awaitTransfer(b *Broker) error {
	snapshots, err := b.Watch(c.patience())
	if err != nil {
		return err
	}
	for snapshot := range snapshots {
		if t := snapshot.Transfers[0]; t.Problem != nil {
			return t.Problem
		} else if t.State == session.TransferDone {
			return nil
		}
	}
	return session.BrokerQuit.Problem()
}

func (c *crossing) begin() {
	over, b := make(chan error, 1), c.broker
	if c.over = over; c.sync {
		go func() { over <- c.syncNow() }()
		return
	}
	request := session.CopyRequest{Cluster: c.cluster, Direction: session.Download, Sources: []notebook.Path{"work"}, Destination: notebook.Path(c.disk.Dir), Existing: session.Replace}
	if c.up {
		request.Direction, request.Sources, request.Destination = session.Upload, []notebook.Path{notebook.Path(c.from)}, "~"
	}
	_, err := b.Copy(c.patience(), c.caller(), request)
	c.must(err)
	go func() { over <- c.awaitTransfer(b) }()
}

// beginAndStall returns once the link has carried two thirds of the large file, with what has arrived of that.
func (c *crossing) beginAndStall() (partial os.FileInfo) {
	var reached <-chan struct{}
	reached, c.goOn = c.wire.StallAfter(largeFile * 2 / 3)
	c.Cleanup(c.goOn)
	c.begin()
	select {
	case <-reached:
	case err := <-c.over:
		c.Fatalf("it has ended early, with %v", err)
	}
	partials, _ := filepath.Glob(c.to + "/.nbferry-part-*")
	for _, name := range partials {
		if partial, _ = os.Stat(name); partial != nil && partial.Size() > 1000 {
			return partial
		}
	}
	c.Fatal("nothing of the large file has arrived")
	return nil
}

// wantWhole checks that each file is whole under its name, or else as it was before. Once it has finished, nothing else is there.
func (c *crossing) wantWhole(finished bool) {
	c.Helper()
	for name, want := range c.files {
		source, _ := os.ReadFile(filepath.Join(c.from, name))
		got, err := os.ReadFile(filepath.Join(c.to, name))
		require.True(c, string(source) == want, "the source of %s has changed", name)
		require.True(c, string(got) == want || !finished && (os.IsNotExist(err) && name != "large" || string(got) == olderVersion), "%s has %d bytes", name, len(got))
	}
	if entries, _ := os.ReadDir(c.to); finished {
		require.Len(c, entries, len(c.files))
	}
}

var crossingFaults = []struct {
	name   string
	silent bool
	// anew is set where the large file is begun again.
	anew bool
	// strike returns once nothing stands in the way of the end.
	strike func(*crossing)
}{
	{name: "connection reset", strike: func(c *crossing) { c.sshd.Reset(); c.goOn() }},
	{name: "packets dropped", silent: true, strike: func(c *crossing) {
		c.sshd.Drop()
		c.goOn()
		testbed.Eventually(c, "the loss to be noticed", func() bool { return c.broker.remote(c.cluster).Conn() == nil })
		c.wantWhole(false)
		c.sshd.Restore()
	}},
	{name: "agent killed", strike: func(c *crossing) { c.signal("KILL", "files_agent.py"); c.goOn() }},
	// The commands' tests kill a real process with SIGKILL.
	{name: "broker gone", strike: func(c *crossing) {
		_ = c.closeBroker()
		<-c.over
		c.goOn()
		c.wantWhole(false)
		if c.restart(); c.sync {
			c.begin()
		} else {
			c.over <- c.awaitTransfer(c.broker)
		}
	}},
	{name: "disk full", anew: true, strike: func(c *crossing) {
		disk, want := c.disk, session.CopyLocalFull
		if c.up {
			disk, want = &testbed.Disk{Dir: c.user.Path("")}, session.CopyClusterFull
		}
		free := disk.Fill(c)
		c.goOn()
		require.Contains(c, expect.Problem(c, <-c.over, want).Message, "large")
		c.wantWhole(false)
		partials, _ := filepath.Glob(c.to + "/.nbferry-part-*")
		require.Empty(c, partials, "they keep the disk full")
		free()
		c.begin()
	}},
}

// TestFaultTableOfFiles strikes in the middle of a copy and of a sync. NBFERRY_TEST_SEED picks which of them goes up, and "make test-all" runs all four.
func TestFaultTableOfFiles(t *testing.T) {
	t.Parallel()
	for i, f := range crossingFaults {
		for cell, name := range []string{"copy up", "sync down", "copy down", "sync up"} {
			if !testbed.All() && uint64(cell/2) != (testbed.Seed()+uint64(i))%2 {
				continue
			}
			t.Run(f.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				c := newCrossing(t, strings.HasSuffix(name, "up"), strings.HasPrefix(name, "sync"))
				if f.silent {
					c.quickToNoticeSilence()
				}
				partial := c.beginAndStall()
				f.strike(c)
				c.must(<-c.over)
				c.wantWhole(true)
				whole, err := os.Stat(filepath.Join(c.to, "large"))
				c.must(err)
				require.Equal(t, !f.anew, os.SameFile(partial, whole), "whether it went on from where it was")
			})
		}
	}
}

func TestFoldersAreMadeRenamedAndDeletedWithNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.Run(t, `mkdir -p a/sub kept; touch a/sub/x kept/y $'caf\351'; ln -s ../kept a/link; ln -s kept shortcut`)
	for _, c := range []struct {
		kind       session.FileChangeKind
		path, name string
		want       session.Code
	}{
		{session.MakeFolder, "", " new $(folder) ", ""}, {session.MakeFolder, "", "kept", session.FileNameTaken}, {session.MakeFolder, "", "a/b", session.FileNameBad},
		{session.MakeFolder, "/..", "mine", session.FileChangeRefused}, {session.RenameFile, "/caf\xe9", "café", ""}, {session.RenameFile, "/café", "kept", session.FileNameTaken},
		{session.RenameFile, "/café", "..", session.FileNameBad}, {session.RenameFile, "/gone", "x", session.FileChangeRefused},
		{session.DeleteFile, "/a", "", ""}, {session.DeleteFile, "/shortcut", "", ""}, {session.DeleteFile, "/kept/..", "", session.FileChangeRefused},
	} {
		err := r.broker.ChangeFiles(r.patience(), r.caller(), r.cluster, session.FileChange{Kind: c.kind, Path: notebook.Path(r.user.Home + c.path), Name: c.name})
		if c.want == "" {
			r.must(err)
		} else {
			expect.Problem(t, err, c.want)
		}
	}
	require.Equal(t, "café\nkept\nkept/y\nnew $(folder)", r.user.Run(t, "find * | LC_ALL=C sort"))
	r.wantJobs()
}

func TestAJobWhoseFilesNeverComeGivesItsAllocationBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := r.user.HoldJobs(t)
	request := sleeper("")
	request.Project, request.Setup = t.TempDir(), "touch ~/began"
	id := r.begin(request)
	testbed.Eventually(t, "the mark", func() bool { return r.hasFile(id, "project-sent") })
	_ = r.closeBroker()
	// This is how a laptop that is closed too soon leaves the folder.
	r.user.Run(t, "cd .nbferry/sessions/*; rm project-sent; sed -i 's/^nbf_project_patience=.*/nbf_project_patience=1/' 1/project.sh")
	release()
	testbed.Eventually(t, "the job to begin", func() bool { return r.hasFile(id, "1/status") })
	r.restart()
	r.awaitEnding(id, session.ProjectNotSent)
	require.NoFileExists(t, r.user.Path("began"))
}
