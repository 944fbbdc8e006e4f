package broker

import (
	"strings"
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"nbferry/app/internal/session"
)

// wantChecks runs the doctor, and wants every step to pass but for those given.
func (r *rig) wantChecks(problems map[session.StepName]session.Code) session.Report {
	r.Helper()
	report, err := r.broker.Check(r.patience(), r.caller(), r.cluster)
	r.must(err)
	if len(report.Steps) != 9 {
		r.Fatalf("steps: %+v", report.Steps)
	}
	for _, step := range report.Steps {
		if want := problems[step.Name]; want != "" {
			expect.Problem(r, step.Problem, want)
		} else if step.Outcome != session.Passed {
			r.Errorf("%s is %s: %+v", step.Name, step.Outcome, step.Problem)
		}
	}
	return report
}

func TestDoctorGoesThroughAllThatAStartNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	report := r.wantChecks(nil)
	for name, want := range map[session.StepName]string{session.CheckHostKey: r.sshd.Fingerprint, session.CheckSignIn: "publickey", session.CheckScheduler: "lurm", session.CheckFolder: "free", session.CheckPython: "3."} {
		if found := step(report, name).Found; !strings.Contains(found, want) {
			t.Errorf("%s found %q, want %q in it", name, found, want)
		}
	}

	r.user.WriteFile(t, "odd/python3", "#!/bin/sh\nexit 127\n")
	r.user.WriteFile(t, "odd/quota", "#!/bin/sh\necho 'In block grace period on /home'\n")
	r.user.Run(t, "echo 'PATH=~/odd:$PATH' >>~/.bash_profile")
	r.user.CutController(t)
	r.restart()
	r.wantChecks(map[session.StepName]session.Code{session.CheckScheduler: session.SchedulerDown, session.CheckFolder: session.ClusterDiskLow, session.CheckPython: session.PythonMissing})
}
