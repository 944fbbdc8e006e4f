package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

// Bus is a private D-Bus session bus. It has only the services that the test asked for.
type Bus struct {
	// Env holds NAME=VALUE pairs that lead a program to this bus and, on a desktop, to its display.
	// Append them to the program's environment.
	Env []string
	// Conn is the test's own connection to the bus.
	Conn *dbus.Conn

	t            testing.TB
	dir, address string
}

// NewBus starts a bus with no services: no keyring, no tray, no notifications.
// It skips the test under -short.
func NewBus(t testing.TB) *Bus {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the test desktop")
	}
	b := &Bus{t: t, dir: shortTempDir(t)}
	must(t, os.CopyFS(filepath.Join(b.dir, ".config"), os.DirFS(filepath.Join(checkout(), "testdata", "desktop"))))
	address := "unix:path=" + filepath.Join(b.dir, "bus")
	b.address = address
	b.Env = []string{"DBUS_SESSION_BUS_ADDRESS=" + address}
	daemon := b.start("", "dbus-daemon", "--nofork", "--config-file", filepath.Join(b.dir, ".config", "bus.conf"), "--address", address)
	daemon.await(t, "the bus", func() bool {
		var err error
		b.Conn, err = dbus.Connect(address)
		return err == nil
	})
	t.Cleanup(func() { b.Conn.Close() })
	return b
}

// Setenv puts Env into the test's own environment. The test cannot be parallel.
func (b *Bus) Setenv() {
	b.t.Helper()
	for _, pair := range b.Env {
		name, value, _ := strings.Cut(pair, "=")
		b.t.Setenv(name, value)
	}
}

// shortTempDir is for sockets: t.TempDir holds the test's name, and can pass their length limit.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testbed")
	must(t, err)
	t.Cleanup(func() {
		// A daemon's children may still be writing there as they go.
		Eventually(t, "the removal of "+dir, func() bool { return os.RemoveAll(dir) == nil })
	})
	return dir
}

// environ is the whole environment of the desktop's own programs.
func (b *Bus) environ() []string {
	return append([]string{
		"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + b.dir, "XDG_RUNTIME_DIR=" + b.dir, "NO_AT_BRIDGE=1",
	}, b.Env...)
}

type daemon struct {
	log  string
	done chan struct{}
}

// start runs a program until the test ends, or until the test binary dies.
func (b *Bus) start(stdin string, argv ...string) *daemon {
	t := b.t
	t.Helper()
	if _, err := exec.LookPath(argv[0]); err != nil {
		t.Fatalf(`%v; "make test" installs it`, err)
	}
	log, err := os.CreateTemp(b.dir, "log")
	must(t, err)
	defer log.Close()
	cmd := exec.Command("setpriv", append([]string{"--pdeathsig", "KILL"}, argv...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.environ(), strings.NewReader(stdin), log, log
	must(t, cmd.Start())
	d := &daemon{log: log.Name(), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		_ = cmd.Wait() // it is killed, or await reports its end
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended already
		<-d.done
	})
	return d
}

func (d *daemon) ended() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func (d *daemon) await(t testing.TB, what string, ready func() bool) {
	t.Helper()
	if !poll(func() bool { return d.ended() || ready() }) || d.ended() {
		t.Fatalf("%s did not start:\n%s", what, readLog(t, d.log))
	}
}

// serve starts a program and waits until it owns a name on the bus.
func (b *Bus) serve(name, stdin string, argv ...string) *daemon {
	b.t.Helper()
	d := b.start(stdin, argv...)
	d.await(b.t, argv[0], func() bool {
		var owned bool
		must(b.t, b.Conn.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, name).Store(&owned))
		return owned
	})
	return d
}
