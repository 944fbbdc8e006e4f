package gui

import (
	"context"
	"strings"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// attach takes over a Jupyter that was started by hand, from its pasted URL or output.
type attach struct {
	u       *ui
	page    *page
	cluster settings.Cluster
	pasted  *look.Entry
	status  slot
	button  *look.Button
}

func newAttach(u *ui, cluster settings.Cluster) *attach {
	a := &attach{u: u, cluster: cluster, pasted: look.NewLines(say("attach.example"), 7), status: newSlot()}
	ctx, cancel := context.WithCancel(u.ctx)
	a.button = look.NewButton(say("attach.label"), nil, func() { a.send(ctx) }).Primary()
	body := look.Card(look.Column(12, look.Body(say("attach.explain")),
		look.NewField(say("attach.field"), a.pasted, say("attach.help")).Container))
	a.page = u.window.frame(&page{focus: a.pasted, leave: cancel}, sayOf("attach.title", cluster.Name), scrolled(body),
		a.status.Container, look.Row(0, look.Grow(), a.button))
	return a
}

func (a *attach) send(ctx context.Context) {
	pasted := a.pasted.Text
	if strings.TrimSpace(pasted) == "" {
		a.status.fail(&session.Problem{Message: say("attach.empty")})
		return
	}
	a.button.Disable()
	a.status.note(say("attach.running"))
	var opened session.Opened
	a.u.background(func() (err error) {
		opened, err = a.u.service.Attach(ctx, a.u.caller(), a.cluster, pasted)
		return err
	}, func(err error) {
		a.button.Enable()
		if a.status.fail(err); err == nil {
			a.u.window.leave(a.page)
			a.u.actions.browse(opened.BrowserURL)
		}
	})
}
