package session

import (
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

// HoldsOwnWork means that nothing was removed, as the user has to agree first. The detail names what is at stake.
const HoldsOwnWork Code = "environment-holds-work"

// AtStake says what removing an environment does to the user's own work, in a sentence for each kind of that.
func AtStake(e notebook.Environment) (sentences []string) {
	if e.Kind == notebook.Added && e.Holds != "" {
		sentences = append(sentences, i18n.With("space.stake-added", i18n.Args{"Subject": strings.Join(strings.Fields(e.Holds), ", ")}))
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
func KindOf(e notebook.Environment) string { return i18n.Text(i18n.ID("environment." + e.Kind)) }

// StandingOf is empty for an environment that is whole and not in use.
func StandingOf(e notebook.Environment) string {
	switch {
	case e.InUse:
		return i18n.Text("environment.in-use")
	case !e.Whole:
		return i18n.Text("environment.unfinished")
	}
	return ""
}
