package sshd

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"

	"nbferry/notebook/disk"
)

// HostName is the one name that the host key is known by, whatever the alias.
const HostName = "nbferry"

// KnownHosts is the path of the file that has the host key's public half.
func KnownHosts(state string) string { return filepath.Join(state, "ssh-known-hosts") }

// HostKey returns the key in that state folder, and sees to it that KnownHosts has it. One that is lost or damaged is made anew.
func HostKey(state string) (ssh.Signer, error) {
	lock := flock.New(filepath.Join(state, "ssh-host-key.lock"))
	if err := disk.Retry(lock.Lock, lock.Path()); err != nil {
		return nil, err
	}
	defer func() { _ = lock.Unlock() }()
	path := filepath.Join(state, "ssh-host-key")
	text, _ := disk.ReadFile(path)
	key, err := ssh.ParsePrivateKey(text)
	if err != nil {
		if key, err = newHostKey(path); err != nil {
			return nil, err
		}
	}
	line := append([]byte(HostName+" "), ssh.MarshalAuthorizedKey(key.PublicKey())...)
	if known, _ := disk.ReadFile(KnownHosts(state)); bytes.Equal(known, line) {
		return key, nil
	}
	return key, disk.Replace(KnownHosts(state), line)
}

func newHostKey(path string) (ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err == nil {
		err = disk.Replace(path, pem.EncodeToMemory(block))
	}
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(private)
}
