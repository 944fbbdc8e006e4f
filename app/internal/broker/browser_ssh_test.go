package broker

import (
	"io"
	"net"
	"testing"

	"nbferry/app/internal/broker/testdata/sshclient"
	"nbferry/testdata/testbed"
)

// forwardOver is ssh -L to a socket in the job.
func (r *rig) forwardOver(c sshclient.Client, socket string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				defer near.Close()
				if far, err := c.Dial("unix", socket); err == nil {
					go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
					_, _ = io.Copy(near, far)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

// code-server has VS Code's own server and protocol, so it stands in for an editor that is connected over SSH.
func TestTypingInAnEditorOverSSHIsActivityAndBeingConnectedIsNot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.WriteFile(t, "work/a.txt", "")
	request := smallRequest()
	request.Modules, request.Setup = append(request.Modules, "code-server/4"), testbed.QuickSupervisor
	id := r.start(request).Session.ID
	socket := "/tmp/" + r.user.Name + ".editor"
	r.overSSH(id, `mkfifo print; script -qc 'read -r <print; echo done; sleep 3000' /dev/null &>/dev/null < <(sleep 3000 2>&-) &
		code-server --auth none --disable-workspace-trust --disable-telemetry --disable-update-check --socket `+socket+` &>/dev/null &
		until [ -S `+socket+` ]; do sleep 0.1; done`)
	tab := testbed.Browser(t).Open("http://" + r.forwardOver(r.ssh(id), socket) + "/?folder=" + r.user.Home + `/work&payload=[["openFile","vscode-remote://` + r.user.Home + `/work/a.txt"]]`)
	tab.Resize()
	tab.Click(".view-line", 1)

	// The editor keeps in touch every 5 seconds, and a terminal's times move in steps of 8.
	r.awaitIdle(id, "the job to be idle", func(seconds int) bool { return seconds > 11 })
	r.user.On(t, testbed.C1, "echo >print")
	r.awaitIdle(id, "a terminal's output to count", func(seconds int) bool { return seconds < 11 })
	r.awaitIdle(id, "the job to be idle", func(seconds int) bool { return seconds > 2 })
	r.awaitIdle(id, "typing to count", func(seconds int) bool {
		tab.Type("1")
		return seconds < 2
	})
}
