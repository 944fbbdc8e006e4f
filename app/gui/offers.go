package gui

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// offersInARow is how many offers get a button each. More are picked from a list.
const offersInARow = 2

// offerRow has the buttons for a problem's offers and its link. It takes no room if there are none.
func (u *ui) offerRow(p session.Problem, take func(settings.Change)) fyne.CanvasObject {
	const widest = 64
	var choices []choice
	var letters int
	for _, offer := range p.Offers {
		choices, letters = append(choices, choice{label: offer.Label, take: func() { take(offer.Change) }}), letters+len(offer.Label)
	}
	box := look.Row(8)
	if letters > widest {
		box = look.Column(6)
	}
	if len(choices) > offersInARow {
		box = look.Row(8, look.NewButton(say("offers.choose"), nil, func() { u.pick(p.Message, choices) }).Primary())
	} else {
		for _, c := range choices {
			box.Add(look.Row(0, look.NewButton(i18n.Clip(printable(c.label), widest), nil, c.take).Primary()))
		}
	}
	if p.Link != "" {
		box.Add(look.Row(0, u.linkButton(p.Link)))
	}
	box.Hidden = len(box.Objects) == 0
	return box
}

// linkButton opens one of a preset's links.
func (u *ui) linkButton(link string) *look.Button {
	return look.NewButton(link, nil, func() { u.openLink(link) })
}

func (u *ui) openLink(link string) {
	u.background(func() error { return u.local.OpenBrowser(link) }, func(err error) { u.report(say("failed.link"), err) })
}

// mend calls done with a profile as an offer changes it. The saved profile of that name gets the
// change too, unless it no longer has the values that the offer was about.
func (u *ui) mend(profile settings.Profile, change settings.Change, done func(settings.Profile)) {
	before := profile.Request
	u.save(func(s *settings.Settings) (err error) {
		if profile.Request, err = change.Apply(before); err != nil {
			return err
		}
		stored, isStored := s.Profile(profile.Name)
		edited := settings.Between(before, stored.Request)
		for name := range change {
			// A class's reservation may open again next week, and the next login node may leave salloc alone.
			if _, differs := edited[name]; differs || !isStored || name == "reservation" || name == "submit" {
				return nil
			}
		}
		if stored.Request, err = change.Apply(stored.Request); err != nil {
			return err
		}
		return s.PutProfile(stored)
	}, func(err error) {
		if u.report(say("failed.change"), err); err == nil {
			done(profile)
		}
	})
}
