package gui

import (
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/tunnel"
)

// secrets lists what is remembered in the keyring, by name only.
type secrets struct {
	u    *ui
	page *page
	list slot
}

func newSecrets(u *ui) *secrets {
	s := &secrets{u: u, list: newSlot()}
	s.page = u.window.frame(&page{}, say("secrets.title"), scrolled(s.list.Container), look.Small(say("secrets.explain")))
	s.list.note(say("secrets.reading"))
	s.load()
	return s
}

func (s *secrets) load() {
	var names []tunnel.SecretName
	s.u.background(func() (err error) {
		names, err = s.u.service.Secrets(s.u.ctx)
		return err
	}, func(err error) {
		switch {
		case err != nil:
			s.list.fail(err)
		case len(names) == 0:
			s.list.note(say("secrets.empty"))
		default:
			cards := make([]fyne.CanvasObject, len(names))
			for i, name := range names {
				cards[i] = s.card(name)
			}
			s.list.set(cards...)
		}
	})
}

func (s *secrets) card(name tunnel.SecretName) fyne.CanvasObject {
	kind, owner, _ := strings.Cut(string(name), ":")
	label := say("secrets.password")
	if kind == "passphrase" {
		label = say("secrets.passphrase")
	}
	forget := look.NewButton(say("secrets.forget"), nil, func() {
		s.u.background(func() error { return s.u.service.ForgetSecret(s.u.ctx, name) }, func(err error) {
			s.u.report(say("failed.forget"), err)
			s.load()
		})
	})
	return look.Card(look.Row(8, look.Grow(look.Column(2, look.Strong(owner), look.Small(label))), forget))
}
