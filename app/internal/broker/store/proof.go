package store

import (
	"crypto/rand"
	"path/filepath"

	"nbferry/notebook/disk"
)

// TabProof is a random text that only this account can read, and that outlasts a restart. An open tab
// tells by it that its port is nbferry's again, and not that of whoever took it meanwhile.
func (s *Store) TabProof() string {
	path := filepath.Join(s.dir, "tab-proof")
	if kept, _ := disk.ReadFile(path); len(kept) > 0 {
		return string(kept)
	}
	proof := rand.Text()
	_ = disk.WriteFile(path, []byte(proof), 0o600) // On a full disk it lasts for this run, and the store says that the disk is full.
	return proof
}
