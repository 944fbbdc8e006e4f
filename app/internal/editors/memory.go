package editors

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"nbferry/notebook/disk"
)

// memory is editors.json in nbferry's folder. One that is lost or damaged only brings the question and the notes back.
type memory struct {
	// Opened names the editors that have been opened, the latest last.
	Opened []string `json:"opened,omitempty"`
	// Declined is the user's no to the line.
	Declined bool `json:"declined,omitempty"`
	// Added are the files that were given the line, and Created those of them that were made for it.
	Added   []string `json:"added,omitempty"`
	Created []string `json:"created,omitempty"`
}

func (m memory) lastOpened() string {
	if len(m.Opened) == 0 {
		return ""
	}
	return m.Opened[len(m.Opened)-1]
}

func (c *Computer) memoryFile() string { return filepath.Join(c.State, "editors.json") }

func (c *Computer) recall() (m memory) {
	if data, err := disk.ReadFile(c.memoryFile()); err != nil || json.Unmarshal(data, &m) != nil {
		return memory{}
	}
	return m
}

// remember runs change while no other nbferry does, and saves what it has made of the memory even if it then failed.
func (c *Computer) remember(change func(*memory) error) error {
	const patience, pause = 20 * time.Second, 10 * time.Millisecond
	if err := os.MkdirAll(c.State, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(c.memoryFile() + ".lock")
	if _, err := lock.TryLockContext(ctx, pause); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	m := c.recall()
	failure := change(&m)
	data, _ := json.Marshal(m) // It holds only text.
	if err := disk.Replace(c.memoryFile(), data); failure == nil {
		return err
	}
	return failure
}
