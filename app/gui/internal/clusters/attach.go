package clusters

import (
	"strings"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// showAttach takes over a Jupyter that was started by hand, from its pasted URL or output.
func showAttach(fr frame.Frame, cluster settings.Cluster, browse func(url string)) {
	page, entry, outcome := fr.Win.NewPage(msg.WithValue("attach.title", cluster.Name)), ui.NewLines(msg.Text("attach.example"), 7), frame.NewSlot()
	button := ui.NewButton(msg.Text("attach.label"), nil, nil).Primary()
	button.OnTapped = func() {
		pasted := entry.Text
		if strings.TrimSpace(pasted) == "" {
			outcome.Fail(&session.Problem{Message: msg.Text("attach.empty")})
			return
		}
		button.Disable()
		outcome.Note(msg.Text("attach.running"))
		saved, fixes := forms.AsSaved(fr.State, cluster), forms.FixesFor(fr, cluster, button.OnTapped)
		frame.Call(fr.Win, func() (session.Opened, error) {
			return fr.Broker.Attach(page.Ctx, prompt.Caller(fr, fixes.User), saved, pasted)
		}, func(opened session.Opened, err error) {
			button.Enable()
			if fixes.Fail(outcome, err); err == nil {
				page.Leave()
				browse(opened.BrowserURL)
			}
		})
	}
	body := ui.Card(ui.Column(12, ui.Body(msg.Text("attach.explain")),
		ui.NewField(msg.Text("attach.field"), entry, msg.Text("attach.help")).Container))
	page.Open(entry, ui.Scrolled(body), outcome.Container, ui.Row(0, ui.Grow(), button))
}
