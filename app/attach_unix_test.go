//go:build unix

package app

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func TestAConnectionThatIsNeverAnsweredDoesNotEndTheStart(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a time-out")
	}
	home, err := os.MkdirTemp("", "home") // It is short enough for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	t.Setenv(homeVariable, home)
	a, err := New()
	must(t, err)
	must(t, a.folders.makeState())
	silent, err := net.Listen("unix", filepath.Join(a.folders.state, "broker.sock"))
	must(t, err)
	heard := make(chan int64, 1)
	go func() {
		conn, err := silent.Accept()
		if _ = silent.Close(); err == nil {
			n, _ := io.Copy(io.Discard, conn)
			heard <- n
		}
	}()
	host(t, a)
	if <-heard == 0 || brokersStarted(t, a) != 1 {
		t.Error("the silent connection was not tried, or no broker was started after it")
	}
}
