// Package settings owns the user's clusters and profiles: how they are encoded,
// checked and kept in config.toml, and the site presets. It knows nothing of sessions, and holds no secret.
package settings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nbferry/assets"
	"nbferry/notebook/wording"
)

// Settings is the content of config.toml. Names match whatever their case.
type Settings struct {
	Clusters []Cluster
	Profiles []Profile
	// LastProfile names the profile that was started last. It may be empty or gone.
	LastProfile string
}

// Cluster finds a cluster by name.
func (s *Settings) Cluster(name string) (Cluster, bool) { return find(s.Clusters, name) }

// Profile finds a profile by name.
func (s *Settings) Profile(name string) (Profile, bool) { return find(s.Profiles, name) }

// ProfilesOn returns the profiles that name a cluster.
func (s *Settings) ProfilesOn(cluster string) []Profile {
	return slices.DeleteFunc(slices.Clone(s.Profiles), func(p Profile) bool { return !sameName(p.Cluster, cluster) })
}

// AddCluster adds a cluster whose name is not taken.
func (s *Settings) AddCluster(c Cluster) error { return add(&s.Clusters, c) }

// PutCluster adds a cluster, or replaces the one of the same name.
func (s *Settings) PutCluster(c Cluster) error { return put(&s.Clusters, c) }

// AddProfile adds a profile whose name is not taken.
func (s *Settings) AddProfile(p Profile) error { return add(&s.Profiles, p) }

// PutProfile adds a profile, or replaces the one of the same name.
func (s *Settings) PutProfile(p Profile) error { return put(&s.Profiles, p) }

// RemoveCluster reports whether there was such a cluster. Its profiles stay, and
// work again once a cluster of that name is added.
func (s *Settings) RemoveCluster(name string) bool { return remove(&s.Clusters, name) }

// RemoveProfile reports whether there was such a profile.
func (s *Settings) RemoveProfile(name string) bool {
	if sameName(s.LastProfile, name) {
		s.LastProfile = ""
	}
	return remove(&s.Profiles, name)
}

// Check reports the first thing in s that cannot be saved.
func (s *Settings) Check() error {
	return cmp.Or(checkAll(s.Clusters), checkAll(s.Profiles))
}

// ClusterNames lists the clusters' names.
func (s *Settings) ClusterNames() []string { return namesOf(s.Clusters) }

// ProfileNames lists the profiles' names.
func (s *Settings) ProfileNames() []string { return namesOf(s.Profiles) }

type entry interface {
	name() string
	Check() error
	// These two are whole sentences, since in some languages their grammar depends on the noun.
	wrapError(err error) error
	nameTakenError() error
}

func index[E entry](list []E, name string) int {
	return slices.IndexFunc(list, func(e E) bool { return sameName(e.name(), name) })
}

func find[E entry](list []E, name string) (found E, ok bool) {
	if i := index(list, name); i >= 0 {
		return list[i], true
	}
	return found, false
}

func add[E entry](list *[]E, e E) error {
	if old, taken := find(*list, e.name()); taken {
		return old.nameTakenError()
	}
	return put(list, e)
}

func put[E entry](list *[]E, e E) error {
	if err := e.Check(); err != nil {
		return err
	}
	if i := index(*list, e.name()); i >= 0 {
		(*list)[i] = e
	} else {
		*list = append(*list, e)
	}
	return nil
}

func remove[E entry](list *[]E, name string) bool {
	i := index(*list, name)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}

func namesOf[E entry](list []E) (names []string) {
	for _, e := range list {
		names = append(names, e.name())
	}
	return names
}

func checkAll[E entry](list []E) error {
	seen := make(map[string]bool, len(list))
	for _, e := range list {
		if err := e.Check(); err != nil {
			return e.wrapError(err)
		}
		if seen[foldName(e.name())] {
			return e.nameTakenError()
		}
		seen[foldName(e.name())] = true
	}
	return nil
}

const maxNameLength = 80

// CheckName reports why name cannot name a cluster or a profile.
func CheckName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return wording.Errorf("the name is empty")
	case utf8.RuneCountInString(name) > maxNameLength:
		return wording.Errorf("the name %.20q… is longer than %d characters", name, maxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		return wording.Errorf("the name %q holds a line break or control character", name)
	case name != strings.TrimSpace(name):
		return wording.Errorf("the name %q begins or ends with a space", name)
	case name[0] == '-':
		return wording.Errorf("the name %q begins with a dash, so it would be read as an option", name)
	}
	return nil
}

// FreeName numbers a name that is taken.
func FreeName(name string, taken []string) string {
	free := name
	for n := 2; slices.ContainsFunc(taken, func(t string) bool { return sameName(t, free) }); n++ {
		free = fmt.Sprintf("%.*s %d", maxNameLength-5, name, n)
	}
	return free
}

func sameName(a, b string) bool { return foldName(a) == foldName(b) }

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Product is the name, id and version that this program was built with. It is here for the parts that do not see assets.
func Product() assets.Details { return assets.Product().Details }
