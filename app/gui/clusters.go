package gui

import (
	"slices"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// clusters lists the saved clusters, to add, change, check and remove them.
type clusters struct {
	u       *ui
	page    *page
	list    slot
	failure slot
	shown   []settings.Cluster
	proxies []session.Proxy
}

func newClusters(u *ui) *clusters {
	c := &clusters{u: u, list: newSlot(), failure: newSlot()}
	add := look.NewButton(say("clusters.add"), theme.ContentAddIcon(), func() { c.edit(say("clusters.add"), settings.Cluster{}) })
	c.page = u.window.frame(&page{update: c.update}, say("clusters.title"), scrolled(c.list.Container),
		c.failure.Container, look.Row(8, look.Grow(), add.Primary()))
	return c
}

func (c *clusters) update() {
	all, proxies := c.u.config.Clusters, c.u.snapshot.Proxies
	if slices.Equal(all, c.shown) && slices.Equal(proxies, c.proxies) && len(c.list.Objects) > 0 {
		return
	}
	c.shown, c.proxies = all, proxies
	cards := c.u.proxyPanels()
	for _, cluster := range all {
		where := join(dot, cluster.Address().String(), sayIf("clusters.through", cluster.Jump), sayIf("clusters.expires", string(cluster.Expires)))
		buttons := look.Row(8,
			look.NewButton(say("edit"), nil, func() { c.edit(sayOf("clusters.edit", cluster.Name), cluster) }),
			look.NewButton(say("check.label"), nil, func() { c.u.window.push(newCheck(c.u, cluster).page) }),
			look.NewButton(say("environments.label"), nil, func() { c.u.window.push(newEnvironments(c.u, cluster).page) }),
			look.NewButton(say("space.label"), nil, func() { c.u.showSpace(cluster) }),
			look.NewButton(say("proxy.label"), nil, func() { c.u.askForProxy(cluster) }),
			look.Grow(), look.NewButton(say("clusters.remove"), nil, func() { c.askToRemove(cluster) }))
		cards = append(cards, look.Card(look.Column(9, look.Column(2, look.Strong(cluster.Name).Clipped(), look.Small(where)), buttons)))
	}
	if len(all) == 0 {
		cards = append(cards, notePanel(look.Body(say("clusters.empty"))))
	}
	c.list.set(cards...)
}

func (c *clusters) edit(title string, cluster settings.Cluster) {
	p := &page{}
	form := newClusterForm(c.u, cluster, func() { c.u.window.leave(p) })
	p.focus, p.leave = form.host.Entry, form.stop
	c.u.window.push(c.u.window.frame(p, title, scrolled(look.Card(form.box)), form.buttons()))
}

func (c *clusters) askToRemove(cluster settings.Cluster) {
	u := c.u
	remove := func() {
		keep := slices.DeleteFunc(slices.Clone(u.config.Clusters), func(other settings.Cluster) bool { return other.Name == cluster.Name })
		u.background(func() error { return u.service.ForgetCluster(u.ctx, u.caller(), cluster, keep) }, func(err error) {
			if c.failure.fail(err); err != nil {
				return
			}
			u.save(func(s *settings.Settings) error {
				s.RemoveCluster(cluster.Name)
				return nil
			}, c.failure.fail)
		})
	}
	u.ask(sayOf("clusters.remove-title", cluster.Name), look.Body(say("clusters.remove-explain")), say("cancel"),
		look.NewButton(say("clusters.remove"), nil, remove).Danger())
}
