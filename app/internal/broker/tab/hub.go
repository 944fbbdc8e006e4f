// Package tab is the front end inside Jupyter's pages. It owns what the broker and its script in a tab say to
// each other, who may say it, and all that a tab shows of a session. It acts through the calls in its Hub.
package tab

import (
	"context"
	"slices"
	"time"

	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// A Hub is what the tabs of all sessions share.
type Hub struct {
	Service *session.Service
	// Reconnect signs in for a session, and Connect to a cluster, if need be.
	Reconnect func(context.Context, session.Caller, session.ID) (session.Session, error)
	Connect   func(context.Context, session.Caller, settings.Cluster) error
	// LastEnv is the environment for a sign-in while no window is open.
	LastEnv func(settings.Cluster) tunnel.Env
	// Go runs work that outlasts the tab which asked for it.
	Go func(work func(context.Context))
	// Settings may be nil.
	Settings *settings.File

	open tracker.Value[openCount]
	// windows are those that take the sign-ins that a tab asks for, newest last.
	windows tracker.Value[[]*session.Caller]
}

// AddWindow has a window take the sign-ins that tabs ask for, until remove.
func (h *Hub) AddWindow(window *session.Caller) (remove func()) {
	h.windows.Update(func(all *[]*session.Caller) { *all = append(slices.Clone(*all), window) })
	return func() {
		h.windows.Update(func(all *[]*session.Caller) {
			*all = slices.DeleteFunc(slices.Clone(*all), func(other *session.Caller) bool { return other == window })
		})
	}
}

// HasWindow reports whether a tab's sign-in could ask the user.
func (h *Hub) HasWindow() bool { return len(h.windows.Get()) > 0 }

// Idle is how long no session has had a signed-in tab.
func (h *Hub) Idle() time.Duration { return h.open.Get().idle() }

// An openCount is how many signed-in pages are connected.
type openCount struct {
	open   int
	leftAt time.Time
}

func (c *openCount) add(n int) { c.open, c.leftAt = c.open+n, time.Now() }

func (c openCount) idle() time.Duration {
	if c.open > 0 {
		return 0
	}
	return max(time.Since(c.leftAt), 1)
}
