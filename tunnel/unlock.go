package tunnel

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/keys"
)

// unlock ends the attempt only if the person cancels. Otherwise a key that stays locked is passed over.
func (a *attempt) unlock(key keys.Key) (ssh.Signer, error) {
	k := &a.keys
	if signer := cmp.Or(key.Signer, k.unlocked[key.File]); signer != nil {
		return signer, nil
	}
	var signer ssh.Signer
	var err error
	a.offClock(func() { signer, err = a.passphrase(key.File) })
	switch {
	case err == nil:
		k.unlocked[key.File] = signer
	case kindOf(err) == NeedsPerson:
		k.lockedOut = err
	case kindOf(err) == Cancelled || errors.Is(err, errHungUp):
		return nil, a.fail(err)
	default:
		k.skipped = append(k.skipped, fmt.Sprintf("cannot use the key %s: %v", key.File, err))
	}
	return signer, err
}

func (a *attempt) passphrase(file string) (ssh.Signer, error) {
	name := passphraseName(file)
	saved, canRemember := a.person.recall(a.ctx, name)
	if saved != "" {
		signer, err := keys.Unlock(file, saved)
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
		a.person.forget(a.ctx, name)
	}
	for try := range maxRejections {
		answer, err := a.ask(Prompt{
			Kind: AskPassphrase, KeyFile: file, Rejected: try > 0 || saved != "", CanRemember: canRemember,
		})
		if err != nil {
			return nil, err
		}
		if answer.Text == "" {
			return nil, errors.New("no passphrase was given")
		}
		signer, err := keys.Unlock(file, answer.Text)
		if err == nil {
			a.person.keep(a.ctx, name, answer)
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
	}
	return nil, errors.New("the passphrase was wrong")
}
