package session

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// killedCode is what a shell exits with for a command that got SIGKILL.
const killedCode = 137

// nameEnding weighs what the app, the job and the scheduler each say. Whoever
// acts first sets off the others: a job that ends cancels its own allocation.
func (k *known) nameEnding(j *job) *Problem {
	said := func(ending scheduler.Ending) bool { return j.Verdict == ending || j.report.Ending == ending }
	lastWords := strings.TrimSpace(cmp.Or(j.report.Output, j.report.SubmitLog))
	reaped := j.report.Interactive && (j.report.SubmitKilled || said(scheduler.SubmitterKilled))
	named := func(code Code) *Problem { return NewProblem(code, nil, lastWords) }

	// A script goes on when one of its commands is killed for memory, and may end with 0. On a plain server the kernel's count is not of one job.
	measured := j.Used.measured()
	starved := j.Verdict == scheduler.OutOfMemory || k.Batch != nil && !k.Scheduler.Kind().Local && measured != nil && measured.OutOfMemory

	// A job that could not write its ending has its exit code from the scheduler.
	exit := j.exit()
	if exit == "" && j.ExitCode != nil {
		if exit = notebook.ExitDone; *j.ExitCode == killedCode {
			exit = notebook.ExitKilled
		}
	}

	// Other work that ended by itself has the last word, whatever it printed and whoever asked for a stop just then.
	if exit == notebook.ExitDone && j.ExitCode != nil && !starved && (*j.ExitCode == 0 || !said(scheduler.OutOfMemory)) {
		return j.workEnding(lastWords)
	}
	if said(scheduler.TimeLimit) {
		return j.outOfTime(k.requestOf(j), lastWords)
	}
	for _, ending := range []scheduler.Ending{scheduler.Preempted, scheduler.NodeFailure, scheduler.Restarted} {
		if said(ending) {
			return named(Code(ending))
		}
	}
	switch cause := Code(j.report.StopCause); {
	case j.Release != nil:
		return j.Release
	case slices.Contains(releaseCauses, cause):
		return named(cause)
	case j.report.Submission.Refusal != "":
		return refusal(j.report.Submission.Refusal, j.report.SubmitLog)
	case j.report.CouldNotWrite() && (notebook.Report{Output: j.report.SubmitLog}).DiskFull():
		return NewProblem(clusterDisk, nil, j.report.SubmitLog)
	case j.report.CouldNotWrite():
		return NewProblem(homeReadOnly, nil, j.report.SubmitLog)
	case j.Phase == "" && !reaped:
		return NewProblem(submitLost, nil, j.report.SubmitLog)
	}
	if code, own := exitCodes[j.exit()]; own {
		return k.ownEnding(j, code, lastWords)
	}
	switch {
	case said(scheduler.OutOfMemory) || starved && exit == notebook.ExitDone:
		return named(outOfMemory)
	case exit == notebook.ExitKilled && k.Batch != nil && !said(scheduler.Cancelled):
		return named(workKilled)
	case exit == notebook.ExitKilled && k.Batch == nil:
		return named(jupyterKilled)
	case reaped:
		return NewProblem(LoginEndedSalloc, nil, j.report.SubmitLog)
	case said(scheduler.Cancelled):
		return j.cancelledElsewhere(lastWords)
	case j.ExitCode != nil && k.Batch != nil && k.Batch.Streams.Warned:
		return j.workEnding(lastWords)
	case j.untaken() && j.report.Submission.ID == "":
		return NewProblem(submitLost, nil, j.report.SubmitLog)
	case j.untaken():
		return NewProblem(LoginEndedSalloc, nil, j.report.SubmitLog)
	case j.report.Status == nil && !j.listed:
		return j.cancelledElsewhere(lastWords)
	case j.report.Status == nil && !j.report.Interactive && j.report.Output == "":
		// A batch job fails before its first line where its output file cannot be made.
		return named(homeReadOnly)
	case !j.deadline().IsZero() && j.deadline().Sub(j.beatAt) < time.Minute:
		return j.outOfTime(k.requestOf(j), lastWords)
	case j.report.Status != nil && j.exit() == "" && !j.listed:
		// Anything else leaves a word in the output or the status.
		return named(nodeFailure)
	case j.ExitCode != nil && *j.ExitCode != 0 && k.Batch != nil:
		// The signal was not the scheduler's, as with a script's own `kill 0`.
		return j.workEnding(lastWords)
	}
	return named(jobEnded)
}

// untaken holds for an interactive job that ended before it was of use, with no word from its submit
// command. Slurm ends a job that had to wait if, some seconds after the grant, it cannot reach that command.
func (j *job) untaken() bool {
	return j.report.Interactive && (j.report.Status == nil || j.adopted && j.GoneAt.Sub(j.runningAt) < 2*time.Minute)
}

// cancelledElsewhere hedges for an interactive job: a salloc that is told to end
// cancels its job just as scancel does, and leaves the same trace.
func (j *job) cancelledElsewhere(lastWords string) *Problem {
	p := NewProblem(cancelledElsewhere, nil, lastWords)
	if j.report.Interactive && j.report.Status != nil {
		p.Hint = i18n.Text("problem.cancelled-elsewhere.hint-interactive")
	}
	return p
}

// releaseCauses are the stop causes that another computer, or this one before it lost its store, may have left.
var releaseCauses = []Code{Stopped, RenewalCancelled, replaced, interrupted, submitLost, emptyAllocation, unguarded, nodeUnreachable}

// exitCodes are the endings that the job knows better than the scheduler does.
var exitCodes = map[notebook.Exit]Code{
	notebook.Exit(notebook.StepModule):      moduleFailed,
	notebook.Exit(notebook.StepSetup):       setupFailed,
	notebook.Exit(notebook.StepActivate):    environmentMissing,
	notebook.Exit(notebook.StepVirtualenv):  virtualenvFailed,
	notebook.Exit(notebook.StepInstall):     installFailed,
	notebook.Exit(notebook.StepJupyter):     jupyterFailed,
	notebook.Exit(notebook.StepEnvironment): virtualenvFailed,
	notebook.Exit(notebook.StepImage):       imageFailed,
	notebook.Exit(notebook.StepContainer):   containerFailed,
	notebook.ExitEngine:                     engineMissing,
	notebook.ExitRequirements:               requirementsUnread,
	notebook.ExitFolder:                     folderMissing,
	notebook.ExitPython:                     pythonMissing,
	notebook.ExitDisk:                       clusterDisk,
	notebook.ExitUnguarded:                  unguarded,
	notebook.ExitShutdown:                   jupyterShutDown,
	notebook.ExitCrash:                      jupyterCrashed,
	notebook.ExitIdle:                       idleStopped,
	notebook.ExitStopped:                    Stopped,
}

func (k *known) ownEnding(j *job, code Code, lastWords string) *Problem {
	subject := j.report.Status.Subject
	switch missing := j.report.MissingPackage(); {
	case code == installFailed && missing != "":
		code, subject = packageMissing, missing
	case code == idleStopped:
		subject = i18n.Duration(time.Duration(k.requestOf(j).IdleStop))
	case code == Stopped || code == jupyterShutDown:
	case j.report.DiskFull():
		code = clusterDisk
	}
	p := NewProblem(code, i18n.Args{"Subject": subject}, lastWords)
	switch {
	case code == moduleFailed:
		return cmp.Or(goneModule(k.requestOf(j), subject, j.report.Status.Choices, lastWords), p)
	case code == packageMissing && !k.requestOf(j).Download:
		return p.offer("download", "", settings.Change{"download": "true"})
	case code == folderMissing && !k.requestOf(j).CreateDir && !strings.Contains(subject, "$"):
		return p.offer("create-dir", "", settings.Change{"create-dir": "true"})
	}
	return p
}
