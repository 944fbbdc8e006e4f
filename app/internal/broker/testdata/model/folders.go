package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/agent"
)

// A folder is a session's. It has no manifest if only a stop has been written there.
type folder struct {
	manifest notebook.Manifest
	token    string
	key      agent.Key
	// retired keeps the token from being inherited.
	retired     bool
	projectSent bool
	closedAt    time.Time
	jobs        map[int]*Job
}

// HasFolder reports whether a session has one, and whether that is marked as over.
func (c *Cluster) HasFolder(id string) (has, closed bool) {
	defer c.lock()()
	f := c.folders[id]
	return f != nil, f != nil && !f.closedAt.IsZero()
}

// RemoveFolder is the user's rm.
func (c *Cluster) RemoveFolder(id string) {
	defer c.lock()()
	delete(c.folders, id)
}

func (c *Cluster) folderOf(id string) *folder {
	if c.folders[id] == nil {
		c.folders[id] = &folder{key: agent.Key(rand.Text()), jobs: map[int]*Job{}}
	}
	return c.folders[id]
}

func (c *Cluster) jobIn(f *folder, ref notebook.Job) *Job {
	if f.jobs[ref.Number] == nil {
		f.jobs[ref.Number] = c.newJob(ref.Name())
		f.jobs[ref.Number].folder = f
	}
	return f.jobs[ref.Number]
}

// register keeps the manifest and the token that are there already.
func (c *Cluster) register(m notebook.Manifest, token string) *folder {
	f := c.folderOf(m.ID)
	if earlier := c.folders[m.TokenFrom]; earlier != nil && !earlier.retired {
		token = cmp.Or(earlier.token, token)
	}
	if f.token == "" {
		f.manifest, f.token = m, token
	}
	return f
}

func (s site) Register(ctx context.Context, m notebook.Manifest, token string) error {
	return do(ctx, s.conn, Launch, func() error {
		s.register(m, token)
		return nil
	})
}

func (s site) Launch(ctx context.Context, m notebook.Manifest, number int, bind notebook.Bind) error {
	return do(ctx, s.conn, Launch, func() error {
		j := s.jobIn(s.register(m, rand.Text()), notebook.Job{Session: m.ID, Number: number})
		if j.report.Launched || j.report.StopCause != "" {
			return nil
		}
		j.Request, j.Work, j.Bind, j.OnScratch = m.Request, m.Work, bind, s.options.OnScratch || s.options.StateDir != ""
		j.local, j.launchedAt, j.report.NoAgent = s.local, time.Now(), s.rules.EarlierRelease
		j.report.Launched, j.report.Interactive = true, !s.local && m.Request.Interactive()
		if number > 1 {
			j.report.Request = &m.Request
		}
		s.after(submitTakes, j.submit)
		return nil
	})
}

func (s site) ReadFolders(ctx context.Context, sessions map[string]bool, starting []notebook.Job, limit time.Duration) (map[string]notebook.Folder, error) {
	if len(starting) > 0 {
		_ = s.wait(ctx, limit) // The read fails likewise.
	}
	return ask(ctx, s.conn, Read, func() (map[string]notebook.Folder, error) {
		all := map[string]notebook.Folder{}
		for id, full := range sessions {
			if f := s.folders[id]; f != nil {
				all[id] = notebook.Folder{Token: f.token, Closed: !f.closedAt.IsZero(), Jobs: map[int]notebook.Report{}}
				for number, j := range f.jobs {
					all[id].Jobs[number] = j.read(full)
				}
			}
		}
		return all, nil
	})
}

func (s site) prune(keep time.Duration, spared ...string) {
	maps.DeleteFunc(s.folders, func(id string, f *folder) bool {
		return !f.closedAt.IsZero() && time.Since(f.closedAt) >= keep && !slices.Contains(spared, id)
	})
}

func (s site) Discover(ctx context.Context, keep time.Duration, spared ...string) (found []notebook.Manifest, moved []string, err error) {
	err = do(ctx, s.conn, Discover, func() error {
		s.prune(keep, spared...)
		for _, f := range s.folders {
			if f.closedAt.IsZero() && f.token != "" {
				found = append(found, f.manifest)
			}
		}
		moved = s.rules.Moved
		return nil
	})
	return found, moved, err
}

func (s site) RetireTokens(ctx context.Context, chosen func(notebook.Manifest) bool) error {
	return do(ctx, s.conn, other, func() error {
		for _, f := range s.folders {
			f.retired = f.retired || chosen(f.manifest)
		}
		return nil
	})
}

func (s site) CloseSession(ctx context.Context, id string) error {
	return do(ctx, s.conn, Close, func() error {
		if f := s.folders[id]; f != nil && f.closedAt.IsZero() {
			f.closedAt = time.Now()
		}
		return nil
	})
}

// OutputPart is the most output that one read gives.
const OutputPart = 100

func (s site) Output(ctx context.Context, ref notebook.Job, offset int64) (notebook.Output, error) {
	return ask(ctx, s.conn, Output, func() (notebook.Output, error) {
		return partOf(s.jobIn(s.folderOf(ref.Session), ref).output, offset), nil
	})
}

func partOf(text string, offset int64) notebook.Output {
	size := int64(len(text))
	if offset < 0 {
		offset = max(0, size+offset)
	}
	next := min(offset+OutputPart, size)
	return notebook.Output{Text: text[offset:next], Next: next, Size: size}
}

func (s site) Usage(ctx context.Context, ref notebook.Job) (*notebook.Usage, []notebook.Sample, error) {
	u, err := ask(ctx, s.conn, other, func() (*notebook.Usage, error) { return s.jobIn(s.folderOf(ref.Session), ref).report.Usage, nil })
	if u == nil {
		return nil, nil, err
	}
	return u, []notebook.Sample{{Seconds: u.Seconds, Cores: u.Peak.Cores, Memory: u.Peak.Memory}}, nil
}
