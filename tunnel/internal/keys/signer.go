package keys

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
)

// Lazy offers public at once, and calls sign only if the server wants a
// signature. So a passphrase is never asked for a key that would be refused.
func Lazy(public ssh.PublicKey, sign func(data []byte, algorithm string) (*ssh.Signature, error)) ssh.AlgorithmSigner {
	return lazy{public, sign}
}

type lazy struct {
	public ssh.PublicKey
	sign   func(data []byte, algorithm string) (*ssh.Signature, error)
}

func (l lazy) PublicKey() ssh.PublicKey { return l.public }

func (l lazy) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) { return l.sign(data, "") }

func (l lazy) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	return l.sign(data, algorithm)
}

// Sign signs with one of the ring's keys. It disconnects from the agent if ctx ends first.
func (r *Ring) Sign(ctx context.Context, signer ssh.Signer, data []byte, algorithm string) (*ssh.Signature, error) {
	capable, ok := signer.(ssh.AlgorithmSigner)
	if !ok {
		return nil, fmt.Errorf("the key cannot sign with %s", algorithm)
	}
	defer context.AfterFunc(ctx, r.Close)()
	return capable.SignWithAlgorithm(rand.Reader, data, algorithm)
}
