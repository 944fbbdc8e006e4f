// Package vault keeps passwords and passphrases in the OS keyring, and nowhere
// else. It knows nothing of what they unlock.
package vault

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zalando/go-keyring"

	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

const service = "nbferry"

// The problems that a Keyring reports, besides session.KeyringMissing.
const (
	Unanswered session.Code = "keyring-unanswered"
	// TooLong is for a secret past 2560 bytes on Windows, or about 3000 on macOS. Nothing is saved.
	TooLong session.Code = "keyring-too-long"
)

// A Keyring is the session.Vault of this user's desktop.
type Keyring struct {
	// timeout is how long a person gets to answer the keyring's unlock prompt.
	timeout time.Duration
	// timedOutAt is when a prompt last went unanswered. Calls then fail at once for a while, so that one
	// sign-in does not wait for it again and again.
	timedOutAt atomic.Pointer[time.Time]
}

// New does not touch the keyring, so it raises no unlock prompt.
func New() *Keyring { return &Keyring{timeout: 45 * time.Second} }

// Get implements session.Vault.
func (k *Keyring) Get(ctx context.Context, name tunnel.SecretName) (string, error) {
	return call(ctx, k, func() (string, error) { return keyring.Get(service, accountOf(runtime.GOOS, name)) })
}

// Set implements session.Vault.
func (k *Keyring) Set(ctx context.Context, name tunnel.SecretName, secret string) error {
	_, err := call(ctx, k, func() (struct{}, error) {
		return struct{}{}, keyring.Set(service, accountOf(runtime.GOOS, name), secret)
	})
	return err
}

// Delete implements session.Vault. It is no error if nothing is saved under name.
func (k *Keyring) Delete(ctx context.Context, name tunnel.SecretName) error {
	_, err := call(ctx, k, func() (struct{}, error) { return struct{}{}, keyring.Delete(service, accountOf(runtime.GOOS, name)) })
	return err
}

// Names implements session.Vault. The keyring itself is the list, so entries
// that were removed with the desktop's own tools are gone from it too.
func (k *Keyring) Names(ctx context.Context) ([]tunnel.SecretName, error) {
	users, err := call(ctx, k, func() ([]string, error) { return keyring.ListUsers(service) })
	var names []tunnel.SecretName
	for _, user := range users {
		names = append(names, nameOf(runtime.GOOS, user))
	}
	slices.Sort(names)
	return names, err
}

// call bounds a keyring call. The library cannot be interrupted, so one that is
// given up on keeps its goroutine until the prompt is closed.
func call[T any](ctx context.Context, k *Keyring, do func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if since := k.timedOutAt.Load(); since != nil && time.Since(*since) < 2*k.timeout {
		return none, session.NewProblem(Unanswered, nil, "")
	}
	var value T
	done := make(chan error, 1)
	go func() {
		err := findService()
		if err == nil {
			value, err = do()
		}
		k.timedOutAt.Store(nil)
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, keyring.ErrSetDataTooBig) {
			return none, session.NewProblem(TooLong, nil, "")
		}
		if err != nil && !errors.Is(err, keyring.ErrNotFound) {
			return none, session.NewProblem(session.KeyringMissing, nil, err.Error())
		}
		return value, nil
	case <-time.After(k.timeout):
		k.timedOutAt.Store(new(time.Now()))
		return none, session.NewProblem(Unanswered, nil, "")
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// accountOf is a secret's name as the keyring has it. macOS lists a name that is not plain
// ASCII in a form that the library cannot read back, so the passphrase of a key
// in /Users/zoé could be saved but never listed or forgotten.
func accountOf(goos string, name tunnel.SecretName) string {
	if goos != "darwin" {
		return string(name)
	}
	var account strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || strings.IndexByte(`%"'\`, b) >= 0 {
			fmt.Fprintf(&account, "%%%02X", b)
		} else {
			account.WriteByte(b)
		}
	}
	return account.String()
}

func nameOf(goos, account string) tunnel.SecretName {
	if name, err := url.PathUnescape(account); goos == "darwin" && err == nil {
		return tunnel.SecretName(name)
	}
	return tunnel.SecretName(account)
}
