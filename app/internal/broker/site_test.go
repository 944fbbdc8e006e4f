package broker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func TestHomeThatIsReadOnlyInJobsWorksWithStateOnScratch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, site string
		submit     scheduler.Submit
	}{{"by the preset", "trillium", ""}, {"found out by salloc", "", ""}, {"found out by sbatch", "", scheduler.SubmitBatch}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			scratch := r.user.AddScratch(t)
			r.user.ProtectHome(t, testbed.C1)
			r.cluster.Site = c.site
			request := notebook.Request{Resources: scheduler.Resources{Submit: c.submit}, Modules: []string{"notebook/6"}}
			if c.site != "" {
				request.Packages, request.Setup = []string{"tabulate"}, testbed.QuickVirtualenv
			}
			opened := r.start(request)
			jupyter := testbed.Jupyter(t, opened.URL)
			got := jupyter.Kernel().Run(`import os; print(os.access(os.environ["HOME"], os.W_OK), os.getcwd(), os.environ["SLURM_SUBMIT_DIR"])`)
			if want := "False " + scratch + " " + scratch; got != want {
				t.Errorf("home, the folder and the submit's folder are %q, want %q", got, want)
			}
			if status, body, err := jupyter.Request(t.Context(), "POST", "api/contents", `{"type": "notebook"}`); status != 201 {
				t.Errorf("making a notebook gave %d, %s, %v", status, body, err)
			}
			r.wantJobs(opened.Session.JobID)

			other := r.otherComputer()
			r.must(other.broker.SignIn(r.patience(), other.caller(), other.cluster))
			other.stop(other.await(opened.Session.ID, session.Ready).ID)
			if c.site != "" {
				kept, err := r.broker.Environments(r.patience(), r.caller(), r.cluster, session.EnvironmentChange{})
				if r.must(err); len(kept) != 1 || r.user.Run(t, "ls "+scratch+"/.nbferry/envs | grep -c "+kept[0].ID) != "1" {
					t.Errorf("the environments are %+v", kept)
				}
				return
			}
			r.user.HoldJobs(t)
			next := r.await(r.begin(request), session.Queued)
			if place := r.user.Run(t, "readlink .nbferry/sessions/"+string(next.ID)); !strings.HasPrefix(place, scratch) {
				t.Errorf("the next session begins in %s", place)
			}
		})
	}
}

func TestSlowDiscoveryDelaysNoStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.gate("sinfo")
	surveyed := make(chan session.Offerings)
	go func() {
		found, _ := r.broker.Survey(r.patience(), r.caller(), r.cluster, session.Thorough)
		surveyed <- found
	}()
	r.awaitGate()
	r.user.HoldJobs(t)
	s := r.await(r.begin(smallRequest()), session.Queued)
	if !strings.Contains(s.Estimate, "expects it to start in ") || time.Until(s.ExpectedStart) < 50*time.Minute {
		t.Errorf("the estimate is %q, for %v", s.Estimate, s.ExpectedStart)
	}
	r.stop(s.ID)
	r.user.WriteFile(t, "gate", "")
	found := <-surveyed

	r.restart()
	remembered, err := r.broker.Survey(r.patience(), r.caller(), r.cluster, session.Quiet)
	if r.must(err); len(found.GPUs) == 0 || fmt.Sprint(remembered.GPUs) != fmt.Sprint(found.GPUs) || r.signIns() != 1 {
		t.Errorf("after %d sign-ins it remembers %+v, and found %+v", r.signIns(), remembered.GPUs, found.GPUs)
	}
}
