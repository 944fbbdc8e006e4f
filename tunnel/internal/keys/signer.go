package keys

import (
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
)

// Lazy offers public at once, and calls open only if the server wants a
// signature. So a passphrase is never asked for a key that would be refused.
func Lazy(public ssh.PublicKey, open func() (ssh.Signer, error)) ssh.AlgorithmSigner {
	return lazy{public, open}
}

type lazy struct {
	public ssh.PublicKey
	open   func() (ssh.Signer, error)
}

func (l lazy) PublicKey() ssh.PublicKey { return l.public }

func (l lazy) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return l.SignWithAlgorithm(rand, data, "")
}

func (l lazy) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := l.open()
	if err != nil {
		return nil, err
	}
	capable, ok := signer.(ssh.AlgorithmSigner)
	if !ok {
		return nil, fmt.Errorf("the key cannot sign with %s", algorithm)
	}
	return capable.SignWithAlgorithm(rand, data, algorithm)
}
