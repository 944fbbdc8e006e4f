package copying

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"sync"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

const projectsFolder = "projects"

// A Pair names a project: a folder on this computer, and one on the cluster of that name as it was typed.
type Pair struct {
	Cluster string `json:"cluster"`
	Folder  string `json:"folder"`
	Dir     string `json:"dir"`
}

// fileName has no extension.
func (p Pair) fileName() string {
	sum := tree.SumOf([]byte(p.Cluster + "\x00" + p.Folder + "\x00" + p.Dir))
	return hex.EncodeToString(sum[:8])
}

// A storedProject is what is kept of a project, beside its base.
type storedProject struct {
	Version int `json:"version"`
	Pair
	// Claimed is the cluster's folder with no link or variable in it, once a round has taken it.
	Claimed notebook.Path `json:"claimed,omitempty"`
	project.Choices
	Partials [2][]move.Partial `json:"partials"`
	// Due is set from a session's start until a round after its end.
	Due bool `json:"due,omitempty"`
	// Sessions are those that show the project: the last to have used it, and any that overlapped with that.
	Sessions []session.ID `json:"sessions,omitempty"`
	// Outcome is how the last round left it.
	Outcome session.Project `json:"outcome"`
}

// Projects are all that this computer has kept in step.
type Projects struct {
	*Config

	mu  sync.Mutex
	all map[Pair]*Project
}

// Load reads the stored ones. They wait for a session, or for Contact.
func (ps *Projects) Load() {
	ps.all = map[Pair]*Project{}
	for _, stored := range loadAll[storedProject](ps.Config, projectsFolder) {
		ps.all[stored.Pair] = newProject(ps, stored)
	}
}

// Of returns a project, which is added if need be.
func (ps *Projects) Of(pair Pair) *Project {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.all[pair] == nil {
		ps.all[pair] = newProject(ps, storedProject{Version: version, Pair: pair})
	}
	return ps.all[pair]
}

// Check finds what is wrong with a pair's folder on this computer. One that has been in step and is now missing is left for a question.
func (ps *Projects) Check(ctx context.Context, pair Pair) error {
	fault := project.CheckFolder(ctx, pair.Folder)
	if _, err := os.Stat(ps.baseFile(pair)); fault == nil || err == nil && !fault.TooWide {
		return nil
	}
	return Explain(fault)
}

// claim refuses a folder on the cluster that is, holds or is in that of another of this computer's folders, as each would get the other's files.
// One that has gone, as by a move, gives its folder up, and is refused in turn if it comes back.
func (ps *Projects) claim(pair Pair, root string, dryRun bool) error {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	own := ps.all[pair]
	if own == nil || own.claimed() == root {
		return nil
	}
	var gone []*Project
	for other, p := range ps.all {
		theirs := p.claimed()
		// A project may be a part of another, in the same place on both sides.
		here, _ := filepath.Rel(other.Folder, pair.Folder)
		there, _ := filepath.Rel(theirs, root)
		if p == own || theirs == "" || other.Cluster != pair.Cluster || here == there || !tree.Holds(theirs, root) && !tree.Holds(root, theirs) {
			continue
		}
		if _, err := os.Stat(other.Folder); err == nil {
			taken := session.NewProblem(session.ProjectDirTaken, i18n.Args{"Subject": shown(theirs), "Name": other.Folder}, "")
			taken.Field = "dir"
			return taken.Offer("own-project-dir", "", settings.Change{"dir": ""})
		}
		gone = append(gone, p)
	}
	if dryRun {
		return nil
	}
	for _, p := range gone {
		p.setClaim("")
		_ = disk.Remove(p.folders.BaseFile) // It may have had none.
	}
	own.setClaim(root)
	return nil
}

func (p *Project) claimed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.stored.Claimed)
}

func (p *Project) setClaim(root string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored.Claimed = notebook.Path(root)
	p.store()
}

func (c *Config) projectFile(pair Pair) string {
	return filepath.Join(c.Dir, projectsFolder, pair.fileName()+".json")
}

func (c *Config) baseFile(pair Pair) string {
	return filepath.Join(c.Dir, projectsFolder, pair.fileName()+".base")
}

// Contact has the cluster's projects make the rounds that are due, now that it is connected.
func (ps *Projects) Contact(on *cluster.Cluster) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for pair, p := range ps.all {
		if pair.Cluster == on.Settings().Name {
			p.change(on, func() {})
		}
	}
}

// Forget drops what is remembered of a cluster's projects. Their files stay.
func (ps *Projects) Forget(name string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for pair := range ps.all {
		if pair.Cluster == name {
			delete(ps.all, pair)
			_, _ = disk.Remove(ps.projectFile(pair)), disk.Remove(ps.baseFile(pair)) // What stays is only read again.
		}
	}
}

// Busy reports whether any has a round under way.
func (ps *Projects) Busy() bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.all {
		if p.view.Get().State.Busy() {
			return true
		}
	}
	return false
}
