package session

import (
	"slices"
	"strings"
	"testing"
)

// wantChecks runs the doctor, and wants every step to pass but for those given.
func (r *rig) wantChecks(problems map[StepName]Code) Report {
	r.Helper()
	report, err := r.broker.Check(r.patience(), r.caller(), r.cluster)
	r.must(err)
	if len(report.Steps) != len(checkSteps) {
		r.Fatalf("steps: %+v", report.Steps)
	}
	for _, step := range report.Steps {
		if want := problems[step.Name]; want != "" {
			wantProblem(r, step.Problem, want)
		} else if step.Outcome != Passed {
			r.Errorf("%s is %s: %+v", step.Name, step.Outcome, step.Problem)
		}
	}
	return report
}

func TestDoctorGoesThroughAllThatAStartNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	report := r.wantChecks(nil)
	for name, want := range map[StepName]string{checkHostKey: r.sshd.Fingerprint, checkSignIn: "publickey", checkScheduler: "lurm", checkFolder: "free", checkPython: "3."} {
		if found := report.Steps[slices.Index(checkSteps, name)].Found; !strings.Contains(found, want) {
			t.Errorf("%s found %q, want %q in it", name, found, want)
		}
	}

	r.user.WriteFile(t, "odd/python3", "#!/bin/sh\nexit 127\n")
	r.user.WriteFile(t, "odd/quota", "#!/bin/sh\necho 'In block grace period on /home'\n")
	r.user.Run(t, "echo 'PATH=~/odd:$PATH' >>~/.bash_profile")
	r.user.CutController(t)
	r.restart()
	r.wantChecks(map[StepName]Code{checkScheduler: schedulerDown, checkFolder: clusterDiskLow, checkPython: pythonMissing})
}
