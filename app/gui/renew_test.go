package gui

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

const askForJob = "Ask for the new job"

func TestRenewStartsFromTodaysProfileAndLeavesThatAlone(t *testing.T) {
	today := thesis
	today.Request.CPUsPerTask, today.Request.Memory, today.Request.Dir = 7, 9<<10, "elsewhere"
	today.Request.Requirements = filepath.Join(t.TempDir(), "requirements.txt")
	require.NoError(t, os.WriteFile(today.Request.Requirements, []byte("tabulate\n"), 0o600))
	firstRun(t, having([]settings.Cluster{rorqual}, today), func(s *student) {
		s.preview = func(r session.StartRequest) session.Preview {
			return session.Preview{Status: "An estimate for " + r.Request.Time.String()}
		}
		s.shown(notebookIn(session.Ready))
		s.click("More time")
		s.sees("9 GB", "as in the profile Thesis: 7 cores")
		s.fill("Time", "6")
		s.click(askForJob)
		s.sees("6 needs a unit")
		s.called()

		s.fill("Time", "6 h")
		s.wait(previewPause)
		s.sees("An estimate for 6h")
		s.click(askForJob)
		want := today.Request
		want.Time, want.Dir, want.Requirements, want.RequirementsText = scheduler.Duration(6*time.Hour), thesis.Request.Dir, "", "tabulate"
		require.Equal(s.t, session.RenewRequest{Request: &want}, s.called("renew a").renew)
		require.Equal(s.t, today.Request, s.saved().Profiles[0].Request)
	})
}

func TestARefusedRenewalComesBackWithItsOffer(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("More time")
		s.fill("Memory", "33 GB")
		s.click(askForJob)
		s.end(s.called("renew a"), &session.Problem{Code: "refused-time", Message: "That is too long.", Offers: []session.Offer{
			{Label: "Use the long partition", Change: settings.Change{"partition": "long"}},
		}})
		s.sees("That is too long.", "Your notebook is still running.")
		s.click("Use the long partition", askForJob)
		asked := s.called("renew a").renew.Request
		require.Equal(s.t, "long", asked.Partition)
		require.Equal(s.t, scheduler.Memory(33<<10), asked.Memory)
		require.Equal(s.t, thesis.Request, s.saved().Profiles[0].Request)
	})
}

func TestARenewalIsCancelledFromItsRowAndThatIsNoFailure(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("More time")
		s.press(fyne.KeyEscape)
		s.called()
		s.click("More time", askForJob)
		renewing := s.called("renew a")

		for _, n := range []session.Session{notebookIn(session.Ready), notebookIn(session.Ready, session.AlertRenewalReady)} {
			n.Renewal = &session.Renewal{State: session.Submitting, Request: settings.StarterRequest()}
			s.shown(n)
			s.sees("1 core · 2 GB · 1 h")
			s.click("Cancel the new job")
			s.end(s.called("cancel renewal a"), nil)
		}

		// A question that was left open must not make a new renewal.
		s.click("Switch")
		s.shown(notebookIn(session.Ready))
		s.click("Switch now")
		s.called()
		s.end(renewing, &session.Problem{Code: session.RenewalCancelled, Message: "It was cancelled."})
		s.seesNo("It was cancelled.")
		s.sees("[More time]")
	})
}
