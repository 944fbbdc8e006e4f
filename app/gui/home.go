package gui

import (
	"fmt"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/assets"
)

// home is the main screen: the launcher, notices, a card for each session, and the rarer tools.
type home struct {
	u        *ui
	page     *page
	launcher *launcher

	scroll  *container.Scroll
	notices slot
	finding slot
	list    *fyne.Container
	empty   fyne.CanvasObject
	hint    *look.Text
	cards   map[session.ID]*card
	// onCluster are the tools that act on the chosen profile's cluster.
	onCluster []*look.Button
	clusters  *look.Button

	// noticed is what the notices last showed, and read those that the user has put away.
	noticed string
	read    map[string]bool
	seeking bool
}

func newHome(u *ui) *home {
	h := &home{u: u, launcher: newLauncher(u), notices: newSlot(), finding: newSlot(), list: look.Column(10), read: map[string]bool{}}
	h.hint = look.Body("").In(look.Quiet).Middle()
	h.empty = look.Pad(40, 0, look.Centred(680, look.Column(10, look.Picture("nbferry.png", assets.Icon, 64),
		look.Title(say("home.empty")).Middle(), h.hint)))
	h.scroll = scrolled(look.Column(10, h.notices.Container, h.finding.Container, h.list, h.empty))

	tools := look.Row(0)
	for _, tool := range []struct {
		label i18n.ID
		icon  fyne.Resource
		use   func(settings.Cluster)
	}{
		{"jobs.label", theme.ListIcon(), func(c settings.Cluster) { u.window.push(newJobs(u, c).page) }},
		{"home.find", theme.SearchIcon(), h.find},
		{"attach.label", theme.ContentPasteIcon(), func(c settings.Cluster) { u.window.push(newAttach(u, c).page) }},
	} {
		button := look.NewButton(say(tool.label), tool.icon, func() {
			if cluster, found := h.launcher.cluster(); found {
				tool.use(cluster)
			}
		}).Flat()
		h.onCluster = append(h.onCluster, button)
		tools.Add(button)
	}
	h.clusters = look.NewButton(say("clusters.title"), theme.StorageIcon(), func() { u.window.push(newClusters(u).page) }).Flat()
	tools.Add(h.clusters)
	tools.Add(look.Grow())
	tools.Add(look.NewButton(say("preferences.title"), theme.SettingsIcon(), func() { u.window.push(preferencesPage(u)) }).Flat())
	tools.Add(look.NewButton(say("quit.label"), nil, u.quitAsked).Flat())

	h.page = &page{
		content: edges(look.Pad(10, pageMargin, look.Column(0, h.launcher.box)), h.scroll, look.Pad(6, pageMargin-6, tools)),
		update:  h.update,
	}
	return h
}

func (h *home) update() {
	h.launcher.update()
	h.page.focus = h.launcher.lead()
	h.hint.Set(either(h.launcher.batchOnly(), say("run.empty-hint"), say("home.empty-hint")))
	_, hasCluster := h.launcher.cluster()
	for _, button := range h.onCluster {
		button.Allow(hasCluster)
	}
	h.clusters.Allow(h.u.configErr == nil)
	h.updateNotices()
	h.updateCards()
}

func (h *home) updateCards() {
	cards := make(map[session.ID]*card, len(h.u.snapshot.Sessions))
	var boxes []fyne.CanvasObject
	var added bool
	for _, s := range liveFirst(h.u.snapshot.Sessions) {
		c := h.cards[s.ID]
		if c == nil {
			c, added = newCard(h.u), true
		}
		c.show(s)
		cards[s.ID], boxes = c, append(boxes, c.box)
	}
	h.cards = cards
	look.Reveal(h.empty, len(boxes) == 0 && h.u.configErr == nil)
	if !slices.Equal(boxes, h.list.Objects) {
		h.list.Objects = boxes
		h.scroll.Refresh()
	}
	if added {
		h.scroll.ScrollToTop()
	}
}

// liveFirst keeps old endings from pushing a running job out of sight. A fresh one stays where it is being read.
func liveFirst(sessions []session.Session) []session.Session {
	var current, past []session.Session
	for _, s := range sessions {
		if s.State == session.Ended && time.Since(s.EndedAt) > patience {
			past = append(past, s)
		} else {
			current = append(current, s)
		}
	}
	return append(current, past...)
}

func (h *home) updateNotices() {
	u := h.u
	notices := append(u.reminders(), u.snapshot.Notices...)
	noticed := fmt.Sprint(u.configErr, u.trayShown, notices, len(h.read))
	if noticed == h.noticed {
		return
	}
	h.noticed = noticed
	var panels []fyne.CanvasObject
	if u.configErr != nil {
		broken := session.Problem{Message: say("home.broken-settings"), Hint: say("home.broken-settings-hint"), Detail: u.configErr.Error()}
		panels = append(panels, problemPanel(broken, look.Row(0, u.settingsFolderButton())))
	}
	for _, notice := range notices {
		if !h.read[notice.Message] {
			panels = append(panels, warningPanel(problemText(notice), h.putAway(notice.Message)))
		}
	}
	if noTray := say("home.no-tray"); !u.trayShown && !h.read[noTray] {
		panels = append(panels, notePanel(look.Body(noTray), h.putAway(noTray)))
	}
	h.notices.set(panels...)
}

func (h *home) putAway(message string) *look.Button {
	return look.NewButton(say("home.got-it"), nil, func() {
		h.read[message] = true
		h.updateNotices()
	})
}

// find signs in, which brings up the sessions that were begun on another computer.
func (h *home) find(cluster settings.Cluster) {
	if h.seeking {
		return
	}
	u := h.u
	h.seeking = true
	h.finding.note(sayOf("home.finding", cluster.Name))
	h.scroll.ScrollToTop()
	u.background(func() error { return u.service.SignIn(u.ctx, u.caller(), cluster) }, func(err error) {
		h.seeking = false
		if err != nil {
			h.finding.set()
			u.report(say("failed.sign-in"), err)
			return
		}
		done := look.NewButton(say("home.got-it"), nil, func() { h.finding.set() })
		h.finding.set(notePanel(look.Body(sayOf("home.found", cluster.Name)), done))
	})
}
