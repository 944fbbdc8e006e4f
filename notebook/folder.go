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

	"nbferry/notebook/apps"
	"nbferry/notebook/internal/remote"
)

// A Manifest is all that another computer needs to take a session over. It holds no token or key, though a request may hold a password.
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
	// Overridden has what the profile said in each field of Request that a flag replaced.
	Overridden map[string]string `json:"overridden,omitempty"`
	// Work makes the session a batch job.
	Work *Work `json:"work,omitempty"`
	// Attached is the server of a session that has no job of its own.
	Attached *apps.Server `json:"attached,omitempty"`
	// TokenFrom is an earlier session, whose token and cookie secret this one gets if its folder still has them.
	TokenFrom string `json:"-"`
}

const folderVersion = 1

type manifestFile struct {
	Version int `json:"version"`
	Manifest
}

// An id is part of paths and of job names.
var sessionID = regexp.MustCompile(`^[a-z][a-z0-9]{3,31}$`)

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
	script := s.scriptWithPlaces(remote.Places)
	script.Call("session", m.ID)
	if sessionID.MatchString(m.TokenFrom) {
		script.Call("inherit_token", m.TokenFrom)
	}
	script.Call("write_once", "token", token)
	script.Call("write_once", "session.json", string(manifest)+"\n")
	return script, nil
}

func newToken() string {
	var token [24]byte
	_, _ = rand.Read(token[:]) // It cannot fail.
	return hex.EncodeToString(token[:])
}

// MarkProject tells a session's jobs that their project's files have been sent, or else that they are still on their way.
func (s Site) MarkProject(ctx context.Context, id string, sent bool) error {
	_, err := s.callIn(ctx, remote.Files, "mark_project", id, flag(sent))
	return err
}

// CloseSession marks a session as over. Its output can still be read until Discover prunes it.
func (s Site) CloseSession(ctx context.Context, id string) error {
	_, err := s.call(ctx, "close", id)
	return err
}

// Discover returns the sessions that are not closed, wherever they were begun, and removes the folders
// of those that were closed longer than keep ago, unless they are spared. moved is what MovedFiles gives after that.
func (s Site) Discover(ctx context.Context, keep time.Duration, spared ...string) (found []Manifest, moved []string, err error) {
	parts, err := s.callIn(ctx, remote.Storage, "discover", strconv.Itoa(int(keep.Seconds())), strings.Join(spared, " "))
	for _, part := range parts {
		if m, ok := readManifest(part.Text); ok {
			found = append(found, m)
		}
	}
	return found, lines(parts, "moved"), err
}

// RetireTokens keeps the tokens of the chosen sessions, live or closed, from being inherited. The files stay,
// as a live job needs its token, and an ended one's output is redacted by it.
func (s Site) RetireTokens(ctx context.Context, chosen func(Manifest) bool) error {
	parts, err := s.call(ctx, "manifests")
	var ids []string
	for _, part := range parts {
		if m, ok := readManifest(part.Text); ok && chosen(m) {
			ids = append(ids, m.ID)
		}
	}
	if err == nil && len(ids) > 0 {
		_, err = s.call(ctx, "retire_tokens", ids...)
	}
	return err
}

// readManifest skips what is damaged, or was written by a later release.
func readManifest(text string) (Manifest, bool) {
	var file manifestFile
	err := json.Unmarshal([]byte(text), &file)
	known := err == nil && file.Version == folderVersion
	validSweep := file.Work == nil || file.Work.Sweep == nil || file.Work.Sweep.Check() == nil
	return file.Manifest, known && sessionID.MatchString(file.ID) && file.Request.Check() == nil && validSweep && (file.Attached == nil || file.Attached.Valid())
}

// FindServer returns the Jupyter and its token in a pasted URL or pasted output.
func (s Site) FindServer(ctx context.Context, pasted string) (apps.Server, string, error) {
	return apps.Jupyter{}.FindPasted(PlainText(pasted), func() ([]string, error) {
		parts, err := s.call(ctx, "runtime_files")
		return texts(parts, "runtime"), err
	})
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
