package gui

import (
	"slices"
	"strconv"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
)

// usualPorts are the programs that are offered by name.
var usualPorts = []struct {
	name   string
	number int
}{{"TensorBoard", 6006}, {"Dask", 8787}}

// portList is a card's other ports, and the button that adds one.
type portList struct {
	u      *ui
	id     session.ID
	box    *fyne.Container
	button *look.Button
	list   slot
	rows   map[int]*portRow
}

// A portRow's buttons last as long as its forward does, so that they keep the keyboard's focus.
type portRow struct {
	box           *fyne.Container
	f             session.Forward
	title, status *look.Text
}

func newPortList(u *ui) *portList {
	p := &portList{u: u, list: newSlot()}
	p.box = look.Panel(look.Well, look.Column(8, p.list.Container, look.Small(say("ports.shared"))))
	p.button = look.NewButton(say("ports.label"), nil, p.ask)
	return p
}

func (p *portList) show(s session.Session) {
	p.id = s.ID
	look.Reveal(p.button, s.State == session.Ready || s.State == session.Running)
	look.Reveal(p.box, len(s.Forwards) > 0)
	rows := map[int]*portRow{}
	var boxes []fyne.CanvasObject
	for _, f := range s.Forwards {
		row := p.rows[f.Port]
		if row == nil {
			row = p.newRow()
		}
		row.show(f)
		rows[f.Port], boxes = row, append(boxes, row.box)
	}
	if p.rows = rows; !slices.Equal(boxes, p.list.Objects) {
		p.list.set(boxes...)
	}
}

func (p *portList) newRow() *portRow {
	u, row := p.u, &portRow{title: look.Strong("").Clipped(), status: look.Small("")}
	copyAddress := u.copyButton(say("ports.copy"), nil, func() string { return row.f.URL })
	row.box = look.Row(8, look.Grow(look.Column(2, row.title, row.status)),
		look.NewButton(say("ports.open"), nil, func() { p.open(row.f.URL) }), copyAddress,
		look.NewButton(say("ports.close"), nil, func() { p.close(row.f.Port) }))
	return row
}

func (r *portRow) show(f session.Forward) {
	r.f = f
	r.title.Set(join(dot, portName(f.Port), f.Address))
	r.status.Set(quoteCommands(f.Status))
}

func portName(number int) string {
	for _, usual := range usualPorts {
		if usual.number == number {
			return usual.name + " (" + strconv.Itoa(number) + ")"
		}
	}
	return sayOf("ports.numbered", strconv.Itoa(number))
}

func (p *portList) ask() {
	dialogs, dialog := &p.u.window.dialogs, &look.Dialog{Title: say("ports.title")}
	choose := func(number int) {
		dialogs.Close(dialog)
		p.forward(number)
	}
	usual := look.Row(8)
	for _, program := range usualPorts {
		usual.Add(look.NewButton(portName(program.number), nil, func() { choose(program.number) }))
	}
	entry := look.NewEntry("8501")
	field := look.NewField(say("ports.another"), entry, "")
	typed := func() {
		if number, err := session.ParsePort(entry.Text); err != nil {
			field.Note(say("ports.bad"), look.Bad)
		} else {
			choose(number)
		}
	}
	entry.OnSubmitted = func(string) { typed() }
	dialog.Body, dialog.Focus = look.Column(12, look.Body(say("ports.explain")), usual, field.Container, warningPanel(look.Body(say("ports.shared")))), entry
	dialog.Buttons = []fyne.CanvasObject{
		look.NewButton(say("cancel"), nil, func() { dialogs.Close(dialog) }),
		look.NewButton(say("ports.add"), nil, typed).Primary(),
	}
	dialogs.Show(dialog)
}

// forward leaves the news to the card, which has the row from the broker's next snapshot on.
func (p *portList) forward(number int) {
	u, id := p.u, p.id
	u.background(func() error {
		_, err := u.service.Forward(u.ctx, u.caller(), id, number)
		return err
	}, func(err error) { u.report(say("ports.failed"), err) })
}

func (p *portList) open(url string) {
	u := p.u
	u.background(func() error { return u.local.OpenBrowser(url) }, func(err error) {
		if err != nil {
			u.report(say("ports.failed"), &session.Problem{Message: say("ports.no-browser"), Hint: sayOf("ports.browse", url), Detail: problemOf(err).Detail})
		}
	})
}

func (p *portList) close(number int) {
	u, id := p.u, p.id
	u.background(func() error { return u.service.StopForward(u.ctx, id, number) }, func(err error) { u.report(say("ports.close-failed"), err) })
}
