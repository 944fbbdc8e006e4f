package editor

import (
	"reflect"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// findings shows the last preview's problems and cautions, each under its field, for as long as that field is unchanged.
type findings struct {
	e *editor
	// general has those that belong to no field.
	general frame.Slot
	// forAll has the buttons that are about all of them.
	forAll *fyne.Container
	answer session.Preview
	// asked is the request that the answer is about.
	asked       notebook.Request
	drawn       []finding
	drawnForAll []session.Offer
	// fieldOf leads from each button to the control that takes the keyboard when it goes.
	fieldOf map[fyne.Focusable]fyne.Focusable
}

type finding struct {
	session.Problem
	caution bool
	// stale is set once an offer would undo what has been typed since.
	stale bool
}

func newFindings(e *editor) *findings {
	return &findings{e: e, general: frame.NewSlot(), forAll: ui.Row(8)}
}

func (fs *findings) take(answer session.Preview) {
	fs.answer, fs.asked = answer, fs.e.typed()
	fs.draw()
}

// stands reports whether the answer is about what a field now holds. Another spelling of that brings no new answer.
func (fs *findings) stands(f *field) bool {
	r := fs.e.old.Request
	return f.Read(&r) == nil && f.Spec.Get(r) == f.Spec.Get(fs.asked)
}

func (fs *findings) current() (all []finding) {
	problems, cautions := forms.Findings(fs.answer)
	for i, p := range append(problems, cautions...) {
		found := finding{Problem: p, caution: i >= len(problems)}
		if fs.e.field(p.Field) == nil {
			found.Field = ""
		}
		found.Offers = p.Fixes()
		for _, offer := range found.Offers {
			for _, f := range fs.e.fields {
				if _, changes := offer.Change[f.Spec.Name]; !changes {
					continue
				}
				// One that names no field belongs to the first that would mend it.
				if found.Field == "" {
					found.Field = f.Spec.Name
				}
				found.stale = found.stale || !fs.stands(f)
			}
		}
		if found.Field == "" || fs.stands(fs.e.field(found.Field)) {
			all = append(all, found)
		}
	}
	return all
}

// offersForAll hold only while nothing has been typed.
func (fs *findings) offersForAll() (offers []session.Offer) {
	if fs.answer.Problem == nil || slices.ContainsFunc(fs.e.fields, func(f *field) bool { return !fs.stands(f) }) {
		return nil
	}
	for _, offer := range []*session.Offer{fs.answer.Problem.WayPast(), fs.answer.Problem.FixAll} {
		if offer != nil {
			offers = append(offers, *offer)
		}
	}
	return offers
}

func (fs *findings) verdict(f *field, all []finding) forms.Verdict {
	switch {
	case slices.ContainsFunc(all, func(found finding) bool { return found.Field == f.Spec.Name }):
		return forms.Faulty
	case slices.Contains(fs.answer.Checked, f.Spec.Name) && f.Text() != "" && fs.stands(f):
		return forms.Fine
	}
	return forms.Unchecked
}

// draw runs at each key, and lays the form out again only if that would differ.
func (fs *findings) draw() {
	e, all, forAll := fs.e, fs.current(), fs.offersForAll()
	same := reflect.DeepEqual(all, fs.drawn) && reflect.DeepEqual(forAll, fs.drawnForAll)
	if same && !slices.ContainsFunc(e.fields, func(f *field) bool { return f.Verdict() != fs.verdict(f, all) }) {
		return
	}
	var next fyne.Focusable
	e.body.Change(func() {
		for _, f := range e.fields {
			f.SetVerdict(fs.verdict(f, all))
		}
		if e.explainFolders(); !same {
			next = fs.fieldOf[e.Win.Canvas().Focused()]
			fs.replace(all, forAll)
		}
	})
	if next != nil {
		if !ui.IsShown(e.Win.Canvas(), next) {
			next = e.name.Entry
		}
		e.Win.Focus(next)
	}
}

func (fs *findings) replace(all []finding, forAll []session.Offer) {
	fs.drawn, fs.drawnForAll, fs.fieldOf = all, forAll, map[fyne.Focusable]fyne.Focusable{}
	for _, f := range fs.e.fields {
		f.findings.Objects = nil
	}
	var general []fyne.CanvasObject
	for _, found := range all {
		if f := fs.e.field(found.Field); f != nil {
			if f.columns() > 2 { // It goes under the whole row.
				found.Message = msg.With("editor.about", i18n.Args{"Field": f.Label, "Finding": found.Message})
			}
			remark := fs.remark(found, f.Control, f.columns() != 2 || f.isFolder())
			if f.isFolder() { // It is too wide for half a row, and so goes under both.
				remark = ui.MinWidth(400, remark)
			}
			f.findings.Objects = append(f.findings.Objects, remark)
		} else {
			general = append(general, fs.remark(found, fs.e.name.Entry, true))
		}
	}
	fs.general.Set(general...)
	fs.forAll.Objects = ui.Each(forAll, func(offer session.Offer) fyne.CanvasObject {
		button := ui.NewButton(offer.Label, nil, func() { fs.e.apply(offer.Change) })
		if fs.fieldOf[button] = fs.e.name.Entry; offer.SkipsChecks() {
			button.Flat()
		}
		return button
	})
	fs.forAll.Refresh()
	fs.e.showFields()
}

// remark is a finding's sentence with its fixes, in as few lines as there is room for.
func (fs *findings) remark(found finding, control fyne.Focusable, wide bool) fyne.CanvasObject {
	// The room for fixes: in half a row, beside a sentence, and in a whole row of the smallest window.
	const half, beside, whole = 270, 330, 440
	buttons := ui.Each(forms.OfferButtons(fs.e.Win, found.Problem, fs.e.apply), func(button *ui.Button) fyne.CanvasObject {
		button.SetPrimary(false)
		button.SetEnabled(!found.stale)
		fs.fieldOf[button] = control
		return ui.Row(0, button)
	})
	icon, tone := theme.ErrorIcon(), ui.Bad
	if found.caution {
		icon, tone = theme.WarningIcon(), ui.Caution
	}
	text := ui.Small(msg.Printable(i18n.Join(" ", found.Message, i18n.When(len(found.Offers) == 0, found.Hint)))).Coloured(tone)
	sentence, fixes := ui.TopRow(4, ui.Icon(icon, tone), ui.Grow(text)), ui.Row(6, buttons...)
	fixes.Hidden = buttons == nil
	switch width := fixes.MinSize().Width; {
	case wide && width <= beside:
		return ui.Row(8, ui.Grow(sentence), fixes)
	case wide && width <= whole || width <= half:
		return ui.Column(4, sentence, fixes)
	}
	return ui.Column(4, sentence, ui.Column(4, buttons...))
}
