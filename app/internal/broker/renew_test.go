package broker

import (
	"strings"
	"testing"

	"nbferry/app/internal/session"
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
