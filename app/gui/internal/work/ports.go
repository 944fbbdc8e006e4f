package work

import (
	"cmp"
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

// portsOnRow is how many of a job's programs have a line on its row.
const portsOnRow = 3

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

// A portRow's buttons last as long as its port is listed, so that they keep the keyboard's focus.
type portRow struct {
	box, line     *fyne.Container
	port          session.JobPort
	title, status *ui.Text
	copy, close   *ui.Button
}

func newPortList(win *frame.Window, broker frame.Broker) *portList {
	p := &portList{win: win, broker: broker, list: frame.NewSlot()}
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
	p.adding = ui.Card(ui.Column(10, ui.Strong(msg.Text("ports.title")), ui.Body(msg.Text("ports.explain")), field.Container))
	p.box = ui.Column(10, p.list.Container, p.adding, ui.Small(session.WhoCanConnect(wsl.Inside())))
	return p
}

func (p *portList) show(s session.Session) {
	p.id = s.ID
	ui.SetVisible(p.adding, s.State == session.Ready || s.State == session.Running)
	rows := map[int]*portRow{}
	var boxes []fyne.CanvasObject
	for _, port := range s.AllPorts() {
		row := p.rows[port.Number]
		if row == nil {
			row = p.newRow()
		}
		row.show(port)
		rows[port.Number], boxes = row, append(boxes, row.box)
	}
	if p.rows = rows; !slices.Equal(boxes, p.list.Objects) {
		p.list.Set(boxes...)
	}
}

func (p *portList) newRow() *portRow {
	row := &portRow{title: ui.Strong("").Truncated(), status: ui.Small("")}
	row.copy = p.win.CopyButton(msg.Text("ports.copy"), nil, func() string { return row.port.URL })
	row.close = ui.NewButton(msg.Text("ports.close"), nil, func() {
		id, number := p.id, row.port.Number
		p.win.Try("ports.close-failed", func() error { return p.broker.StopForward(p.win.Ctx, id, number) })
	})
	// Open is last, so that it stays in its place when the others appear.
	row.line = ui.Row(8, ui.Grow(ui.Column(2, row.title, row.status)), row.copy, row.close,
		ui.NewButton(msg.Text("ports.open"), nil, func() { openPort(p.win, p.broker, p.id, row.port) }))
	row.box = ui.Card(row.line)
	return row
}

func (row *portRow) show(port session.JobPort) {
	row.port = port
	number := strconv.Itoa(port.Number)
	row.title.Set(i18n.Join(msg.Dot, cmp.Or(port.Name, msg.WithValue("ports.numbered", number)), port.Address))
	row.status.Set(cmp.Or(port.Status, msg.WithValue("ports.found", number)))
	ui.SetVisible(row.copy, port.URL != "")
	ui.SetVisible(row.close, port.URL != "")
	ui.Arrange(row.line)
}

// forward shows nothing on success: the list has the row from the broker's next snapshot on.
func (p *portList) forward(number int) {
	id := p.id
	p.win.Try("ports.failed", func() error {
		return frame.ErrorOf(p.broker.Forward(p.win.Ctx, p.broker.Caller(), id, number))
	})
}

// openPort shows a port in the browser, and first forwards it if need be.
func openPort(win *frame.Window, broker frame.Broker, id session.ID, port session.JobPort) {
	url := port.URL
	win.Background(func() error {
		if url != "" {
			return nil
		}
		f, err := broker.Forward(win.Ctx, broker.Caller(), id, port.Number)
		url = f.URL
		return err
	}, func(err error) {
		if win.Report(msg.Text("ports.failed"), err); err == nil {
			win.Browse(url, "ports.failed", &session.Problem{Message: msg.Text("ports.no-browser"), Hint: msg.WithValue("ports.browse", url)})
		}
	})
}

// portNotes are the lines of a row that offer its job's programs. The last of too many leads to the rest.
func (l *looks) portNotes(s session.Session) (notes []note) {
	for i, port := range s.AllPorts()[:min(len(s.Ports), portsOnRow)] {
		n := note{
			text:   msg.With("ports.running", i18n.Args{"Name": port.Name, "Port": strconv.Itoa(port.Number)}),
			answer: action{msg.Text("ports.open"), func() { openPort(l.Win, l.Broker, s.ID, port) }},
		}
		if i == portsOnRow-1 && len(s.Ports) > portsOnRow {
			n.other = l.details(s, portsTab, "ports.all")
		}
		notes = append(notes, n)
	}
	return notes
}
