// Package notebook runs Jupyter in a job: it keeps the session's folder on the
// cluster, launches the job, reads what the job tells and probes the server. It
// knows nothing of SSH; it is handed a way to run a script and a way to dial.
package notebook

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// A Site is one cluster, as seen through a shell on its login node.
type Site struct {
	Shell     scheduler.Shell
	Scheduler scheduler.Scheduler
	Habits
}

// Habits are the ways in which a site differs. The zero value suits most.
type Habits struct {
	// StateDir holds the folder for sessions and environments, where jobs cannot write to home.
	// It is read like a Request's Dir.
	StateDir string
	// OnScratch, with no StateDir, has the user's scratch folder found and used.
	OnScratch bool
	// SubmitDir is the folder to submit from.
	SubmitDir string
	// Wheelhouse keeps pip from trying the internet, even where its settings show no wheelhouse.
	Wheelhouse bool
}

// placed begins a script that knows where the site keeps things. The library must hold remote.Places.
func (s Site) placed(library remote.Library) *remote.Script {
	script := remote.New(library)
	script.Call("places", s.StateDir, s.SubmitDir, flag(s.OnScratch))
	return script
}

func flag(set bool) string { return when(set, "1") }

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// A Job is one of a session's jobs. They are numbered from 1.
type Job struct {
	Session string
	Number  int
}

// Name is the job's name with the scheduler, which no other job has.
func (j Job) Name() string { return fmt.Sprintf("nbferry-%s-%d", j.Session, j.Number) }

func (j Job) args(more ...string) []string {
	return append([]string{j.Session, strconv.Itoa(j.Number)}, more...)
}

// A Manifest is all that another computer needs to take a session up. It holds no secret.
type Manifest struct {
	ID string `json:"id"`
	// Host is the login node's name as it was dialled. Clusters can share a home folder.
	Host string `json:"host"`
	// Scheduler names the Kind that its jobs were given to.
	Scheduler string    `json:"scheduler,omitempty"`
	Profile   string    `json:"profile,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	LocalPort int       `json:"local_port,omitempty"`
	Request   Request   `json:"request"`
	// Work makes the session a batch job.
	Work *Work `json:"work,omitempty"`
	// Attached is the server of a session that has no job of its own.
	Attached *Server `json:"attached,omitempty"`
}

const folderVersion = 1

type manifestFile struct {
	Version int `json:"version"`
	Manifest
}

// An id is part of paths and of job names.
var sessionID = regexp.MustCompile(`^[a-z][a-z0-9]{3,31}$`)

// A FolderError is a failure to read or write the session folders, such as a full disk.
type FolderError struct{ Words string }

func (e *FolderError) Error() string { return "the session folder on the cluster: " + e.Words }

// NoScratch reports whether the failure is that Habits.OnScratch found no such folder.
func (e *FolderError) NoScratch() bool {
	return strings.Contains(e.Words, "nbferry: there is no scratch folder")
}

func (s Site) run(ctx context.Context, script *remote.Script) ([]remote.Part, error) {
	out, err := s.Shell(ctx, script.String())
	if err != nil {
		return nil, err
	}
	parts, complete := script.Parts(out.Stdout)
	if !complete {
		return nil, &FolderError{Words: Redact(strings.TrimSpace(out.Stderr), "")}
	}
	return parts, nil
}

func (s Site) call(ctx context.Context, function string, args ...string) ([]remote.Part, error) {
	script := remote.New()
	script.Call(function, args...)
	return s.run(ctx, script)
}

// sessionScript makes the session's folder. A token that is there already stays.
func (s Site) sessionScript(m Manifest, token string) (*remote.Script, error) {
	if !sessionID.MatchString(m.ID) {
		return nil, fmt.Errorf("%q is not a session id", m.ID)
	}
	m.Work = m.Work.withoutText()
	manifest, err := json.Marshal(manifestFile{folderVersion, m})
	if err != nil {
		return nil, err
	}
	script := s.placed(remote.Places)
	script.Call("session", m.ID)
	script.Call("keep", "token", token)
	script.Call("keep", "session.json", string(manifest)+"\n")
	return script, nil
}

func newToken() string {
	var token [24]byte
	_, _ = rand.Read(token[:]) // It cannot fail.
	return hex.EncodeToString(token[:])
}

// Register makes the folder of a session whose Jupyter was started by hand.
func (s Site) Register(ctx context.Context, m Manifest, token string) error {
	if m.Attached == nil || token == "" {
		return errors.New("an attached session needs a server and a token")
	}
	script, err := s.sessionScript(m, token)
	if err == nil {
		_, err = s.run(ctx, script)
	}
	return err
}

// Close marks a session as over. Its output can still be read until Discover prunes it.
func (s Site) Close(ctx context.Context, id string) error {
	_, err := s.call(ctx, "close", id)
	return err
}

// Discover returns the sessions that are not closed, wherever they were begun,
// and removes the folders of those that were closed longer than keep ago.
func (s Site) Discover(ctx context.Context, keep time.Duration) ([]Manifest, error) {
	parts, err := s.call(ctx, "discover", strconv.Itoa(int(keep.Seconds())))
	var found []Manifest
	for _, part := range parts {
		if m, ok := readManifest(part.Text); ok {
			found = append(found, m)
		}
	}
	return found, err
}

// readManifest passes over what is damaged, or was written by a later release.
func readManifest(text string) (Manifest, bool) {
	var file manifestFile
	err := json.Unmarshal([]byte(text), &file)
	known := err == nil && file.Version == folderVersion
	return file.Manifest, known && sessionID.MatchString(file.ID) && file.Request.Check() == nil && (file.Attached == nil || file.Attached.usable())
}
