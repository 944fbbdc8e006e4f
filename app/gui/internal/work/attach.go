package work

import (
	"strings"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// attach takes over a Jupyter that was started by hand, from its pasted URL or output.
type attach struct {
	win     *frame.Window
	broker  frame.Broker
	page    *frame.Page
	cluster settings.Cluster
	pasted  *ui.Entry
	status  frame.Slot
	button  *ui.Button
	browse  func(url string)
}

func showAttach(win *frame.Window, broker frame.Broker, cluster settings.Cluster, browse func(url string)) {
	a := &attach{win: win, broker: broker, cluster: cluster, browse: browse, pasted: ui.NewLines(msg.Text("attach.example"), 7), status: frame.NewSlot()}
	a.page = win.NewPage(msg.WithValue("attach.title", cluster.Name))
	a.button = ui.NewButton(msg.Text("attach.label"), nil, a.send).Primary()
	body := ui.Card(ui.Column(12, ui.Body(msg.Text("attach.explain")),
		ui.NewField(msg.Text("attach.field"), a.pasted, msg.Text("attach.help")).Container))
	a.page.Open(a.pasted, ui.Scrolled(body), a.status.Container, ui.Row(0, ui.Grow(), a.button))
}

func (a *attach) send() {
	pasted := a.pasted.Text
	if strings.TrimSpace(pasted) == "" {
		a.status.Fail(&session.Problem{Message: msg.Text("attach.empty")})
		return
	}
	a.button.Disable()
	a.status.Note(msg.Text("attach.running"))
	frame.Call(a.win, func() (session.Opened, error) {
		return a.broker.Attach(a.page.Ctx, a.broker.Caller(), a.cluster, pasted)
	}, func(opened session.Opened, err error) {
		a.button.Enable()
		if a.status.Fail(err); err == nil {
			a.page.Leave()
			a.browse(opened.BrowserURL)
		}
	})
}
