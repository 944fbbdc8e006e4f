package work

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
)

const (
	// rowsStep is how many idle profiles, or earlier sessions, get a row at first and at each click for more. A row
	// takes milliseconds to lay out, and a day of batch jobs may leave thousands.
	rowsStep = 20
	// maxEndings is how many batch jobs' endings are on top at once, so that they never push a live job out of reach.
	maxEndings = 5
	// pointerInterval is how often it is seen whether the pointer has left the rows that wait to move.
	pointerInterval = time.Second
)

// list is the rows. While the pointer is on one, none changes its place, and none above it its height.
type list struct {
	*looks
	box *fyne.Container
	// extent does not shrink under the pointer, which would then be on no row.
	extent *fyne.Container

	rows map[string]*row
	// order has the keys of the rows as they were last sorted, those that are folded away last.
	order []string
	// moving is set by a click that is meant to change the order, and waiting while a change waits for the pointer.
	moving, waiting bool
	search          string

	current, past                                   *fyne.Container
	moreEndings, moreProfiles, earlier, moreEarlier *ui.Button
	noMatch                                         *ui.Text
	overflow                                        []session.ID
	maxIdle, maxEarlier                             int
}

func newList(looks *looks) *list {
	const gap = 8
	l := &list{looks: looks, current: ui.Column(gap), past: ui.Column(gap), maxIdle: rowsStep, noMatch: ui.Body(msg.Text("list.no-match"))}
	looks.acknowledge = l.acknowledge
	button := func(icon fyne.Resource, change func()) *ui.Button {
		return ui.NewButton("", icon, func() {
			change()
			l.resort()
		}).Flat().Leading()
	}
	l.moreEndings = button(theme.ConfirmIcon(), func() { l.acknowledge(l.overflow...) })
	l.moreProfiles = button(theme.MoreHorizontalIcon(), func() { l.maxIdle += rowsStep })
	l.moreEarlier = button(theme.MoreHorizontalIcon(), func() { l.maxEarlier += rowsStep })
	l.earlier = button(nil, func() { l.maxEarlier = rowsStep - min(l.maxEarlier, rowsStep) })
	l.extent = ui.AtLeast(0, ui.Column(gap, l.current, l.noMatch, l.moreProfiles, l.moreEndings, l.earlier, l.past, l.moreEarlier))
	l.box = container.NewStack(ui.NewArea(nil), l.extent)
	return l
}

func (l *list) acknowledge(ids ...session.ID) {
	for _, id := range ids {
		delete(l.viewed, id)
	}
	l.moving = true
	l.actions.Acknowledge(ids...)
}

// resort puts the rows in order now, wherever the pointer is.
func (l *list) resort() {
	l.moving = true
	l.Win.Redraw()
}

func (l *list) update() {
	current, past := l.choose(status.List(l.State.Profiles(), l.sessions()))
	keys := make([]string, 0, len(current)+len(past))
	for _, entry := range slices.Concat(current, past) {
		keys = append(keys, entry.Key)
	}
	pointed := !l.moving && l.Win.InFront && ui.UnderPointer(l.box)
	var postponed bool
	if pointed {
		ui.SetLeast(l.extent, l.box.Size().Height)
		postponed = !slices.Equal(keys, l.order)
		current, past = l.keepOrder(current, past)
	} else {
		ui.SetLeast(l.extent, 0)
		l.order = keys
	}
	l.moving = false

	clear(l.noted)
	rows := make(map[string]*row, len(keys))
	pointerAhead := pointed
	draw := func(column *fyne.Container, entries []status.Entry) {
		var boxes []fyne.CanvasObject
		for _, entry := range entries {
			r := l.rows[entry.Key]
			if r == nil {
				r = newRow(l.Win)
			}
			pointerAhead = pointerAhead && !ui.UnderPointer(r.box)
			held := pointerAhead || pointed && (ui.UnderPointer(r.foot) || ui.UnderPointer(r.below))
			postponed = r.show(l.of(entry), held, pointerAhead) || postponed
			rows[entry.Key], boxes = r, append(boxes, r.box)
		}
		if !slices.Equal(boxes, column.Objects) {
			column.Objects = boxes
			ui.Arrange(l.box)
		}
	}
	draw(l.current, current)
	draw(l.past, past)
	if l.rows = rows; !pointed {
		l.followKeyboard(current)
	}
	if postponed && !l.waiting {
		l.waiting = true
		l.Win.After(pointerInterval, func() {
			l.waiting = false
			l.Win.Redraw()
		})
	}
}

// followKeyboard keeps the row that has the keyboard in sight when it goes to another part of the list.
func (l *list) followKeyboard(entries []status.Entry) {
	focused := l.Win.Canvas().Focused()
	for _, entry := range entries {
		r := l.rows[entry.Key]
		if r.group != entry.Group && (focused == r.main || focused == r.more) {
			ui.Arrange(l.current)
			ui.Focus(l.Win.Canvas(), focused)
		}
		r.group = entry.Group
	}
}

// sessions are the snapshot's, with the results that are being looked at as not yet seen.
func (l *list) sessions() []session.Session {
	sessions := l.State.Snapshot.Sessions
	var copied bool
	for i := range sessions {
		if sessions[i].Seen && l.viewed[sessions[i].ID] {
			if !copied {
				sessions, copied = slices.Clone(sessions), true
			}
			sessions[i].Seen = false
		}
	}
	return sessions
}

// choose picks the entries that get a row, and has the buttons under them tell of the rest.
func (l *list) choose(all []status.Entry) (current, past []status.Entry) {
	chosen, _ := l.State.Chosen()
	var endings, idle, earlier int
	l.overflow = nil
	for _, entry := range all {
		if !l.matches(entry) {
			continue
		}
		if entry.Group < status.Live && entry.Profile == nil && entry.Session.State == session.Ended {
			if endings++; endings > maxEndings {
				entry.Group, l.overflow = status.Earlier, append(l.overflow, entry.Session.ID)
			}
		}
		switch entry.Group {
		case status.Earlier:
			if earlier++; earlier <= l.maxEarlier {
				past = append(past, entry)
			}
		case status.Idle:
			if idle++; idle <= l.maxIdle {
				current = append(current, entry)
			} else if entry.Profile.Name == chosen.Name {
				first := len(current) - l.maxIdle
				current = slices.Insert(current[:len(current)-1], first, entry)
			}
		default:
			current = append(current, entry)
		}
	}
	count := func(button *ui.Button, label string, n int) {
		if ui.SetVisible(button, n > 0); button.Text != label {
			button.SetText(label)
		}
	}
	count(l.moreEndings, msg.Count("list.more-endings", len(l.overflow)), len(l.overflow))
	count(l.moreProfiles, msg.Count("list.more-profiles", max(0, idle-l.maxIdle)), idle-l.maxIdle)
	count(l.moreEarlier, msg.Text("home.older"), min(l.maxEarlier, earlier-l.maxEarlier))
	count(l.earlier, msg.Count("list.earlier", earlier), earlier)
	l.earlier.SetFoldIcon(l.maxEarlier > 0)
	ui.SetVisible(l.noMatch, l.search != "" && len(current)+earlier == 0)
	return current, past
}

func (l *list) matches(entry status.Entry) bool {
	if l.search == "" {
		return true
	}
	name, place := l.nameOf(entry)
	return strings.Contains(strings.ToLower(name+"\n"+place), l.search)
}

// keepOrder gives the rows that there are their old places. New ones go below them.
func (l *list) keepOrder(current, past []status.Entry) (_, _ []status.Entry) {
	place := func(e status.Entry) int { return cmp.Or(slices.Index(l.order, e.Key)+1, len(l.order)+1) }
	wasCurrent := func(e status.Entry) bool {
		return l.rows[e.Key] != nil && slices.Contains(l.current.Objects, fyne.CanvasObject(l.rows[e.Key].box))
	}
	// A row that has gone to Earlier meanwhile keeps its place too.
	for _, entry := range status.List(l.State.Profiles(), l.State.Snapshot.Sessions) {
		if wasCurrent(entry) && !slices.ContainsFunc(current, func(e status.Entry) bool { return e.Key == entry.Key }) {
			current = append(current, entry)
		}
	}
	past = slices.DeleteFunc(past, wasCurrent)
	for _, entries := range [][]status.Entry{current, past} {
		slices.SortStableFunc(entries, func(a, b status.Entry) int { return cmp.Compare(place(a), place(b)) })
	}
	return current, past
}

// mainButtonOf is nil for a profile that has no row.
func (l *list) mainButtonOf(profile string) *ui.Button {
	r := l.rows[status.ProfileKey(profile)]
	switch {
	case r == nil:
		return nil
	case r.look.cancels:
		return r.more
	}
	return r.main
}
