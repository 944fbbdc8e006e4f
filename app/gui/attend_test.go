package gui

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

func TestASignInThatATabAsksForBringsTheWindowBack(t *testing.T) {
	laterRun(t, func(s *student) {
		s.closeWindow()
		require.False(s.t, s.u.Win.Shown)
		replies := make(chan reply, 1)
		go func() {
			answer, err := s.attendant.Ask(s.t.Context(), tunnel.Prompt{Kind: tunnel.AskHostKey, Hop: "ada@gate"})
			replies <- reply{answer, err}
		}()
		s.settle()
		require.True(s.t, s.u.Win.Shown)
		s.click("Trust and continue")
		s.replied(replies, tunnel.Answer{Accept: true}, nil)
	})
}

func TestStartAgainAsksForTheSessionsLinkAndOpensNoSecondTab(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := notebookIn(session.Ended)
		ended.Ending, ended.LocalPort = session.Stopped, 20001
		s.shown(ended)
		s.click("Earlier (1)", "Start again")
		s.settle()
		i := slices.IndexFunc(s.calls, func(c *call) bool { return c.name == "start" })
		start := s.calls[i]
		require.Equal(s.t, ended.LocalPort, start.start.LocalPort)
		start.opened = session.Opened{Session: notebookIn(session.Ready), BrowserURL: onceOnly, TabOpen: true}
		s.end(start, nil)
		s.browserGot()
		s.notified("Your notebook is ready, in the tab that you still have open.")
	})
}
