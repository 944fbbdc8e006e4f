//go:build linux

package agent

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sftp runs OpenSSH's client, in a folder of the test's, on the job's server.
func sftp(t *testing.T, server, dir, commands string) (string, error) {
	client := exec.Command("sftp", "-b", "-", "-D", "python3 -BES "+server+"/agent_sftp.py")
	client.Dir, client.Stdin, client.Env = dir, strings.NewReader(commands), append(os.Environ(), "LC_ALL=C.UTF-8")
	out, err := client.CombinedOutput()
	require.NotContains(t, string(out), "Traceback")
	return string(out), err
}

func bash(t *testing.T, dir, script string) string {
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func TestOpenSSHsClientDoesAllThatItCanOverSFTP(t *testing.T) {
	t.Parallel()
	server, dir := program(t, nil), t.TempDir()
	bash(t, dir, `mkdir -p tree/many 'tree/é b'; touch tree/many/{1..250} tree/$'not \xff utf-8'; head -c 700001 /dev/urandom >'tree/é b/data'
		chmod 440 'tree/é b/data'; chmod 750 tree/many; touch -d 2001-02-03 tree/many/1; head -c 1000 'tree/é b/data' >part; echo old >old; echo longer than new >new`)
	out, err := sftp(t, server, dir, `put -rpf tree sent
		get -rp sent fetched
		reput "tree/é b/data" part
		put old new
		mkdir made
		ln -s ../old made/soft
		ln old made/hard
		chmod 604 made/hard
		rename made/hard made/moved
		rename old new
		ls -l made
		df .
		mkdir gone
		put new gone/file
		rm gone/file
		rmdir gone`)
	require.NoError(t, err, out)
	assert.Regexp(t, `-rw----r-- .* 4 .* (made/)?moved\nlrwx`, out)
	assert.Equal(t, "../old\nold\nold\n", bash(t, dir, `list() { (cd "$1" && find . -mindepth 1 -printf '%p %m %Ts\n' | sort); }
		for copy in sent fetched; do diff -r tree $copy; diff <(list tree) <(list $copy); done
		cmp part 'tree/é b/data'; test ! -e gone -a ! -e old; readlink made/soft; cat made/moved new`))

	for command, want := range map[string]string{"get absent": "not found", "cd absent/deeper": "No such file", "rmdir tree": "Failure", "rename -l part new": "Failure", "put new /dev/full": "Failure"} {
		out, err := sftp(t, server, dir, command)
		assert.Error(t, err, command)
		assert.Contains(t, out, want)
	}
	assert.Equal(t, "old\n", bash(t, dir, "cat new"))
}

func TestTheSFTPServerAnswersEveryBrokenRequest(t *testing.T) {
	t.Parallel()
	const count = 3000
	random := rand.New(rand.NewPCG(1, 2))
	var requests []byte
	for id := range uint32(count) {
		// These bytes make short lengths, and no path that leads out of the folder.
		body := binary.BigEndian.AppendUint32([]byte{byte(2 + random.IntN(22))}, id)
		for range random.IntN(30) {
			body = append(body, []byte{0, 0, 0, 0, 0, 0, 1, '0', 255}[random.IntN(9)])
		}
		requests = append(binary.BigEndian.AppendUint32(requests, uint32(len(body))), body...)
	}
	server := exec.Command("python3", "-BES", program(t, nil)+"/agent_sftp.py")
	server.Dir, server.Stdin = t.TempDir(), bytes.NewReader(append(requests, 255, 255, 255, 255))
	answers, err := server.Output()
	require.NoError(t, err)
	for id := range uint32(count) {
		require.Equal(t, id, binary.BigEndian.Uint32(answers[5:]))
		answers = answers[4+binary.BigEndian.Uint32(answers):]
	}
	assert.Empty(t, answers)
}
