package profileio

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/secrets"
	"nbferry/notebook/wording"
)

// An Update is what an Import would make of a profile that the user has already.
type Update struct {
	Old, New settings.Profile
	// Changes are what differs between the two. Kept are the user's own edits that New still has, each after what the file says.
	Changes, Kept []Difference
	// Untracked is set where Old has no record of its import, so that the user's own edits cannot be told from the teacher's.
	Untracked bool

	in Import
}

// ClusterField is the Field of a Difference between the names of two clusters.
const ClusterField = "cluster"

// A Difference is one field with two values.
type Difference struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
	// LosesEdit is set where After undoes one of the user's own edits.
	LosesEdit bool `json:"loses_edit,omitempty"`
}

// A Line is one that only one side of a Difference has.
type Line struct {
	Text  string
	Added bool
}

// Lines compares the two values line by line.
func (d Difference) Lines() (lines []Line) {
	ended := func(text string) []byte { return []byte(strings.TrimPrefix(text+"\n", "\n")) }
	_, hunks, _ := strings.Cut(string(diff.Diff("a", ended(d.Before), "b", ended(d.After))), "\n@@")
	for line := range strings.Lines(hunks) {
		if line[0] == '+' || line[0] == '-' {
			lines = append(lines, Line{strings.TrimSuffix(line[1:], "\n"), line[0] == '+'})
		}
	}
	return lines
}

// Masked hides the secrets of both values.
func (d Difference) Masked() Difference {
	d.Before, d.After = secrets.Mask(d.Before), secrets.Mask(d.After)
	return d
}

// nameKey is where a profile's Imported has the name that the class's file gave it.
const nameKey = "name"

// record is what the profile keeps of a class's file. A script leaves none.
func (in Import) record() settings.Change {
	if !in.Shared {
		return nil
	}
	record := settings.Between(notebook.Request{}, in.Profile.Request)
	record[nameKey] = in.className
	return record
}

// cameFrom reports whether p was made from a file of the same name, whatever p is called now.
func (in Import) cameFrom(p settings.Profile) bool {
	return in.Shared && in.Profile.Name == in.className && strings.EqualFold(p.Imported[nameKey], in.className)
}

// Had finds the profile that this very file has made, whatever the user has changed in it since.
func (in Import) Had(s settings.Settings) (settings.Profile, bool) {
	record := in.record()
	return bestOf(s.Profiles, func(p settings.Profile) int {
		named := strings.EqualFold(p.Name, in.Profile.Name)
		switch {
		case p.Cluster != in.Cluster.Name || !named && !in.cameFrom(p):
			return 0
		case len(settings.Between(p.Request, in.Profile.Request)) == 0:
			return 2
		case in.Shared && maps.Equal(p.Imported, record):
			return 1
		}
		return 0
	})
}

// Earlier finds the profile that the import would update: the one that its file has made before, or else the one with its name.
func (in Import) Earlier(s settings.Settings) (settings.Profile, bool) {
	if had, ok := in.Had(s); ok {
		return had, true
	}
	return bestOf(s.Profiles, func(p settings.Profile) (score int) {
		if in.cameFrom(p) {
			score += 2
		}
		if strings.EqualFold(p.Name, in.Profile.Name) {
			score++
		}
		if score > 0 && p.Cluster == in.Cluster.Name {
			score += 4
		}
		return score
	})
}

// bestOf finds the last profile with the highest score above 0.
func bestOf(profiles []settings.Profile, score func(settings.Profile) int) (best settings.Profile, found bool) {
	highest := 1
	for _, p := range profiles {
		if s := score(p); s >= highest {
			best, highest, found = p, s, true
		}
	}
	return best, found
}

// Update works out what becomes of old. With keepEdits, what the user has changed since the last import stays, unless the file has changed it too.
func (in Import) Update(old settings.Profile, keepEdits bool) Update {
	u := Update{Old: old, New: old, Untracked: old.Imported == nil, in: in}
	file, base := in.Profile.Request, old.Imported
	// The project is the user's alone, whatever else is reset.
	file.Project = old.Request.Project
	if u.Untracked {
		// A file that names no account leaves that to the student.
		base = settings.Between(notebook.Request{}, old.Request)
		if file.Account == "" {
			delete(base, "account")
		}
	}
	merged := settings.Change{}
	for _, field := range settings.Fields {
		own := field.Get(old.Request)
		if text := merge(field, base[field.Name], own, field.Get(file)); text != own {
			merged[field.Name] = text
		}
	}
	var err error
	// Edits that do not go together with the new file are given up.
	if u.New.Request, err = merged.Apply(old.Request); err != nil || !keepEdits {
		u.New.Request = file
	}
	u.New.Request.Additions, u.New.Cluster, u.New.Imported = old.Request.Additions, in.Cluster.Name, in.record()

	if old.Cluster != "" && !strings.EqualFold(old.Cluster, u.New.Cluster) {
		u.Changes = append(u.Changes, Difference{Field: ClusterField, Before: old.Cluster, After: u.New.Cluster})
	}
	for _, field := range settings.Fields {
		before, after, theirs := field.Get(old.Request), field.Get(u.New.Request), field.Get(file)
		if before != after {
			u.Changes = append(u.Changes, Difference{field.Name, before, after, losesEdit(field, base[field.Name], before, after)})
		}
		if after != theirs {
			u.Kept = append(u.Kept, Difference{Field: field.Name, Before: theirs, After: after})
		}
	}
	return u
}

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}

func setOf(lines []string) map[string]bool {
	set := make(map[string]bool, len(lines))
	for _, line := range lines {
		set[line] = true
	}
	return set
}

// without returns the lines of text that other lacks.
func without(text, other string) []string {
	has := setOf(linesOf(other))
	return slices.DeleteFunc(linesOf(text), func(line string) bool { return has[line] })
}

// losesEdit reports whether a change takes away what the user has put in, or brings back what they have taken out.
func losesEdit(field settings.Field, base, before, after string) bool {
	removed := map[string]bool{}
	for _, item := range without(base, before) {
		removed[itemName(item)] = true
	}
	returns := func(item string) bool {
		return removed[itemName(item)] || field.Kind != settings.List && len(removed) > 0
	}
	return len(without(before, base+"\n"+after)) > 0 || slices.ContainsFunc(without(after, before), returns)
}

// nameInItem matches a path, a link up to its revision, a module with its category, and any other name or option.
var nameInItem = regexp.MustCompile(`^[./~]\S*|^[\w+]+://\S*/[^@#]*|^([\w.+-]+/)+|^[\w.-]*`)

// itemName is a package, a module or an option without its version or value.
func itemName(item string) string {
	return strings.ToLower(strings.TrimSuffix(nameInItem.FindString(item), "/"))
}

// merge joins the user's and the teacher's changes to one field. Where they clash, the teacher's count.
func merge(field settings.Field, base, own, theirs string) string {
	switch {
	case theirs == base:
		return own
	case field.Kind == settings.List:
		return strings.Join(mergeItems(base, own, theirs), "\n")
	case field.Multiline && (base == "" || strings.HasPrefix(own, base+"\n")):
		// The user has only added lines at the end.
		if added := strings.TrimSpace(own[len(base):]); len(without(added, theirs)) > 0 {
			return strings.TrimSpace(theirs + "\n" + added)
		}
	}
	return theirs
}

// mergeItems keeps each of the user's own items ahead of those that followed it, as a module may need another to be loaded first.
func mergeItems(base, own, theirs string) []string {
	merged := without(theirs, strings.Join(without(base, own), "\n"))
	added, changed, places := setOf(without(own, base)), map[string]bool{}, map[string]int{}
	for _, item := range without(theirs, base) {
		changed[itemName(item)] = true
	}
	for i, item := range slices.Backward(merged) {
		places[itemName(item)] = i
	}
	at := len(merged)
	for _, item := range slices.Backward(linesOf(own)) {
		if added[item] && !changed[itemName(item)] {
			merged = slices.Insert(merged, at, item)
		} else if place, stays := places[itemName(item)]; stays {
			at = min(at, place)
		}
	}
	return merged
}

// Save puts the new profile in the place of the old, and adds its cluster for this user unless that is Known.
func (u Update) Save(s *settings.Settings, user string) (settings.Profile, error) {
	if now, there := s.Profile(u.Old.Name); !there || now.Cluster != u.Old.Cluster || len(settings.Between(now.Request, u.Old.Request)) > 0 {
		return settings.Profile{}, wording.Errorf("the profile %q has been changed meanwhile; open the file again", u.Old.Name)
	}
	if err := u.in.addCluster(s, user); err != nil {
		return settings.Profile{}, err
	}
	// It may have been started meanwhile, and so have got its additions.
	now, _ := s.Profile(u.Old.Name)
	u.New.Request.Additions = now.Request.Additions
	return u.New, s.PutProfile(u.New)
}
