package work

import (
	"slices"
	"strconv"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/wsl"
)

// usualPorts are the programs that are offered by name.
var usualPorts = []struct {
	name   string
	number int
}{{"TensorBoard", 6006}, {"Dask", 8787}}

// portList is the part of Details that has a job's other ports, and adds one.
type portList struct {
	win    *frame.Window
	broker frame.Broker
	id     session.ID
	box    *fyne.Container
	adding *fyne.Container
	list   frame.Slot
	rows   map[int]*portRow
}

// A portRow's buttons last as long as its forward does, so that they keep the keyboard's focus.
type portRow struct {
	box           *fyne.Container
	f             session.Forward
	title, status *ui.Text
}

func newPortList(win *frame.Window, broker frame.Broker) *portList {
	p := &portList{win: win, broker: broker, list: frame.NewSlot()}
	usual := ui.Row(8)
	for _, program := range usualPorts {
		usual.Add(ui.NewButton(portName(program.number), nil, func() { p.forward(program.number) }))
	}
	entry := ui.NewEntry("8501")
	var field *ui.Field
	typed := func() {
		number, err := session.ParsePort(entry.Text)
		if field.Note(i18n.When(err != nil, msg.Text("ports.bad")), ui.Bad); err == nil {
			entry.SetText("")
			p.forward(number)
		}
	}
	entry.OnSubmitted = func(string) { typed() }
	field = ui.NewField(msg.Text("ports.another"), ui.Row(8, ui.Grow(entry), ui.NewButton(msg.Text("ports.add"), nil, typed).Primary()), "")
	p.adding = ui.Card(ui.Column(10, ui.Strong(msg.Text("ports.title")), ui.Body(msg.Text("ports.explain")), usual, field.Container))
	p.box = ui.Column(10, p.adding, p.list.Container, ui.Small(session.WhoCanConnect(wsl.Inside())))
	return p
}

func (p *portList) show(s session.Session) {
	p.id = s.ID
	ui.SetVisible(p.adding, s.State == session.Ready || s.State == session.Running)
	rows := map[int]*portRow{}
	var boxes []fyne.CanvasObject
	for _, f := range s.Forwards {
		row := p.rows[f.Port]
		if row == nil {
			row = p.newRow()
		}
		row.f = f
		row.title.Set(i18n.Join(msg.Dot, portName(f.Port), f.Address))
		row.status.Set(f.Status)
		rows[f.Port], boxes = row, append(boxes, row.box)
	}
	if p.rows = rows; !slices.Equal(boxes, p.list.Objects) {
		p.list.Set(boxes...)
	}
}

func (p *portList) newRow() *portRow {
	row := &portRow{title: ui.Strong("").Truncated(), status: ui.Small("")}
	copyAddress := p.win.CopyButton(msg.Text("ports.copy"), nil, func() string { return row.f.URL })
	row.box = ui.Card(ui.Row(8, ui.Grow(ui.Column(2, row.title, row.status)),
		ui.NewButton(msg.Text("ports.open"), nil, func() {
			p.win.Browse(row.f.URL, "ports.failed", &session.Problem{Message: msg.Text("ports.no-browser"), Hint: msg.WithValue("ports.browse", row.f.URL)})
		}), copyAddress,
		ui.NewButton(msg.Text("ports.close"), nil, func() {
			id, number := p.id, row.f.Port
			p.win.Try("ports.close-failed", func() error { return p.broker.StopForward(p.win.Ctx, id, number) })
		})))
	return row
}

func portName(number int) string {
	for _, usual := range usualPorts {
		if usual.number == number {
			return usual.name + " (" + strconv.Itoa(number) + ")"
		}
	}
	return msg.WithValue("ports.numbered", strconv.Itoa(number))
}

// forward shows nothing on success: the list has the row from the broker's next snapshot on.
func (p *portList) forward(number int) {
	id := p.id
	p.win.Try("ports.failed", func() error {
		return frame.ErrorOf(p.broker.Forward(p.win.Ctx, p.broker.Caller(), id, number))
	})
}
