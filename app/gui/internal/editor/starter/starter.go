// Package starter has the sizes and kits that a profile can start from, and fits them to a cluster.
// It asks the cluster nothing, and knows nothing of the window.
package starter

import (
	"bytes"
	"cmp"
	"io/fs"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/assets"
	"nbferry/notebook/scheduler"
)

// A Listing is how a size or a kit appears among the others.
type Listing struct {
	Order  int                      `toml:"order"`
	Titles map[i18n.Language]string `toml:"title"`
}

// Title is in the user's language.
func (l Listing) Title() string { return cmp.Or(l.Titles[i18n.Current()], l.Titles[i18n.English]) }

func (l Listing) order() int { return l.Order }

func readAll[T interface{ order() int }](folder string) (all []T) {
	files, _ := fs.Glob(assets.Starters, folder+"/*.toml")
	for _, file := range files {
		var item T
		text, err := assets.Starters.ReadFile(file)
		if err = cmp.Or(err, toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&item)); err != nil {
			panic("built-in " + file + ": " + err.Error())
		}
		all = append(all, item)
	}
	slices.SortStableFunc(all, func(a, b T) int { return a.order() - b.order() })
	return all
}

// A Cluster is what is known of one: its preset and its survey, either of which may be empty.
type Cluster struct {
	Site      settings.Site
	Offerings session.Offerings
	// Scheduler is empty until it is known.
	Scheduler settings.Scheduler
}

func (c Cluster) kind() scheduler.Kind { return c.Scheduler.Kind() }

// ReservesMemory is false where a job gets whatever memory its node has.
func (c Cluster) ReservesMemory() bool { return !c.kind().Local && !c.Site.NoMemory }

// Ignores reports whether one of settings.Fields is known to mean nothing there.
func (c Cluster) Ignores(field string) bool {
	switch {
	case c.Site.NoMemory && (field == "mem" || field == "mem-per-cpu"):
		return true
	case c.Scheduler == "":
		return false
	case field == "dockerfile":
		return !c.kind().Local
	}
	return slices.Contains(c.kind().Unused, field)
}
