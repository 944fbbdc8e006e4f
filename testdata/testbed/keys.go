package testbed

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

type keyInfo struct{ public, fingerprint string }

func readPrivateKey(path string) (keyInfo, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return keyInfo{}, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return keyInfo{}, fmt.Errorf("%s: %w", path, err)
	}
	return keyInfo{
		public:      strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))),
		fingerprint: ssh.FingerprintSHA256(signer.PublicKey()),
	}, nil
}

// newKey writes an Ed25519 key to path and path.pub, and returns the public half.
func newKey(t testing.TB, path string) string {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := readPrivateKey(path)
	must(t, err)
	must(t, os.WriteFile(path+".pub", []byte(key.public+"\n"), 0o600))
	return key.public
}
