package status

import (
	"cmp"
	"slices"
	"strings"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A Group is a part of the main screen's list. They are in the order that they are shown.
type Group int

// The groups. Results are endings that have not been seen, and Earlier those that have.
const (
	Attention Group = iota
	Results
	Live
	Idle
	Earlier
)

// An Entry is one row: a profile, the notebook that it has become, or any other session.
type Entry struct {
	// Key stays the same while a profile becomes a session, and a profile again.
	Key   string
	Group Group
	// Profile is set on the profile's own row. Session is nil while that is idle.
	Profile *settings.Profile
	Session *session.Session
	// Last is an idle profile's latest notebook, if there is one.
	Last *session.Session
}

// ProfileKey is the Key of a profile's own row.
func ProfileKey(name string) string { return "profile " + strings.ToLower(name) }

// NeedsUser reports whether a session waits for the user to sign in, answer a warning or mend a failure.
func NeedsUser(s *session.Session) bool {
	if s.State == session.Ended {
		return !s.Seen && Broken(*s)
	}
	return s.State == session.NeedsSignIn || len(Warnings(*s)) > 0
}

// Broken reports whether a session failed. A notebook that ended as it was set to, at its time limit or when idle, did not.
func Broken(s session.Session) bool {
	ordinary := []session.Code{session.TimeLimit, session.IdleStopped, session.AttachedGone, session.Replaced}
	return Failed(s) && (s.Work != nil || !slices.Contains(ordinary, s.Ending))
}

// GroupOf is where a session belongs in the list.
func GroupOf(s *session.Session) Group {
	switch {
	case NeedsUser(s):
		return Attention
	case s.State != session.Ended:
		return Live
	case !s.Seen && (Failed(*s) || s.Ending == session.Finished || len(s.Alerts) > 0):
		return Results
	}
	return Earlier
}

// List gives every profile and session its row, in the order that they are shown. The sessions are newest first.
func List(profiles []settings.Profile, sessions []session.Session) []Entry {
	entries := make([]Entry, len(profiles), len(profiles)+len(sessions))
	byName := make(map[string]*Entry, len(profiles))
	for i := range profiles {
		name := strings.ToLower(profiles[i].Name)
		entries[i] = Entry{Key: ProfileKey(name), Group: Idle, Profile: &profiles[i]}
		byName[name] = &entries[i]
	}
	// The oldest live notebook has its profile's row, so that a second one does not take that from it.
	for i := len(sessions) - 1; i >= 0; i-- {
		s := &sessions[i]
		if own := profileRow(byName, s); own != nil && own.Session == nil && s.State != session.Ended {
			own.Session, own.Group = s, GroupOf(s)
		}
	}
	for i := range sessions {
		s := &sessions[i]
		own, group := profileRow(byName, s), GroupOf(s)
		if own != nil && own.Session == nil && own.Last == nil {
			if own.Last = s; group != Earlier {
				own.Session, own.Group = s, group
			}
		}
		if own == nil || own.Session != s {
			entries = append(entries, Entry{Key: "session " + string(s.ID), Group: group, Session: s})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Group, b.Group) })
	return entries
}

func profileRow(byName map[string]*Entry, s *session.Session) *Entry {
	if s.Work != nil || s.Attached {
		return nil
	}
	return byName[strings.ToLower(s.Profile)]
}

// Retried lists the failures, not yet seen, after which the same profile or work was started again. The sessions are newest first.
func Retried(sessions []session.Session) (ids []session.ID) {
	type work struct{ profile, cluster, dir, command, file, source, arguments string }
	newest := map[work]*session.Session{}
	for i := range sessions {
		s := &sessions[i]
		key := work{profile: strings.ToLower(s.Profile)}
		if s.Work != nil {
			key = work{key.profile, s.Cluster, s.Request.Dir, s.Work.Command, s.Work.File, s.Work.Source, strings.Join(s.Work.Arguments, "\x00")}
		}
		if later := newest[key]; later == nil {
			newest[key] = s
		} else if s.State == session.Ended && !s.Seen && !s.Attached && len(s.Alerts) == 0 && Failed(*s) && !s.CanRetry() && !later.CreatedAt.Before(s.EndedAt) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}
