package clusters

import (
	"strings"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// showAttach takes over a Jupyter that was started by hand, from its pasted URL or output.
func showAttach(win *frame.Window, broker frame.Broker, cluster settings.Cluster, browse func(url string)) {
	page, entry, outcome := win.NewPage(msg.WithValue("attach.title", cluster.Name)), ui.NewLines(msg.Text("attach.example"), 7), frame.NewSlot()
	button := ui.NewButton(msg.Text("attach.label"), nil, nil).Primary()
	button.OnTapped = func() {
		pasted := entry.Text
		if strings.TrimSpace(pasted) == "" {
			outcome.Fail(&session.Problem{Message: msg.Text("attach.empty")})
			return
		}
		button.Disable()
		outcome.Note(msg.Text("attach.running"))
		frame.Call(win, func() (session.Opened, error) {
			return broker.Attach(page.Ctx, broker.Caller(), cluster, pasted)
		}, func(opened session.Opened, err error) {
			button.Enable()
			if outcome.Fail(err); err == nil {
				page.Leave()
				browse(opened.BrowserURL)
			}
		})
	}
	body := ui.Card(ui.Column(12, ui.Body(msg.Text("attach.explain")),
		ui.NewField(msg.Text("attach.field"), entry, msg.Text("attach.help")).Container))
	page.Open(entry, ui.Scrolled(body), outcome.Container, ui.Row(0, ui.Grow(), button))
}
