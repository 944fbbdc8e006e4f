package advisor

import (
	"slices"
	"strconv"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// findings are the outcome of a check.
type findings struct {
	request  notebook.Request
	problems []*session.Problem
	// fixes has the best one of each problem that has any. A removal is no fix.
	fixes   []edit
	checked []string
	caution *session.Problem
}

// An edit finds its place by names, so that it can follow any other. It makes new lists.
type edit func(*notebook.Request)

// A remedy is an offer in the making.
type remedy struct {
	label   i18n.ID
	subject string
	edit    edit
	// lastResort keeps it out of the fix for all.
	lastResort bool
}

// finding is a problem with a known code, and the words of finding.ID.
func finding(code session.Code, id i18n.ID, args i18n.Args, detail string) *session.Problem {
	return &session.Problem{Code: code, Message: i18n.With("finding."+id+".message", args), Hint: i18n.With("finding."+id+".hint", args), Detail: detail}
}

func about(subject string) i18n.Args { return i18n.Args{"Subject": subject} }

// add takes the remedies best first.
func (f *findings) add(p *session.Problem, field string, remedies ...remedy) {
	p.Field = field
	for _, r := range remedies {
		p = p.Offer(r.label, r.subject, f.change(r.edit))
	}
	if len(remedies) > 0 && !remedies[0].lastResort {
		f.fixes = append(f.fixes, remedies[0].edit)
	}
	f.problems = append(f.problems, p)
}

func (f *findings) change(edits ...edit) settings.Change {
	changed := f.request
	for _, edit := range edits {
		edit(&changed)
	}
	return settings.Between(f.request, changed)
}

// offerToSkip ends the findings with the way past them, for what only compute nodes have.
func (f *findings) offerToSkip() {
	if last := len(f.problems) - 1; last >= 0 {
		f.problems[last] = f.problems[last].Offer("skip-checks", "", settings.Change{"skip-checks": "true"})
	}
}

// after joins the findings to the problems that came before them, which may be nil. It is nil if there is none at all.
func (f findings) after(earlier ...*session.Problem) *session.Problem {
	all := slices.DeleteFunc(slices.Concat(earlier, f.problems), func(p *session.Problem) bool { return p == nil })
	if len(all) == 0 {
		return nil
	}
	first := *all[0]
	for _, other := range all[1:] {
		first.Others = append(first.Others, *other)
	}
	if len(f.fixes) > 1 {
		first.FixAll = &session.Offer{Label: i18n.Text("offer.fix-all"), Change: f.change(f.fixes...)}
		if len(f.fixes) < len(all) {
			first.FixAll.Label = i18n.With("offer.fix-some", about(strconv.Itoa(len(f.fixes))))
		}
	}
	return &first
}

// replaced is a new list with others in the place of old, and no item twice.
func replaced(list []string, old string, others ...string) (result []string) {
	seen := map[string]bool{}
	for _, item := range list {
		items := []string{item}
		if item == old {
			items = others
		}
		for _, item := range items {
			if !seen[item] {
				result, seen[item] = append(result, item), true
			}
		}
	}
	return result
}

// appended is a new list that has the items.
func appended(list []string, items ...string) []string {
	return replaced(slices.Concat(list, items), "")
}
