package actions

import (
	"maps"
	"slices"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/native"
	"nbferry/app/gui/internal/status"
	"nbferry/app/internal/session"
)

// longCopy is how long a copy takes before the user is taken to have turned to something else.
const longCopy = 10 * time.Second

// A copyHistory is a transfer's last state, and when it was first seen.
type copyHistory struct {
	state session.TransferState
	since time.Time
}

// ObserveTransfers tells of a long copy that has ended or stalled while the window was not in front, and of any that stalls while it is closed.
func (n *Notifier) ObserveTransfers(transfers []session.Transfer) {
	for _, t := range transfers {
		before, known := n.copies[t.ID]
		if !known {
			before.since = time.Now()
		}
		n.copies[t.ID] = copyHistory{t.State, before.since}
		if t.State == before.state || n.Win.InFront || !known && t.State.Over() {
			continue
		}
		long := time.Since(before.since) >= longCopy
		stalled := t.State == session.TransferAsking || t.State == session.TransferNeedsSignIn || t.State == session.TransferFailed
		if stalled && (long || !n.Win.Shown) || t.State == session.TransferDone && long {
			n.transferNews(t)
		}
	}
	maps.DeleteFunc(n.copies, func(id session.TransferID, _ copyHistory) bool {
		return !slices.ContainsFunc(transfers, func(t session.Transfer) bool { return t.ID == id })
	})
}

func (n *Notifier) transferNews(t session.Transfer) {
	note := native.Notification{Title: status.TransferName(t), Body: status.TransferLine(t), OnClick: func() {
		n.Win.Raise()
		n.actions.links.Files()
	}}
	if t.State == session.TransferDone && t.Direction == session.Download {
		note.Action, note.OnAction = msg.Text("transfer.show"), func() { n.Win.OpenFolder(t.Destination) }
	}
	n.show(note)
}

// copying says what becomes of the files that are on their way if the app is quit. It is empty if none is.
func (a *Actions) copying() string {
	snapshot := &a.State.Snapshot
	if slices.ContainsFunc(snapshot.Transfers, func(t session.Transfer) bool { return !t.State.Over() }) {
		return msg.Text("transfer.quit")
	}
	for i := range snapshot.Sessions {
		if p := snapshot.Sessions[i].Project; p != nil && p.State.Busy() {
			return msg.Text("project.quit")
		}
	}
	return ""
}
