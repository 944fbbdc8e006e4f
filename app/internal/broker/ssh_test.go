package broker

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/app/internal/broker/testdata/sshclient"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

func (r *rig) ssh(id session.ID) sshclient.Client {
	r.Helper()
	_, err := r.broker.Enter(r.patience(), r.caller(), id)
	r.must(err)
	c, err := sshclient.Dial(r.patience(), r.broker, id.Alias())
	r.must(err)
	r.Cleanup(func() { _ = c.Close() })
	return c
}

func (r *rig) overSSH(id session.ID, line string) string {
	r.Helper()
	out, err := r.ssh(id).Run(line)
	require.NoError(r, err, out)
	return strings.TrimSpace(out)
}

// sftpFolder is where the job's SFTP server begins.
func (r *rig) sftpFolder(id session.ID) string {
	r.Helper()
	server, err := r.ssh(id).NewSession()
	r.must(err)
	in, _ := server.StdinPipe()
	out, _ := server.StdoutPipe()
	r.must(server.RequestSubsystem("sftp"))
	_, _ = io.WriteString(in, "\x00\x00\x00\x0a\x10\x00\x00\x00\x01\x00\x00\x00\x01.")
	r.must(in.Close())
	answer, err := io.ReadAll(out)
	r.must(err)
	var name struct {
		Length, ID, Count uint32
		Path              string
		Rest              []byte `ssh:"rest"`
	}
	require.Greater(r, len(answer), 5)
	r.must(ssh.Unmarshal(append(answer[:4], answer[5:]...), &name))
	return name.Path
}

// isInContainer checks that ssh is in the image, with the variable that the set-up lines have set.
func (r *rig) isInContainer(id session.ID, image, dir string) {
	r.Helper()
	require.Equal(r, image+" ml "+dir, r.overSSH(id, `echo "$(</etc/image-name) $COURSE $PWD"`))
	require.Equal(r, dir, r.sftpFolder(id))
	socket := r.overSSH(id, `at=$XDG_RUNTIME_DIR/own; echo $at; python3 -c 'import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen()
s.accept()[0].sendall(b"inside")' $at &>/dev/null & until [ -S $at ]; do sleep 0.05; done`)
	var conn net.Conn
	var err error
	testbed.Eventually(r, "a socket in the container", func() bool {
		conn, err = r.ssh(id).Dial("unix", socket)
		return err == nil
	})
	said, _ := io.ReadAll(conn)
	require.Equal(r, "inside", string(said))

	shell, err := r.ssh(id).NewSession()
	r.must(err)
	r.must(shell.RequestPty("xterm", 30, 100, nil))
	shell.Stdin = strings.NewReader(`echo "$(</etc/image-name) $LINES."; exit` + "\n")
	out, _ := shell.StdoutPipe()
	r.must(shell.Shell())
	printed, _ := io.ReadAll(out)
	require.Contains(r, string(printed), image+" 30.")
}

func TestSSHJoinsABatchJobOnEveryScheduler(t *testing.T) {
	t.Parallel()
	for _, c := range contracts {
		t.Run(string(c.name), func(t *testing.T) {
			t.Parallel()
			r := c.rig(t)
			request := smallRequest()
			request.Modules, request.Dir, request.Setup = []string{"python/3.11"}, "~/.ssh", "export COURSE=ml"
			s := r.runs(request, "sleep 3000")
			where := r.overSSH(s.ID, fmt.Sprintf(`echo "$HOSTNAME $%s $COURSE $LOADEDMODULES $PWD"; setsid sleep 4000 &>/dev/null &`, c.idVariable))
			require.Equal(t, fmt.Sprintf("%s %s ml python/3.11 %s/.ssh", c.node, r.session(s.ID).JobID, r.user.Home), where)
			require.Equal(t, r.user.Home+"/.ssh", r.sftpFolder(s.ID))

			command, err := r.ssh(s.ID).NewSession()
			r.must(err)
			out, _ := command.StdoutPipe()
			r.must(command.Start("echo; sleep 5000"))
			_, err = out.Read(make([]byte, 1))
			r.must(err)
			r.must(command.Signal(ssh.SIGINT))
			require.ErrorContains(t, command.Wait(), "status 130")
			said, _ := r.ssh(s.ID).Run(": " + strings.Repeat("x", 128<<10))
			require.Contains(t, said, "longer than 120 KB")

			require.True(t, r.running(c.node, "^sleep 4000"))
			r.stop(s.ID)
			testbed.Eventually(t, "what ssh left running to end with the job", func() bool { return !r.running(c.node, "^sleep 4000") })
		})
	}
}
