package gui

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (u *ui) askForProxy(cluster settings.Cluster) {
	body := look.Column(10, look.Body(say("proxy.explain")), warningPanel(look.Body(say("proxy.shared"))))
	u.ask(sayOf("proxy.title", cluster.Name), body, say("cancel"), look.NewButton(say("proxy.start"), nil, func() { u.startProxy(cluster) }).Primary())
}

// startProxy is also how one that is on signs in again.
func (u *ui) startProxy(cluster settings.Cluster) {
	u.background(func() error {
		_, err := u.service.Proxy(u.ctx, u.caller(), cluster, 0)
		return err
	}, func(err error) { u.report(say("proxy.failed"), err) })
}

// proxyPanels has one for each proxy that is on.
func (u *ui) proxyPanels() (panels []fyne.CanvasObject) {
	for _, p := range u.snapshot.Proxies {
		copyAddress := u.copyButton(say("ports.copy"), nil, func() string { return p.Address })
		buttons := []fyne.CanvasObject{copyAddress, look.NewButton(say("proxy.stop"), nil, func() {
			u.background(func() error { return u.service.StopProxy(u.ctx, p.Cluster) }, func(err error) { u.report(say("ports.close-failed"), err) })
		})}
		if cluster, found := u.config.Cluster(p.Cluster); found && p.State == session.NeedsSignIn {
			buttons = append(buttons, look.NewButton(say("card.sign-in"), nil, func() { u.startProxy(cluster) }).Primary())
		}
		panels = append(panels, warningPanel(look.Column(3, look.Strong(sayOf("proxy.on", p.Cluster)),
			look.Body(join(dot, "SOCKS5", p.Address, p.State.Label())), look.Small(say("proxy.shared"))), buttons...))
	}
	return panels
}

// proxiedClusters names those whose proxy is on.
func (u *ui) proxiedClusters() string {
	var names []string
	for _, p := range u.snapshot.Proxies {
		names = append(names, p.Cluster)
	}
	return join(", ", names...)
}
