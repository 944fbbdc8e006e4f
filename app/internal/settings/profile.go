package settings

import (
	"maps"
	"slices"
	"strings"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/wording"
)

// A Profile is a saved request for one cluster.
type Profile struct {
	Name    string           `json:"name"`
	Cluster string           `json:"cluster"`
	Request notebook.Request `json:"request"`
	// Imported has the name and the fields that a class's file last gave it. What differs from them is the user's own edit.
	Imported Change `json:"-"`
}

// StarterRequest is small enough to start soon anywhere, and enough to run Jupyter.
func StarterRequest() notebook.Request {
	return notebook.Request{Resources: scheduler.Resources{CPUsPerTask: 1, Memory: 2048, Time: scheduler.Duration(time.Hour)}}
}

// Check reports the first thing in p that cannot be saved. Its cluster need not exist.
func (p Profile) Check() error {
	if err := CheckName(p.Name); err != nil {
		return err
	}
	if p.Cluster != "" {
		if err := CheckName(p.Cluster); err != nil {
			return err
		}
	}
	return p.Request.Check()
}

func (p Profile) name() string { return p.Name }

func (p Profile) wrapError(err error) error { return wording.Errorf("profile %.80q: %w", p.Name, err) }

func (p Profile) nameTakenError() error {
	return wording.Errorf("there is already a profile named %q", p.Name)
}

// A profile's %pip additions are kept on the cluster under the name that it first had. That name is
// written into the profile when it is started, so it also survives a rename in a text editor.
var additionsKey = key[Profile]{
	name: "additions",
	get:  func(p Profile) string { return p.Request.Additions },
	set: func(p *Profile, text string) error {
		if p.Request.Additions = text; text == "" {
			return nil
		}
		return CheckName(text)
	},
}

// importedKey has an item FIELD=LINE for each line of each field.
var importedKey = key[Profile]{
	name: "imported", shape: list,
	get: func(p Profile) string {
		var items []string
		for _, name := range slices.Sorted(maps.Keys(p.Imported)) {
			items = append(items, name+"="+strings.ReplaceAll(p.Imported[name], "\n", "\n"+name+"="))
		}
		return strings.Join(items, "\n")
	},
	set: func(p *Profile, text string) error {
		lines := map[string][]string{}
		for item := range strings.Lines(text) {
			name, line, _ := strings.Cut(strings.TrimSuffix(item, "\n"), "=")
			lines[name], p.Imported = append(lines[name], line), Change{}
		}
		for name := range lines {
			p.Imported[name] = strings.Join(lines[name], "\n")
		}
		return nil
	},
}

// additionsOf returns the name that a profile's additions have, or are to get. No two profiles share one:
// a copy of a profile starts with none, and so does a new one with a name that another had before.
func (s *Settings) additionsOf(p Profile) string {
	owner := func(name string) string {
		owners := slices.DeleteFunc(slices.Clone(s.Profiles), func(other Profile) bool { return other.Request.Additions != name })
		if original, found := find(owners, name); found {
			return original.Name
		}
		return append(owners, Profile{})[0].Name
	}
	if kept := p.Request.Additions; kept != "" && owner(kept) == p.Name {
		return kept
	}
	if owner(p.Name) == "" {
		return p.Name
	}
	taken := s.ProfileNames()
	for _, other := range s.Profiles {
		taken = append(taken, other.Request.Additions)
	}
	return FreeName(p.Name, taken)
}

// ReplaceProfile puts p in the place of the profile that has the old name, and gives it that one's additions and record of its import.
// The old one may have been started without ever being saved.
func (s *Settings) ReplaceProfile(old string, p Profile) error {
	i := index(s.Profiles, old)
	if i < 0 {
		if p.Name != old {
			p.Request.Additions = s.additionsOf(Profile{Name: old})
		}
		return s.AddProfile(p)
	}
	p.Imported = s.Profiles[i].Imported
	if p.Request.Additions = s.Profiles[i].Request.Additions; p.Name != s.Profiles[i].Name {
		p.Request.Additions = s.additionsOf(s.Profiles[i])
	}
	if s.Profiles[i] = p; s.LastProfile == old {
		s.LastProfile = p.Name
	}
	return nil
}

// Additions returns what the Request of a profile that is about to be started must have as its Additions, and keeps that.
// Settings that cannot be written do not stop a start.
func (f *File) Additions(profile string) (name string) {
	assign := func(s *Settings) (changed bool) {
		i := index(s.Profiles, profile)
		if i < 0 {
			return false
		}
		name = s.additionsOf(s.Profiles[i])
		changed, s.Profiles[i].Request.Additions = s.Profiles[i].Request.Additions != name, name
		return changed
	}
	if s, err := f.Load(); err == nil && assign(&s) {
		_ = f.Update(func(s *Settings) error { assign(s); return nil })
	}
	return name
}
