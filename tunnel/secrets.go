package tunnel

import "context"

// A SecretName identifies a remembered secret: "password:USER@HOST:PORT", with
// the values that ssh_config resolves to, or "passphrase:PATH".
type SecretName string

// Secrets is where passwords and passphrases rest between sign-ins.
type Secrets interface {
	// Get returns "" and no error where nothing is saved. An error means that
	// there is no usable keyring, so nothing is offered to be remembered.
	Get(ctx context.Context, name SecretName) (string, error)
	Set(ctx context.Context, name SecretName, secret string) error
	Delete(ctx context.Context, name SecretName) error
}
