package session

import (
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

// An EnvironmentChange names environments by their ids, or by a profile that uses them.
type EnvironmentChange struct {
	Rebuild []string `json:"rebuild,omitempty"`
	Remove  []string `json:"remove,omitempty"`
	// Agreed is the user's yes to removing what they installed or edited. Without it, that fails with HoldsOwnWork.
	Agreed bool `json:"agreed,omitempty"`
}

// AtStake says what removing an environment does to the user's own work, in a sentence for each kind of that.
func AtStake(e notebook.Environment) (sentences []string) {
	if e.Kind == notebook.Added && e.Holds != "" {
		sentences = append(sentences, i18n.With("space.stake-added", i18n.Args{"Subject": strings.Join(strings.Fields(e.Holds), ", ")}))
	}
	if e.Kind == notebook.Shared {
		sentences = append(sentences, i18n.With("sharing.stake", i18n.Args{"Subject": e.Folder}))
	}
	if e.Edited != nil {
		const most = 5
		names := strings.Join(e.Edited[:min(len(e.Edited), most)], ", ")
		if len(e.Edited) > most {
			names += ", …"
		}
		sentences = append(sentences, i18n.With("space.stake-edited", i18n.Args{"Subject": names}))
	}
	return sentences
}

// KindOf says in a word how an environment came to be.
func KindOf(e notebook.Environment) string {
	if e.ReadOnly {
		return i18n.Text("environment.read-only")
	}
	return i18n.Text(i18n.ID("environment." + e.Kind))
}

// StandingOf is empty for an environment that is whole and not in use.
func StandingOf(e notebook.Environment) string {
	switch {
	case e.InUse:
		return i18n.Text("environment.in-use")
	case !e.Whole && e.Kind == notebook.Shared:
		return i18n.Text("environment.outdated")
	case !e.Whole:
		return i18n.Text("environment.unfinished")
	}
	return ""
}

// Pick returns those of all that the change names. It fails unless the whole change can be made.
func (change EnvironmentChange) Pick(all []notebook.Environment) (rebuild, remove []notebook.Environment, err error) {
	rebuildable := slices.DeleteFunc(slices.Clone(all), func(e notebook.Environment) bool { return e.Kind == notebook.Added })
	if rebuild, err = namedEnvironments(rebuildable, change.Rebuild); err != nil {
		return nil, nil, err
	}
	if remove, err = namedEnvironments(all, change.Remove); err != nil {
		return nil, nil, err
	}
	var stakes []string
	for _, e := range remove {
		if e.InUse {
			return nil, nil, notebook.ErrInUse
		}
		stakes = append(stakes, AtStake(e)...)
	}
	if stakes != nil && !change.Agreed {
		return nil, nil, NewProblem(HoldsOwnWork, nil, CleanDetail(strings.Join(stakes, "\n")))
	}
	return rebuild, remove, nil
}

func namedEnvironments(all []notebook.Environment, names []string) ([]notebook.Environment, error) {
	has := func(e notebook.Environment, name string) bool {
		return strings.EqualFold(e.ID, name) || slices.ContainsFunc(e.Profiles, func(profile string) bool { return strings.EqualFold(profile, name) })
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(e notebook.Environment) bool { return has(e, name) }) {
			return nil, UnknownEnvironment.About(name, "")
		}
		if !slices.ContainsFunc(all, func(e notebook.Environment) bool { return has(e, name) && !e.ReadOnly }) {
			return nil, SharedEnvironment.About(name, "")
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e notebook.Environment) bool {
		return e.ReadOnly || !slices.ContainsFunc(names, func(name string) bool { return has(e, name) })
	}), nil
}

// DescribeSpace names what takes the room, and says what becomes of it.
func DescribeSpace(s notebook.Space) (title, fate string) {
	id := i18n.ID("space.kind." + s.Kind)
	return i18n.Text(id + ".title"), i18n.Text(id + ".fate")
}

// TotalSpace is a sentence with the sum.
func TotalSpace(all []notebook.Space) string {
	var bytes int64
	for _, s := range all {
		bytes += s.Bytes
	}
	return i18n.With("space.total", i18n.Args{"Subject": i18n.Bytes(bytes)})
}
