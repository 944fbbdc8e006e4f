// Package work is the main section: the profile to start, a card for each session, and the pages for a
// session's details, a batch job and attaching. It knows other sections only through Links.
package work

import (
	"fmt"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// endedCardsStep is how many ended sessions get a card at first, and at each click for more. A card takes
// milliseconds to lay out, and a day of batch jobs may leave thousands.
const endedCardsStep = 40

// Links open the other sections.
type Links struct {
	Edit, Export, Run          func(settings.Profile)
	RunAgain                   func(session.Session, settings.Change)
	Jobs                       func(settings.Cluster)
	Import, Clusters, Settings func()
}

// Home is the main screen: the launcher, notices, a card for each session, and the rarer tools.
type Home struct {
	frame.Frame
	Page     *frame.Page
	launcher *launcher

	scroll           *container.Scroll
	notices, finding frame.Slot
	list             *fyne.Container
	empty            fyne.CanvasObject
	hint             *ui.Text
	// cards has nil for a session that is not drawn, and older draws more of those.
	cards    map[session.ID]*card
	older    *ui.Button
	maxEnded int
	// onCluster are the tools that act on the chosen profile's cluster.
	onCluster []*ui.Button
	clusters  *ui.Button

	// drawnNotices tells whether the notices have changed, and dismissed has those that the user has read.
	drawnNotices string
	dismissed    map[string]bool
	searching    bool
}

func NewHome(fr frame.Frame, acts *actions.Actions, links Links) *Home {
	h := &Home{Frame: fr, notices: frame.NewSlot(), finding: frame.NewSlot(), list: ui.Column(10), dismissed: map[string]bool{}, maxEnded: endedCardsStep}
	h.launcher = newLauncher(fr, acts, links, func() { h.finding.Set() })
	h.hint = ui.Body("").Coloured(ui.Quiet).Centred()
	h.empty = ui.Pad(40, 0, ui.Centred(680, ui.Column(10, ui.Logo(),
		ui.Title(msg.Text("home.empty")).Centred(), h.hint)))
	h.older = ui.NewButton(msg.Text("home.older"), nil, func() {
		h.maxEnded += endedCardsStep
		h.updateCards()
	})
	h.scroll = ui.Scrolled(ui.Column(10, h.notices.Container, h.finding.Container, h.list, h.older, h.empty))

	h.clusters = ui.NewButton(msg.Text("clusters.title"), theme.StorageIcon(), links.Clusters).Flat()
	tools := ui.Row(0, h.clusterTool("jobs.label", theme.ListIcon(), links.Jobs), h.clusterTool("home.find", theme.SearchIcon(), h.find),
		h.clusterTool("attach.label", theme.ContentPasteIcon(), func(c settings.Cluster) { showAttach(fr.Win, fr.Broker, c, acts.Browse) }),
		h.clusters, ui.Grow(),
		ui.NewButton(msg.Text("preferences.title"), theme.SettingsIcon(), links.Settings).Flat(), ui.NewButton(msg.Text("quit.label"), nil, acts.Quit).Flat())

	h.Page = &frame.Page{
		Content: ui.Border(ui.Pad(10, ui.PageMargin, ui.Column(0, h.launcher.box)), h.scroll, ui.Pad(6, ui.PageMargin-6, tools)),
		Update:  h.update,
	}
	return h
}

func (h *Home) clusterTool(label i18n.ID, icon fyne.Resource, use func(settings.Cluster)) *ui.Button {
	button := ui.NewButton(msg.Text(label), icon, func() {
		if cluster, found := h.State.ChosenCluster(); found {
			use(cluster)
		}
	}).Flat()
	h.onCluster = append(h.onCluster, button)
	return button
}

// StartButton is the one that starts the chosen profile.
func (h *Home) StartButton() *ui.Button {
	if h.launcher.batchOnly() {
		return h.launcher.batch
	}
	return h.launcher.button
}

// RefreshEstimate asks again when the chosen profile would start, if the last answer is old.
func (h *Home) RefreshEstimate() { h.launcher.preview.Refresh() }

func (h *Home) update() {
	h.launcher.update()
	h.Page.Focus = h.StartButton()
	h.hint.Set(msg.IfElse(h.launcher.batchOnly(), msg.Text("run.empty-hint"), msg.Text("home.empty-hint")))
	_, hasCluster := h.State.ChosenCluster()
	for _, button := range h.onCluster {
		button.SetEnabled(hasCluster)
	}
	h.clusters.SetEnabled(h.State.SettingsErr == nil)
	h.updateNotices()
	h.updateCards()
}

func (h *Home) updateCards() {
	cards := make(map[session.ID]*card, len(h.State.Snapshot.Sessions))
	var boxes []fyne.CanvasObject
	var added bool
	var ended int
	for _, s := range liveFirst(h.State.Snapshot.Sessions) {
		c, known := h.cards[s.ID]
		added = added || !known
		if s.State == session.Ended {
			if ended++; ended > h.maxEnded {
				cards[s.ID] = nil
				continue
			}
		}
		if c == nil {
			c = newCard(h.Frame, h.launcher.actions, h.launcher.edit, h.launcher.again)
		}
		c.show(*s)
		cards[s.ID], boxes = c, append(boxes, c.box)
	}
	h.cards = cards
	ui.SetVisible(h.older, ended > h.maxEnded)
	ui.SetVisible(h.empty, len(boxes) == 0 && h.State.SettingsErr == nil)
	if !slices.Equal(boxes, h.list.Objects) {
		h.list.Objects = boxes
		h.scroll.Refresh()
	}
	if added {
		h.scroll.ScrollToTop()
	}
}

// liveFirst keeps old endings from pushing a running job out of sight. A fresh one stays where it is being read.
func liveFirst(sessions []session.Session) []*session.Session {
	var current, past []*session.Session
	for i := range sessions {
		if s := &sessions[i]; s.State == session.Ended && time.Since(s.EndedAt) > status.Recent {
			past = append(past, s)
		} else {
			current = append(current, s)
		}
	}
	return append(current, past...)
}

func (h *Home) updateNotices() {
	notices := append(h.State.Reminders(), h.State.Snapshot.Notices...)
	now := fmt.Sprint(h.State.SettingsErr, h.State.TrayShown, notices, len(h.dismissed))
	if now == h.drawnNotices {
		return
	}
	h.drawnNotices = now
	var panels []fyne.CanvasObject
	if h.State.SettingsErr != nil {
		broken := session.Problem{Message: msg.Text("home.broken-settings"), Hint: msg.Text("home.broken-settings-hint"), Detail: h.State.SettingsErr.Error()}
		panels = append(panels, frame.ProblemPanel(broken, ui.Row(0, forms.SettingsFolderButton(h.Win, h.State.File))))
	}
	for _, notice := range notices {
		if !h.dismissed[notice.Message] {
			panels = append(panels, ui.WarningPanel(frame.ProblemText(notice), h.dismissButton(notice.Message)))
		}
	}
	if noTray := msg.Text("home.no-tray"); !h.State.TrayShown && !h.dismissed[noTray] {
		panels = append(panels, ui.NotePanel(ui.Body(noTray), h.dismissButton(noTray)))
	}
	h.notices.Set(panels...)
}

func (h *Home) dismissButton(message string) *ui.Button {
	return ui.NewButton(msg.Text("home.got-it"), nil, func() {
		h.dismissed[message] = true
		h.updateNotices()
	})
}

// find signs in, which brings up the sessions that were begun on another computer.
func (h *Home) find(cluster settings.Cluster) {
	if h.searching {
		return
	}
	h.searching = true
	h.finding.Note(msg.WithValue("home.finding", cluster.Name))
	h.scroll.ScrollToTop()
	h.Win.Background(func() error { return h.Broker.SignIn(h.Win.Ctx, h.Broker.Caller(), cluster) }, func(err error) {
		h.searching = false
		if err != nil {
			h.finding.Set()
			h.Win.Report(msg.Text("failed.sign-in"), err)
			return
		}
		done := ui.NewButton(msg.Text("home.got-it"), nil, func() { h.finding.Set() })
		h.finding.Set(ui.NotePanel(ui.Body(msg.WithValue("home.found", cluster.Name)), done))
	})
}
