package tunnel

import (
	"context"
	"slices"

	"nbferry/tunnel/internal/keys"
	"nbferry/tunnel/internal/sshconfig"
)

// A SecretName identifies a remembered secret: "password:USER@HOST:PORT", with
// the values that ssh_config resolves to, or "passphrase:PATH".
type SecretName string

// Secrets is where passwords and passphrases are stored between sign-ins.
type Secrets interface {
	// Get returns "" and no error where nothing is saved. An error means that
	// there is no usable keyring, so nothing is offered to be remembered.
	Get(ctx context.Context, name SecretName) (string, error)
	Set(ctx context.Context, name SecretName, secret string) error
	Delete(ctx context.Context, name SecretName) error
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
