package broker

import (
	"strings"
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/testdata/testbed"
)

const whichJob = "import os; print(os.environ['SLURM_JOB_ID'])"

func TestRenewalWaitsForTheUsersYesAndTheOpenTabStillSaves(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(labRequest())
	id := opened.Session.ID
	tab := testbed.Browser(t).Open(opened.BrowserURL)
	tab.OpenNotebook("thesis.ipynb")
	tab.RunCell("unsaved = 'a year of work'")

	// A double click queues one successor.
	for range 2 {
		_, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{})
		r.must(err)
	}
	s := r.awaitAlert(id, session.AlertRenewalReady)
	r.wantJobs(opened.Session.JobID, s.Renewal.JobID)
	if got := tab.RunCell(whichJob); got != opened.Session.JobID || !strings.Contains(s.Alerts[0].Message, "variables in memory do not carry over") {
		t.Errorf("before the yes, the tab is in job %s, and the user reads %v", got, s.Alerts)
	}

	_, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{Switch: true})
	r.must(err)
	tab.Save()
	if saved := r.user.Run(t, "cat thesis.ipynb || cat ~/thesis.ipynb"); !strings.Contains(saved, "a year of work") {
		t.Errorf("saved:\n%s", saved)
	}
	if after := r.open(id); after.URL != opened.URL || testbed.Jupyter(t, after.URL).NewKernel().Run(whichJob) != s.Renewal.JobID {
		t.Errorf("%s does not lead to job %s", opened.URL, s.Renewal.JobID)
	}
	testbed.Eventually(t, "the old job to go", func() bool { return len(r.liveJobs()) == 1 })
	r.wantJobs(s.Renewal.JobID)
	r.stop(id)
}

func TestQueuedSuccessorTakesOverWhenTheOldJobEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(smallRequest())
	id := opened.Session.ID
	release := r.user.HoldJobs(t)
	s, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{})
	r.must(err)
	r.user.Run(t, "scancel "+opened.Session.JobID)
	r.await(id, session.Queued)
	release()
	r.await(id, session.Ready)
	if got := testbed.Jupyter(t, opened.URL).Kernel().Run(whichJob); got != s.Renewal.JobID {
		t.Errorf("the link leads to job %s, want %s", got, s.Renewal.JobID)
	}

	// The output is that of both jobs, in turn.
	var output string
	for chunk := (session.LogChunk{More: true}); chunk.More; output += chunk.Text {
		chunk, err = r.broker.Logs(r.patience(), r.caller(), id, chunk.Next)
		r.must(err)
	}
	if first, second := strings.Index(output, "job "+opened.Session.JobID+" began"), strings.Index(output, "job "+s.Renewal.JobID+" began"); first < 0 || second < first {
		t.Errorf("the output is:\n%s", output)
	}
	r.stop(id)
}

func TestARenewalWithAnotherRequestIsCheckedCancelledAndTakenUpElsewhere(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.start(smallRequest()).Session
	renew := func(change settings.Change, agree bool) (session.Session, error) {
		return r.broker.Renew(r.patience(), r.caller(), first.ID, session.RenewRequest{Request: new(expect.Changed(t, smallRequest(), change)), Switch: agree})
	}

	_, err := renew(settings.Change{"mem": "900000G"}, true)
	require.NotEmpty(t, expect.Problem(t, err, "refused-size").Offers)
	_, err = renew(settings.Change{"requirements": "absent.txt"}, true)
	expect.Problem(t, err, session.RequirementsUnread)
	r.wantJobs(first.JobID)

	release := r.user.HoldJobs(t)
	for _, cancel := range []func(session.Session) error{
		func(s session.Session) error { return errorOf(r.broker.CancelRenewal(r.patience(), r.caller(), s.ID)) },
		func(s session.Session) error {
			return errorOf(r.broker.CancelJobs(r.patience(), r.caller(), r.cluster, []string{s.Renewal.JobID}))
		},
	} {
		s, err := renew(settings.Change{"gpus": "1"}, false)
		r.must(err)
		require.Equal(t, "gpu", s.Renewal.Request.Partition)
		_, err = renew(settings.Change{"gpus": "1"}, false)
		r.must(err)
		_, err = renew(settings.Change{"time": "2h"}, false)
		expect.Problem(t, err, session.RenewalExists)
		r.must(cancel(s))
		r.wantJobs(first.JobID)
		s = r.session(first.ID)
		require.True(t, s.State == session.Ready && s.Renewal == nil && s.Alerts == nil, "%+v", s)
	}
	_, err = r.broker.CancelRenewal(r.patience(), r.caller(), first.ID)
	expect.Problem(t, err, session.NoRenewal)

	release()
	s, err := renew(settings.Change{"time": "2h", "mem": "1500M"}, true)
	r.must(err)
	r.must(r.closeBroker())
	r.wantJobs(s.JobID)
	require.Equal(t, "2:00:00 1500M", r.user.Run(t, "squeue -h -o '%l %m' -j "+s.JobID))
	other := r.otherComputer()
	other.must(other.broker.SignIn(other.patience(), other.caller(), other.cluster))
	require.Equal(t, s.Request, other.open(s.ID).Session.Request)
	other.stop(s.ID)
}

func errorOf[T any](_ T, err error) error { return err }

func TestFailedRenewalKeepsTheNotebookAndStopEndsBothJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened := r.start(smallRequest())
	id := opened.Session.ID
	allow := r.user.RefuseJobs(t, "One job each, please")
	_, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{Switch: true})
	if p := expect.Problem(t, err, "refused-other"); !strings.Contains(p.Detail, "One job each") {
		t.Errorf("the site's words are missing from %q", p.Detail)
	}
	if s := r.awaitAlert(id, session.AlertRenewalFailed); s.State != session.Ready || s.JobID != opened.Session.JobID {
		t.Errorf("the session is %s in job %s", s.State, s.JobID)
	}

	allow()
	r.user.HoldJobs(t)
	s, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{})
	r.must(err)
	r.wantJobs(opened.Session.JobID, s.Renewal.JobID)
	r.stop(id)
	_, err = r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{})
	expect.Problem(t, err, session.NotRenewable)
	r.wantJobs()
}
