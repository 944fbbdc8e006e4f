package preferences

import (
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/tunnel"
)

// secrets lists what is remembered in the keyring, by name only.
type secrets struct {
	win    *frame.Window
	broker frame.Broker
	list   frame.Slot
}

func showSecrets(win *frame.Window, broker frame.Broker) {
	s := &secrets{win: win, broker: broker, list: frame.NewSlot()}
	s.list.Note(msg.Text("secrets.reading"))
	s.load()
	win.NewPage(msg.Text("secrets.title")).Open(nil, ui.Scrolled(s.list.Container), ui.Small(msg.Text("secrets.explain")))
}

func (s *secrets) load() {
	frame.Call(s.win, func() ([]tunnel.SecretName, error) {
		return s.broker.Secrets(s.win.Ctx)
	}, func(names []tunnel.SecretName, err error) {
		switch {
		case err != nil:
			s.list.Fail(err)
		case len(names) == 0:
			s.list.Note(msg.Text("secrets.empty"))
		default:
			s.list.Set(ui.Each(names, s.card)...)
		}
	})
}

func (s *secrets) card(name tunnel.SecretName) fyne.CanvasObject {
	kind, owner, _ := strings.Cut(string(name), ":")
	label := msg.IfElse(kind == "passphrase", msg.Text("secrets.passphrase"), msg.Text("secrets.password"))
	forget := ui.NewButton(msg.Text("secrets.forget"), nil, func() {
		s.win.Background(func() error { return s.broker.ForgetSecret(s.win.Ctx, name) }, func(err error) {
			s.win.Report(msg.Text("failed.forget"), err)
			s.load()
		})
	})
	return ui.Card(ui.Row(8, ui.Grow(ui.Column(2, ui.Strong(owner), ui.Small(label))), forget))
}
