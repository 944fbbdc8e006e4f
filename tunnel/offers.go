package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/keys"
	"nbferry/tunnel/internal/sshconfig"
)

// usualTries is sshd's default MaxAuthTries.
const usualTries = 6

// lastAccepted maps a hop to the ID of the key that it last took, so that
// reconnecting does not walk through a full agent every time.
var lastAccepted = acceptedKeys{ids: map[string]string{}}

type acceptedKeys struct {
	mu  sync.Mutex
	ids map[string]string
}

func (a *acceptedKeys) at(host sshconfig.Host) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.ids[host.String()]
}

func (a *acceptedKeys) note(host sshconfig.Host, key keys.Key) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ids[host.String()] = key.ID()
}

// keyOffers is the keys of one sign-in. None is offered again after a refusal, on any connection.
type keyOffers struct {
	ring *keys.Ring
	// only, if not nil, narrows the ring to these keys.
	only []keys.Key
	// unlocked holds the files that have been opened, as one may serve a certificate and a plain key.
	unlocked map[string]ssh.Signer

	left, accepted []keys.Key
	refused        int
	skipped        []string
	// tries is the server's MaxAuthTries, once it has shown it.
	tries int
	// lockedOut is set if a key could not be used for want of a person.
	lockedOut error
}

func (k *keyOffers) close() {
	if k.ring != nil {
		k.ring.Close()
	}
}

func (k *keyOffers) drop(key keys.Key) {
	k.refused++
	k.left = slices.DeleteFunc(k.left, key.Is)
}

func (a *attempt) openRing() {
	k := &a.keys
	k.ring = keys.Open(a.ctx, a.host)
	k.left, k.skipped, k.unlocked = k.ring.Keys, k.ring.Skipped, map[string]ssh.Signer{}
	if k.only != nil {
		k.left = keys.Narrow(k.left, k.only)
	}
	id := lastAccepted.at(a.host)
	if i := slices.IndexFunc(k.left, func(key keys.Key) bool { return key.ID() == id }); i > 0 {
		k.left = slices.Concat(k.left[i:i+1], k.left[:i], k.left[i+1:])
	}
}

// offerKey returns nothing when it is time for another method.
func (a *attempt) offerKey(canFallBack bool) (ssh.AuthMethod, error) {
	k := &a.keys
	if k.ring == nil {
		a.openRing()
	}
	if len(a.methods) == 0 {
		k.accepted = nil
	}
	for _, key := range slices.Clone(k.left) {
		if slices.ContainsFunc(k.accepted, key.Is) {
			continue
		}
		// The last try is kept from keys, since the server logs an attack when it fails.
		// But a new connection would ask again for an answer that this one has had.
		if a.failures > 0 && a.failures >= cmp.Or(k.tries, usualTries)-1 {
			answered := a.passwordTaken || slices.Contains(a.methods, sshconfig.Interactive)
			switch {
			case canFallBack && (answered || a.savedPassword() != ""):
				return nil, nil
			case !answered:
				return nil, errAgain
			}
		}
		if key.Public == nil {
			signer, err := a.unlock(key)
			k.left = slices.DeleteFunc(k.left, key.Is)
			if err != nil {
				if a.failure != nil {
					return nil, err
				}
				continue
			}
			key.Public = signer.PublicKey()
			k.left = slices.Insert(k.left, 0, key)
		}
		a.step, a.key = sshconfig.PublicKey, key
		return ssh.PublicKeys(keys.Lazy(key.Public, a.sign)), nil
	}
	return nil, nil
}

func (a *attempt) sign(data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer, err := a.unlock(a.key)
	if err != nil {
		return nil, err
	}
	// An agent may wait for a touch or a confirmation.
	ctx, cancel := context.WithTimeout(a.ctx, a.timing.Auth)
	defer cancel()
	a.offClock(func() { signature, err = a.keys.ring.Sign(ctx, signer, data, algorithm) })
	if err != nil {
		a.keys.skipped = append(a.keys.skipped, fmt.Sprintf("cannot sign with %s: %v", describe(a.key.Public), err))
	}
	return signature, err
}

func (a *attempt) keyPassed() {
	key := a.key
	key.Signer = a.keys.unlocked[key.File]
	if len(a.keys.accepted) == 0 {
		lastAccepted.note(a.host, key)
	}
	a.keys.accepted = append(a.keys.accepted, key)
	a.person.needed = a.person.needed || key.NeedsTouch()
}
