package tunnel

import (
	"cmp"
	"os"
	"slices"

	"nbferry/tunnel/internal/sshconfig"
)

// Env is the part of the user's environment that a sign-in depends on. The
// front end sends it, because the broker may have been started elsewhere.
type Env struct {
	// Home holds .ssh.
	Home string `json:"home,omitempty"`
	// AuthSock is SSH_AUTH_SOCK.
	AuthSock string `json:"auth_sock,omitempty"`
	// Path is where ssh and a ProxyCommand's programs are found.
	Path string `json:"path,omitempty"`
}

// filled takes a missing Home or Path from this process. An empty AuthSock means no agent.
func (e Env) filled() sshconfig.Env {
	home, _ := os.UserHomeDir() // without one there is no .ssh to read
	return sshconfig.Env{Home: cmp.Or(e.Home, home), AuthSock: e.AuthSock, Path: cmp.Or(e.Path, os.Getenv("PATH"))}
}

// Aliases lists the names on the Host lines of the user's ssh_config that can be a Target's Host.
func Aliases(env Env) []string {
	return slices.DeleteFunc(sshconfig.Aliases(env.filled()), func(name string) bool { return Target{Host: name}.Check() != nil })
}
