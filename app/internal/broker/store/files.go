package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
)

const (
	version = 1
	journal = "sessions.journal"
)

// files are written in turn with the same content, so that damage to one loses nothing.
var files = []string{"sessions.json", "sessions.copy.json"}

type content struct {
	Version  int                            `json:"version"`
	Sessions map[session.ID]*machine.Record `json:"sessions"`
	Clusters map[ClusterKey]ClusterMemory   `json:"links"`
}

// A change is one line of the journal. It replaces one session, or all that is remembered of clusters.
type change struct {
	Session  *machine.Record              `json:"session,omitempty"`
	Clusters map[ClusterKey]ClusterMemory `json:"links,omitzero"`
}

// load reads the first file that is whole, and then the journal. It has aside move each damaged file, and tells where that went.
func (c *content) load(dir string, aside func(path string) (string, error)) (notices []session.Problem, _ error) {
	*c = content{version, map[session.ID]*machine.Record{}, map[ClusterKey]ClusterMemory{}}
	for _, name := range files {
		path := filepath.Join(dir, name)
		text, err := disk.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, session.LocalDisk.OrInUse(dir, err)
		}
		// A later release's fields may not fit, and that is no damage.
		found, damage := parse(text)
		if found.Version > version {
			return nil, session.StoreTooNew.About(path, "")
		}
		if damage == nil {
			maps.Copy(c.Sessions, found.Sessions)
			maps.Copy(c.Clusters, found.Clusters)
			break
		}
		moved, err := aside(path)
		if err != nil {
			return nil, session.LocalDisk.OrInUse(dir, err)
		}
		notices = append(notices, *session.StoreDamaged.About(moved, damage.Error()))
	}
	// A journal that cannot be read must not be taken for none, as the next rewrite would remove it.
	if err := c.replay(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, session.LocalDisk.OrInUse(dir, err)
	}
	return notices, nil
}

func setAside(path string) (string, error) {
	aside := path + ".damaged-" + time.Now().Format("20060102-150405.000")
	return aside, disk.Rename(path, aside)
}

func parse(text []byte) (c content, err error) {
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		err = json.Unmarshal(text, &c)
	}
	if err == nil && c.Version != version {
		err = errors.New("it has no version")
	}
	for id, r := range c.Sessions {
		if err == nil && (!isWhole(r) || id != r.ID) {
			err = fmt.Errorf("the session %.40q is not whole", id)
		}
	}
	return c, err
}

var validID = regexp.MustCompile(`^[a-z][a-z0-9]{3,31}$`)

func isWhole(r *machine.Record) bool {
	switch {
	case r == nil || !validID.MatchString(string(r.ID)):
		return false
	case r.Attached != nil:
		return len(r.Jobs) == 0 && len(r.Attached.Hosts) > 0
	}
	return len(r.Jobs) > 0 && !slices.ContainsFunc(r.Jobs, func(j machine.Job) bool { return j.Number < 1 })
}

// replay applies the journal that a crash has left. It skips a line that was cut short.
// One that the files already hold does no harm, as the last line for a session is its latest state.
func (c *content) replay(dir string) error {
	text, err := disk.ReadFile(filepath.Join(dir, journal))
	for line := range bytes.Lines(text) {
		var next change
		switch err := json.Unmarshal(line, &next); {
		case err != nil:
		case isWhole(next.Session):
			c.Sessions[next.Session.ID] = next.Session
		case next.Clusters != nil:
			c.Clusters = next.Clusters
		}
	}
	return err
}

func appendToJournal(dir string, c change) error {
	line, err := json.Marshal(c)
	if err != nil {
		return err
	}
	file, err := disk.OpenFile(filepath.Join(dir, journal), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// The newline comes first, to end a line that a crash cut short.
	_, err = file.Write(append([]byte("\n"), line...))
	return errors.Join(err, file.Sync(), file.Close())
}

func (c *content) write(dir string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	for _, name := range files {
		if err := disk.Replace(filepath.Join(dir, name), text); err != nil {
			return err
		}
	}
	if err := disk.Remove(filepath.Join(dir, journal)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
