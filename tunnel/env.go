package tunnel

import (
	"cmp"
	"context"
	"os"
	"slices"

	"nbferry/tunnel/internal/keys"
	"nbferry/tunnel/internal/sshconfig"
)

// localEnv returns this process's Env.
func localEnv() Env {
	home, _ := os.UserHomeDir() // without one there is no .ssh to read
	return Env{Home: home, AuthSock: os.Getenv("SSH_AUTH_SOCK"), Path: os.Getenv("PATH")}
}

// filled takes a missing Home or Path from this process. An empty AuthSock means no agent.
func (e Env) filled() sshconfig.Env {
	local := localEnv()
	return sshconfig.Env{Home: cmp.Or(e.Home, local.Home), AuthSock: e.AuthSock, Path: cmp.Or(e.Path, local.Path)}
}

// Aliases lists the names on the Host lines of the user's ssh_config that can be a Target's Host.
func Aliases(env Env) []string {
	return slices.DeleteFunc(sshconfig.Aliases(env.filled()), func(name string) bool { return Target{Host: name}.Check() != nil })
}

// SecretNames lists every secret that a sign-in to t might save, at any hop. It opens no connection.
func SecretNames(ctx context.Context, t Target, env Env) ([]SecretName, error) {
	route, err := t.route(ctx, env)
	if err != nil {
		return nil, err
	}
	var names []SecretName
	for _, host := range route {
		names = append(names, passwordName(host))
		for _, file := range host.IdentityFiles {
			if keys.Locked(file) {
				names = append(names, passphraseName(file))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func passwordName(h sshconfig.Host) SecretName {
	return SecretName("password:" + h.User + "@" + h.Addr())
}

func passphraseName(file string) SecretName { return SecretName("passphrase:" + file) }

func (t Target) route(ctx context.Context, env Env) ([]sshconfig.Host, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	query := sshconfig.Query{Host: t.Host, User: t.User, Port: t.Port, Identity: t.Identity, Jump: t.Jump}
	route, err := sshconfig.Route(ctx, env.filled(), query)
	switch {
	case ctx.Err() != nil:
		return nil, &Error{Kind: Cancelled, Err: ctx.Err()}
	case err != nil:
		return nil, &Error{Kind: BadConfig, Err: err}
	}
	return route, nil
}
