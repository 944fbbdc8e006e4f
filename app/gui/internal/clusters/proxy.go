package clusters

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (c *clusterList) askForProxy(cluster settings.Cluster) {
	body := ui.Column(10, ui.Body(msg.Text("proxy.explain")), ui.WarningPanel(ui.Body(msg.Text("proxy.shared"))))
	c.Win.Ask(msg.WithValue("proxy.title", cluster.Name), body, msg.Text("cancel"), ui.NewButton(msg.Text("proxy.start"), nil, func() { c.startProxy(cluster) }).Primary())
}

// startProxy is also how one that is on signs in again.
func (c *clusterList) startProxy(cluster settings.Cluster) {
	c.Win.Try("proxy.failed", func() error {
		_, err := c.Broker.Proxy(c.Win.Ctx, c.Broker.Caller(), cluster, 0)
		return err
	})
}

// proxyPanels has one for each proxy that is on.
func (c *clusterList) proxyPanels() (panels []fyne.CanvasObject) {
	for _, p := range c.State.Snapshot.Proxies {
		copyAddress := c.Win.CopyButton(msg.Text("ports.copy"), nil, func() string { return p.Address })
		buttons := []fyne.CanvasObject{copyAddress, ui.NewButton(msg.Text("proxy.stop"), nil, func() {
			c.Win.Try("ports.close-failed", func() error { return c.Broker.StopProxy(c.Win.Ctx, p.Cluster) })
		})}
		if cluster, found := c.State.Settings.Cluster(p.Cluster); found && p.State == session.NeedsSignIn {
			buttons = append(buttons, ui.NewButton(msg.Text("card.sign-in"), nil, func() { c.startProxy(cluster) }).Primary())
		}
		panels = append(panels, ui.WarningPanel(ui.Column(3, ui.Strong(msg.WithValue("proxy.on", p.Cluster)),
			ui.Body(msg.Join(msg.Dot, "SOCKS5", p.Address, p.State.Label())), ui.Small(msg.Text("proxy.shared"))), buttons...))
	}
	return panels
}
