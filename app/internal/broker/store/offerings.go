package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"nbferry/app/internal/session"
)

// Offerings returns a cluster's last survey, whose lists are shared and must not be changed. One that cannot be read counts as none.
func (s *Store) Offerings(key ClusterKey) (last session.Offerings) {
	if kept, read := s.offerings.Load(key); read {
		return kept.(session.Offerings)
	}
	if text, err := os.ReadFile(s.offeringsPath(key)); err != nil || json.Unmarshal(text, &last) != nil {
		last = session.Offerings{}
	}
	kept, _ := s.offerings.LoadOrStore(key, last)
	return kept.(session.Offerings)
}

// SaveOfferings ignores a failure to write, as the cluster is then only asked again after a restart.
func (s *Store) SaveOfferings(key ClusterKey, found session.Offerings) {
	s.offerings.Store(key, found)
	if text, err := json.Marshal(found); err == nil {
		_ = atomic.WriteFile(s.offeringsPath(key), bytes.NewReader(text))
	}
}

// ForgetOfferings removes a cluster's last survey.
func (s *Store) ForgetOfferings(key ClusterKey) {
	_ = os.Remove(s.offeringsPath(key))
	s.offerings.Delete(key)
}

func (s *Store) offeringsPath(key ClusterKey) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.dir, fmt.Sprintf("offerings-%x.json", sum[:8]))
}
