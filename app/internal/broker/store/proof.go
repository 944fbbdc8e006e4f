package store

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// TabProof is a random text that only this account can read, and that outlasts a restart. An open tab
// tells by it that its port is nbferry's again, and not that of whoever took it meanwhile.
func (s *Store) TabProof() string {
	path := filepath.Join(s.dir, "tab-proof")
	if kept, _ := os.ReadFile(path); len(kept) > 0 {
		return string(kept)
	}
	proof := rand.Text()
	_ = os.WriteFile(path, []byte(proof), 0o600) // On a full disk it lasts for this run, and the store says that the disk is full.
	return proof
}
