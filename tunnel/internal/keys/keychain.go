package keys

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"nbferry/tunnel/internal/link"
)

// AppleSSHAdd is Apple's ssh-add, or empty on other systems. One from Homebrew has no access to the keychain.
var AppleSSHAdd = map[string]string{"darwin": "/usr/bin/ssh-add"}[runtime.GOOS]

// keychainLimit allows for a key with many rounds. Apple's code never waits for a person there.
const keychainLimit = 20 * time.Second

// FromKeychain opens a key file whose passphrase ssh has saved for UseKeychain, and otherwise gives nil.
//
// Only Apple's own programs may read that passphrase, and ssh -G does not tell whether the option is set. So ssh-add is
// asked to add the key, to an agent that lasts as long as this call. The user's own agent is left as it was.
func FromKeychain(ctx context.Context, path string) ssh.Signer {
	if AppleSSHAdd == "" {
		return nil
	}
	// Not TMPDIR, which can be too deep for a socket's address.
	private, err := os.MkdirTemp("/tmp", "nbferry-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(private)
	socket := filepath.Join(private, "agent")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	ctx, cancel := context.WithTimeout(ctx, keychainLimit)
	defer cancel()
	added := agent.NewKeyring()
	serving.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
			_ = agent.ServeAgent(added, conn) // It ends with the connection.
		}
	})

	// With no terminal and no askpass, it fails where it would ask. -k leaves out the key's certificate.
	cmd := exec.CommandContext(ctx, AppleSSHAdd, "--apple-use-keychain", "-k", "--", path)
	cmd.Env, cmd.SysProcAttr = append(cmd.Environ(), "SSH_AUTH_SOCK="+socket, "SSH_ASKPASS_REQUIRE=never"), link.Detached()
	if cmd.Run() != nil {
		return nil
	}
	if signers, _ := added.Signers(); len(signers) == 1 {
		return signers[0]
	}
	return nil
}
