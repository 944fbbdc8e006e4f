package actions

import (
	"maps"
	"reflect"
	"time"

	"nbferry/app/gui/internal/status"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A setup is what a failed notebook's profile and cluster were when the failure came.
type setup struct {
	profile settings.Change
	cluster settings.Cluster
}

func (a *Actions) setupOf(s *session.Session) setup {
	profile, _ := a.State.Settings.Profile(s.Profile)
	cluster, _ := a.State.ClusterOf(profile)
	return setup{settings.Between(settings.Profile{}.Request, profile.Request), cluster}
}

// SettleEndings takes each failure as seen that has been mended: its work was started again, or its profile or cluster
// was changed. It also shows as seen what the broker has yet to confirm.
func (a *Actions) SettleEndings() {
	sessions := a.State.Snapshot.Sessions
	mended, unseen := status.Retried(sessions), map[session.ID]bool{}
	for i := range sessions {
		s := &sessions[i]
		if s.Work != nil || s.State != session.Ended || s.Seen || !status.Failed(*s) || len(s.Alerts) > 0 {
			continue
		}
		unseen[s.ID] = true
		if before, known := a.failedWith[s.ID]; !known {
			a.failedWith[s.ID] = a.setupOf(s)
		} else if a.State.SettingsErr == nil && !reflect.DeepEqual(before, a.setupOf(s)) {
			mended = append(mended, s.ID)
		}
	}
	maps.DeleteFunc(a.failedWith, func(id session.ID, _ setup) bool { return !unseen[id] })
	a.MarkSeen(mended...)
	for i := range sessions {
		sessions[i].Seen = sessions[i].Seen || a.seen[sessions[i].ID]
	}
}

// Acknowledge is the user's word that they have seen these endings.
func (a *Actions) Acknowledge(ids ...session.ID) {
	a.dismissedAt = time.Now()
	a.MarkSeen(ids...)
	a.Win.Redraw()
}

// MarkSeen records that, and leaves the screen as it is.
func (a *Actions) MarkSeen(ids ...session.ID) {
	var fresh []session.ID
	for _, id := range ids {
		if !a.seen[id] {
			a.seen[id], fresh = true, append(fresh, id)
		}
	}
	if fresh == nil {
		return
	}
	a.Win.Go(func() {
		for _, id := range fresh {
			_ = a.Broker.MarkSeen(a.Win.Ctx, id) // At worst it is shown again the next time that the app is opened.
		}
	})
}
