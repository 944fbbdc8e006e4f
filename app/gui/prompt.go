package gui

import (
	"context"
	"errors"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/tunnel"
)

// serverLines is far more than any real banner has.
const serverLines = 200

var errDismissed = errors.New("the prompt was dismissed")

// prompter puts a sign-in's questions to the user as dialogs.
type prompter struct{ u *ui }

func (p prompter) Ask(ctx context.Context, question tunnel.Prompt) (tunnel.Answer, error) {
	d := &promptDialog{question: question, dialogs: &p.u.window.dialogs, replies: make(chan *tunnel.Answer, 1)}
	p.u.post(func() {
		d.build()
		p.u.window.raise()
		d.dialogs.Show(&d.Dialog)
	})
	defer p.u.post(func() { d.dialogs.Close(&d.Dialog) })
	select {
	case answer := <-d.replies:
		if answer == nil {
			return tunnel.Answer{}, errDismissed
		}
		return *answer, nil
	case <-ctx.Done():
		return tunnel.Answer{}, ctx.Err()
	case <-p.u.ctx.Done():
		return tunnel.Answer{}, p.u.ctx.Err()
	}
}

// promptDialog is one question of a sign-in. A nil reply is Cancel.
type promptDialog struct {
	look.Dialog
	question tunnel.Prompt
	dialogs  *look.Dialogs
	replies  chan *tunnel.Answer
}

func (d *promptDialog) reply(answer *tunnel.Answer) {
	d.dialogs.Close(&d.Dialog)
	select {
	case d.replies <- answer:
	default:
	}
}

func (d *promptDialog) build() {
	q := d.question
	d.OnEscape = func() { d.reply(nil) }
	d.Buttons = []fyne.CanvasObject{look.NewButton(say("cancel"), nil, d.OnEscape)}
	body := look.Column(10, look.Body(sayOf("prompt.asker", q.Hop)).In(look.Quiet),
		quoted(q.Banner, serverLines), quoted(q.Instruction, serverLines))
	d.Body = body
	if q.Rejected {
		body.Add(warningPanel(look.Body(say("prompt.rejected"))))
	}
	text := strings.TrimSpace(printable(tail(q.Text, serverLines, 16<<10)))
	switch q.Kind {
	case tunnel.AskHostKey:
		d.Title = say("prompt.host-key.title")
		body.Add(d.hostKey())
	case tunnel.AskPassword:
		d.Title = say("prompt.password.title")
		body.Add(d.secret(passwordLabel(q.Hop, text), "prompt.password.remember"))
	case tunnel.AskPassphrase:
		d.Title = say("prompt.passphrase.title")
		body.Add(d.secret(sayOf("prompt.passphrase.label", q.KeyFile), "prompt.passphrase.remember"))
	default:
		d.Title = say("prompt.challenge.title")
		body.Add(d.challenge(text))
	}
}

// hostKey leaves the keyboard on neither button, so that a held Enter key decides nothing.
func (d *promptDialog) hostKey() fyne.CanvasObject {
	trust := look.NewButton(say("prompt.host-key.trust"), nil, func() { d.reply(&tunnel.Answer{Accept: true}) })
	d.Buttons = append(d.Buttons, trust.Primary())
	return look.Column(10, look.Body(say("prompt.host-key.explain")),
		look.NewField(sayOf("prompt.host-key.fingerprint", d.question.KeyType), quoted(d.question.Fingerprint, 2), "").Container)
}

// passwordLabel keeps the server's own question, unless that is one of the usual English ones.
func passwordLabel(hop, question string) string {
	switch {
	case question == "" || strings.EqualFold(question, "password:"):
		return say("prompt.password.label")
	case question == hop+"'s password:":
		return sayOf("prompt.password.of", hop)
	}
	return question
}

func (d *promptDialog) secret(label string, rememberLabel i18n.ID) fyne.CanvasObject {
	remember := look.NewCheck(say(rememberLabel))
	entry, submit := d.input(false, func(text string) tunnel.Answer {
		return tunnel.Answer{Text: text, Remember: remember.Checked}
	})
	remember.OnEnter = submit
	field := look.NewField(label, entry, "").Container
	if !d.question.CanRemember {
		return look.Column(8, field, look.Small(say("prompt.no-keyring")))
	}
	return look.Column(6, field, look.Row(0, remember))
}

func (d *promptDialog) challenge(text string) fyne.CanvasObject {
	choices := d.question.Choices
	entry, _ := d.input(len(choices) == 0, func(text string) tunnel.Answer { return tunnel.Answer{Text: text} })
	if len(choices) == 0 {
		return look.Column(6, look.Strong(text), entry)
	}
	menu := look.Column(8, quoted(text, serverLines))
	for _, choice := range choices {
		menu.Add(look.NewButton(i18n.Clip(printable(choice.Label), 56), nil, func() { d.reply(&tunnel.Answer{Text: choice.Reply}) }))
	}
	menu.Add(look.NewField(say("prompt.challenge.passcode"), entry, "").Container)
	return menu
}

// input adds the button that sends what is typed. An empty password would use up one of the server's few tries.
func (d *promptDialog) input(mayBeEmpty bool, answer func(string) tunnel.Answer) (*look.Entry, func()) {
	entry := look.NewEntry("")
	entry.Password = !d.question.Echo
	submit := func() {
		if entry.Text != "" || mayBeEmpty {
			d.reply(new(answer(entry.Text)))
		}
	}
	entry.OnSubmitted = func(string) { submit() }
	d.Focus = entry
	d.Buttons = append(d.Buttons, look.NewButton(say("prompt.continue"), nil, submit).Primary())
	return entry, submit
}
