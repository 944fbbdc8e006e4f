package editor

import (
	"cmp"
	"errors"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook/secrets"
)

// read marks every field that is wrong, and puts the keyboard in the first.
func (e *editor) read() (settings.Profile, bool) {
	profile := settings.Profile{Name: e.name.Value(), Cluster: cmp.Or(e.cluster.Selected, e.old.Cluster), Request: e.old.Request}
	var wrong []fyne.Focusable
	e.body.Change(func() {
		if err := e.checkName(profile.Name); err != nil {
			e.name.Field.Note(msg.Sentence(err.Error()), ui.Bad)
			wrong = append(wrong, e.name.Entry)
		}
		for _, f := range e.fields {
			err := cmp.Or(f.Read(&profile.Request), e.checkRival(f))
			if f.ShowNote(err); err != nil {
				wrong = append(wrong, f.Control)
			}
		}
	})
	if wrong != nil {
		e.Win.Focus(wrong[0])
	}
	return profile, wrong == nil
}

func (e *editor) checkName(name string) error {
	if _, taken := e.State.Settings.Profile(name); taken && (e.listed == nil || !strings.EqualFold(name, e.listed.Name)) {
		return errors.New(msg.Text("editor.name.taken"))
	}
	return settings.CheckName(name)
}

// checkRival fails if a field is set together with the one that it excludes.
func (e *editor) checkRival(f *field) error {
	if rival := e.field(f.Spec.Excludes); rival != nil && f.Text() != "" && rival.Text() != "" {
		return errors.New(msg.WithValue("editor.rival", rival.Label))
	}
	return nil
}

func (e *editor) send() { e.saveThen(func() {}) }

func (e *editor) saveThen(saved func()) {
	if profile, valid := e.read(); valid && !e.save.Disabled() {
		e.store(e.listed, profile, saved)
	}
}

// A clash is a profile that something else has changed meanwhile, in fields that the form has changed too.
type clash struct {
	theirs settings.Profile
	fields []string
}

func (*clash) Error() string { return msg.Text("editor.clash.title") }

// store saves a profile that was made from base, or a new one if that is nil, with all that has been changed in base since.
func (e *editor) store(base *settings.Profile, ours settings.Profile, saved func()) {
	e.save.Disable()
	e.State.Save(func(s *settings.Settings) error {
		profile := ours
		if base == nil {
			profile.Request.Additions, profile.Imported = "", nil
			return s.AddProfile(profile)
		}
		if theirs, found := s.Profile(base.Name); found {
			var fields []string
			if profile, fields = settings.Merge(*base, ours, theirs); fields != nil {
				return &clash{theirs, fields}
			}
		}
		return s.ReplaceProfile(base.Name, profile)
	}, func(err error) {
		e.save.Enable()
		if c, clashed := errors.AsType[*clash](err); clashed {
			e.askWhich(*base, ours, c, saved)
		} else if e.failure.Fail(err); err == nil {
			e.State.Choose(ours.Name)
			e.page.LeaveUnasked()
			saved()
		}
	})
}

func (e *editor) askWhich(base, ours settings.Profile, c *clash, saved func()) {
	body := ui.Column(8, ui.Body(msg.Text("editor.clash.explain")))
	for _, name := range c.fields {
		label, value := msg.Text("editor.cluster"), func(p settings.Profile) string { return p.Cluster }
		if f := e.field(name); f != nil {
			label, value = f.Label, func(p settings.Profile) string { return f.Spell(f.Spec.Get(p.Request)) }
		}
		shown := func(p settings.Profile) string {
			return cmp.Or(i18n.Clip(msg.Printable(secrets.Mask(value(p))), 200), msg.Text("editor.clash.empty"))
		}
		body.Add(ui.Column(2, ui.Strong(label), ui.Body(msg.WithValue("editor.clash.ours", shown(ours))), ui.Body(msg.WithValue("editor.clash.theirs", shown(c.theirs)))))
	}
	prefer := func(label string, winner, loser settings.Profile) *ui.Button {
		return ui.NewButton(label, nil, func() {
			merged, _ := settings.Merge(base, winner, loser)
			merged.Name = ours.Name
			e.store(&c.theirs, merged, saved)
		})
	}
	e.Win.Ask(c.Error(), body, msg.Text("cancel"),
		prefer(msg.Text("editor.clash.keep-theirs"), c.theirs, ours), prefer(msg.Text("editor.clash.keep-ours"), ours, c.theirs).Primary())
}

func (e *editor) askToDelete() {
	e.Win.Confirm(msg.WithValue("editor.delete-title", e.old.Name), ui.Body(msg.Text("editor.delete-explain")), "editor.delete-confirm", func() {
		forms.SaveAndLeave(e.State, e.page, e.save, e.failure, func(s *settings.Settings) (string, error) {
			s.RemoveProfile(e.old.Name)
			return "", nil
		})
	})
}
