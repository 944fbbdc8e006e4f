package broker

import (
	"regexp"
	"strings"
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

// byHand starts a Jupyter as a site's wiki would have it, and returns its job's id and output.
func (r *rig) byHand(options string) (job, output string) {
	r.Helper()
	r.user.WriteFile(r, "by-hand.sh", `#!/bin/bash -l
module load notebook/6
unset XDG_RUNTIME_DIR
jupyter notebook --no-browser --ip $(hostname) --port $((20000 + SLURM_JOB_ID % 10000)) `+options)
	job = r.user.Run(r, "cd; sbatch --parsable --mem 500 --output by-hand-%j by-hand.sh")
	testbed.Eventually(r, "Jupyter's address", func() bool {
		output, _ = r.user.Try(testbed.Login, "cat ~/by-hand-"+job)
		return strings.Contains(output, "Use Control-C")
	})
	return job, output
}

func (r *rig) attach(pasted string) (session.Opened, error) {
	return r.broker.Attach(r.patience(), r.caller(), r.cluster, pasted)
}

var printedURL = regexp.MustCompile(`http://c1\S+`)

func TestAJupyterThatWasStartedByHandIsFoundInItsOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job, output := r.byHand("")
	url := printedURL.FindString(output)
	_, err := r.attach(url + "0")
	expect.Problem(t, err, session.AttachRefused)
	opened, err := r.attach(output)
	r.must(err)
	if got := testbed.Jupyter(t, opened.URL).Kernel().Run(whichJob); got != job || !opened.Session.Attached {
		t.Errorf("attached to job %s: %+v", got, opened.Session)
	}
	r.restart()
	if again := r.open(opened.Session.ID); again.URL != opened.URL {
		t.Errorf("after a restart the link is %s", again.URL)
	}

	// The login node's ssh has no key for the node, so the agent starts in a step of that job.
	port := nodePort()
	r.serve(testbed.C1, "beside", "127.0.0.1", port)
	r.reads(r.forward(opened.Session.ID, port, session.ForwardListening), "beside")
}

func TestAttachRefusesAJupyterWithNoToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, output := r.byHand("--NotebookApp.token=")
	for pasted, want := range map[string]session.Code{
		output: session.AttachNoToken,
		printedURL.FindString(output) + "?token=0123456789abcdef": session.AttachNoToken,
		"Submitted batch job 7":                                   session.AttachNoURL,
	} {
		_, err := r.attach(pasted)
		expect.Problem(t, err, want)
	}
	if sessions := r.broker.snapshot().Sessions; len(sessions) > 0 {
		t.Errorf("sessions: %v", sessions)
	}
}
