package advisor

import (
	"path"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func isAbsent(p notebook.Place) bool { return p.State != "" && p.State != notebook.PlaceThere }

// seenByJobs is false for a node's own disk, such as /tmp, and for a mount that the login node may lack.
func (c *check) seenByJobs(p notebook.Place) bool { return p.State != "" && (p.Shared || c.local) }

func (c *check) checkFolder(folder notebook.Place) {
	if !c.seenByJobs(folder) {
		return
	}
	dir := strings.TrimSpace(c.request.Dir)
	if !isAbsent(folder) || c.request.CreateDir && folder.CanCreate {
		if c.checked = append(c.checked, "dir"); folder.FreeBytes != nil && *folder.FreeBytes < lowRoom {
			c.caution = finding(session.ClusterDiskLow, "folder-low", about(dir), "")
			c.caution.Field = "dir"
		}
		return
	}
	var remedies []remedy
	if folder.CanCreate {
		remedies = append(remedies, remedy{label: "create-dir", edit: func(r *notebook.Request) { r.CreateDir = true }})
	}
	if other := neighbour(dir, folder); other != "" {
		// lab2 is no misspelling of lab1.
		use := remedy{"use", other, func(r *notebook.Request) { r.Dir = other }, !strings.EqualFold(other, path.Clean(dir))}
		if remedies = append(remedies, use); !use.lastResort {
			slices.Reverse(remedies)
		}
	}
	words := i18n.ID("folder-missing")
	if folder.State == notebook.PlaceClosed {
		words = "folder-closed"
	}
	if !folder.CanCreate {
		remedies = append(remedies, remedy{"use-home", "", func(r *notebook.Request) { r.Dir = "" }, true})
	}
	c.add(finding(session.FolderMissing, words, about(dir), ""), "dir", remedies...)
}

func (c *check) checkEnvironment(env notebook.Place) {
	if !c.seenByJobs(env) {
		return
	}
	field, name := "conda", strings.TrimSpace(c.request.Venv+c.request.Conda)
	if c.request.Venv != "" {
		field = "venv"
	}
	if !isAbsent(env) {
		c.checked = append(c.checked, field)
		return
	}
	set := func(to string) edit {
		return func(r *notebook.Request) {
			r.Venv, r.Conda = i18n.When(field == "venv", to), i18n.When(field == "conda", to)
		}
	}
	var remedies []remedy
	if other := neighbour(name, env); other != "" {
		remedies = append(remedies, remedy{"use", other, set(other), !strings.EqualFold(other, path.Clean(name))})
	}
	c.add(finding(session.EnvironmentMissing, "environment-missing", about(name), ""), field, append(remedies, remedy{"remove", name, set(""), true})...)
}

// neighbour is the folder beside a missing one that has nearly its name, or "".
func neighbour(typed string, p notebook.Place) string {
	parent, name := path.Split(strings.TrimRight(typed, "/"))
	nearest := nearestSpelling(name, p.Beside)
	return i18n.When(nearest != "", parent+nearest)
}

// lowDisk is nil where there is room enough.
func lowDisk(room notebook.FreeSpace) *session.Problem {
	if room.Quota == "" && room.FreeBytes >= lowRoom {
		return nil
	}
	return session.NewProblem(session.ClusterDiskLow, nil, room.Quota)
}
