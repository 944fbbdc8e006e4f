package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

const (
	storeVersion = 1
	maxStoreSize = 64 << 20
)

// storeFiles are written in turn with the same content, so that damage to one loses nothing.
var storeFiles = []string{"sessions.json", "sessions.copy.json"}

type storeContent struct {
	Version  int                 `json:"version"`
	Sessions map[ID]record       `json:"sessions"`
	Links    map[linkKey]lessons `json:"links"`
}

// lessons are what the last sign-in to a cluster taught.
type lessons struct {
	// Unattended is set if it needed nobody. Env is the environment that it was made in.
	Unattended bool       `json:"unattended,omitempty"`
	Env        tunnel.Env `json:"env,omitzero"`
	// PushChecked is set if Unattended takes account of pushes that ask no question. Release 0.1.0's did not,
	// and a saved password could set one off.
	PushChecked bool `json:"push_checked,omitempty"`
	// Borrowed is set if it went through a ControlMaster, and so says nothing of a second factor.
	Borrowed bool `json:"borrowed,omitempty"`
	// Route is the one that last worked.
	Route settings.Route `json:"route,omitempty"`
	// Scheduler is the one that was last found there.
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
	// OnScratch is set once a job that could not write to home has run from scratch.
	OnScratch bool `json:"on_scratch,omitempty"`
	// Ports are those of the latest notebooks, newest first.
	Ports []usualPort `json:"ports,omitempty"`
}

// A store is what this computer keeps between runs. It holds no secret.
type store struct {
	dir string
	// offerings holds each link's Offerings once their file has been read, as that can be megabytes.
	offerings sync.Map

	mu      sync.Mutex
	content storeContent
	// written is what the files hold, and failure why that is not content.
	written []byte
	failure error
}

// openStore sets a damaged file aside, and says so in a notice.
func openStore(dir string) (*store, []Problem, error) {
	s := &store{dir: dir, content: storeContent{storeVersion, map[ID]record{}, map[linkKey]lessons{}}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, problemAbout(localDisk, dir, err.Error())
	}
	var notices []Problem
	for _, name := range storeFiles {
		path := filepath.Join(dir, name)
		content, err := readStore(path)
		if _, damaged := errors.AsType[damage](err); damaged {
			aside := path + ".damaged-" + time.Now().Format("20060102-150405.000")
			notices = append(notices, *problemAbout(storeDamaged, aside, err.Error()))
			if err = os.Rename(path, aside); err == nil {
				continue
			}
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, nil, problemAbout(localDisk, dir, err.Error())
		case content.Version > storeVersion:
			return nil, nil, problemAbout(storeTooNew, path, "")
		}
		maps.Copy(s.content.Sessions, content.Sessions)
		maps.Copy(s.content.Links, content.Links)
		break
	}
	return s, notices, nil
}

// StoredSessions lists the sessions in a state folder, for when no broker runs. It changes nothing there.
func StoredSessions(dir string) (sessions []Session) {
	for _, name := range storeFiles {
		content, err := readStore(filepath.Join(dir, name))
		if err != nil || content.Version != storeVersion {
			continue
		}
		now, timing := time.Now(), DefaultTiming()
		for _, r := range (&store{content: content}).records() {
			if k := (known{record: r}); !k.ended() || !k.Dismissed && !k.outdated(now, &timing) {
				sessions = append(sessions, k.view(now, &timing))
			}
		}
		break
	}
	return sessions
}

// damage is what is wrong with a file that could be read.
type damage struct{ error }

func readStore(path string) (content storeContent, err error) {
	file, err := os.Open(path)
	if err != nil {
		return content, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxStoreSize))
	if err != nil {
		return content, err
	}
	// A later release's fields may not fit, and that is no damage.
	err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &content)
	if content.Version > storeVersion {
		return content, nil
	}
	if err == nil {
		err = content.check()
	}
	if err != nil {
		return content, damage{err}
	}
	return content, nil
}

func (c storeContent) check() error {
	if c.Version != storeVersion {
		return errors.New("it has no version")
	}
	for id, r := range c.Sessions {
		whole := len(r.Jobs) > 0
		if r.Attached != nil {
			whole = len(r.Jobs) == 0 && len(r.Attached.Hosts) > 0
		}
		if !whole || id != r.ID || !validID.MatchString(string(id)) || slices.ContainsFunc(r.Jobs, func(j job) bool { return j.Number < 1 }) {
			return fmt.Errorf("the session %.40q is not whole", id)
		}
	}
	return nil
}

// records returns the sessions, oldest first.
func (s *store) records() []record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.content.Sessions), func(a, b record) int { return a.CreatedAt.Compare(b.CreatedAt) })
}

func (s *store) lessons(key linkKey) lessons {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.content.Links[key]
}

// change keeps the change even if it cannot be written, and the next one tries again.
func (s *store) change(edit func(*storeContent)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.content)
	s.failure = s.write()
	return s.failure
}

// unsaved is why the files are behind, if they are.
func (s *store) unsaved() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

func (s *store) write() error {
	text, err := json.MarshalIndent(s.content, "", "  ")
	if err != nil || bytes.Equal(text, s.written) {
		return err
	}
	s.written = nil
	for _, name := range storeFiles {
		if err := atomic.WriteFile(filepath.Join(s.dir, name), bytes.NewReader(text)); err != nil {
			return err
		}
	}
	s.written = text
	return nil
}
