// Package settings owns the user's clusters and profiles: how they are encoded,
// checked and kept in config.toml, and the site presets. It knows nothing of sessions, and holds no secret.
package settings

import (
	"cmp"
	"slices"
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
