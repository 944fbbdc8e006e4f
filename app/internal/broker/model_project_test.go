package broker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// folders are a project's two, on the model.
type folders struct {
	*laptop
	here, there string
}

func (l *laptop) withFolders() folders {
	home, err := filepath.EvalSymlinks(l.TempDir()) // A Mac's is behind a link, which the model follows only to what exists.
	l.NoError(err)
	l.site.Set(func(r *model.Rules) { r.FilesHome = home })
	f := folders{l, l.TempDir(), filepath.Join(home, "thesis")}
	f.write(f.here, "code.py", "code")
	return f
}

func (f folders) flags() []string { return []string{"project", f.here, "dir", "thesis"} }

func (f folders) write(folder, name, text string) {
	f.NoError(os.MkdirAll(folder, 0o755))
	f.NoError(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
}

func (f folders) writeLarge(folder, name string) {
	f.write(folder, name, "")
	f.NoError(os.Truncate(filepath.Join(folder, name), 201<<20))
}

func textOf(folder, name string) string {
	text, _ := os.ReadFile(filepath.Join(folder, name))
	return string(text)
}

func (f folders) awaitProject(id session.ID, state session.ProjectState) *session.Project {
	f.Helper()
	return f.until(id, "its project "+string(state), func(s session.Session) bool { return s.Project != nil && s.Project.State == state }).Project
}

func (f folders) sync(id session.ID, answer session.ProjectAnswer) session.SyncReport {
	f.Helper()
	report, err := f.broker.Sync(f.ctx(), f.caller(), session.SyncRequest{ID: id, Answer: answer})
	f.NoError(err)
	return report
}

func TestAProjectIsSentFirstKeptInStepAndBackWhenStopReturns(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		s := l.start(f.flags()...).Session
		l.Equal("code", textOf(f.there, "code.py"))
		l.True(l.site.ProjectSent(string(s.ID)))

		f.write(f.here, "code.py", "edited")
		f.write(f.there, "early.csv", "early")
		time.Sleep(3 * time.Second)
		l.Equal("edited", textOf(f.there, "code.py"))
		time.Sleep(30 * time.Second)
		l.Equal("early", textOf(f.here, "early.csv"))

		f.write(f.there, "figure.png", "last")
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: time.Minute} })
		stopped, err := l.broker.Stop(l.ctx(), l.caller(), s.ID)
		l.NoError(err)
		l.Equal("last", textOf(f.here, "figure.png"))
		l.Equal(session.ProjectInStep, stopped.Project.State)

		scans := l.site.Count(model.ScanFiles)
		l.restart()
		l.signIn()
		time.Sleep(time.Hour)
		l.Equal(scans, l.site.Count(model.ScanFiles), "it is watched after its session's end")
		l.Equal(session.ProjectInStep, l.session(s.ID).Project.State)
	})
}

func TestWatchingKeepsToItsStatedRate(t *testing.T) {
	simulateEach(t, map[string][2]int{"small": {10, 21}, "large": {6000, 10}}, func(l *laptop, _ string, c [2]int) {
		f := l.withFolders()
		// Both folders have that many files.
		for i := range c[0] {
			f.write(f.there, fmt.Sprint(i), "")
			l.NoError(os.Link(filepath.Join(f.there, fmt.Sprint(i)), filepath.Join(f.here, fmt.Sprint(i))))
		}
		l.config.Timing = new(timing.Default())
		l.config.Timing.ProjectLook = time.Hour // Each look takes real time.
		l.restart()
		release := l.hold()
		id := l.begin(f.flags()...)
		time.Sleep(2 * time.Minute)
		queued := l.site.Count(model.ScanFiles)
		time.Sleep(10 * time.Minute)
		l.Equal(queued, l.site.Count(model.ScanFiles), "the folder of a job that only waits is listed")
		release()
		l.await(id, session.Ready)
		time.Sleep(2 * time.Minute)
		before := l.site.Count(model.ScanFiles)
		time.Sleep(10 * time.Minute)
		l.InDelta(c[1]-1, l.site.Count(model.ScanFiles)-before, 1)
	})
}

func TestResultsOfAJobThatEndedUnwatchedComeAtTheNextContact(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		f := l.withFolders()
		s := l.runs("python code.py", f.flags()...)
		l.quit()
		f.write(f.there, "result.csv", "42")
		l.site.Job(s.JobID).Finish(0, true)
		l.restart()
		time.Sleep(time.Hour)
		l.Equal(session.ProjectWaiting, l.session(s.ID).Project.State)
		l.signIn()
		l.until(s.ID, "its results", func(s session.Session) bool {
			return s.State == session.Ended && s.Project.State == session.ProjectInStep
		})
		l.Equal("42", textOf(f.here, "result.csv"))
	})
}

func TestARoundAfterTheEndOutlastsACutAndARestart(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		f := l.withFolders()
		s := l.start(f.flags()...).Session
		f.write(f.there, "result.csv", "42")
		l.site.Set(func(r *model.Rules) { r.CutBefore = model.CopyFiles })
		stopped, err := l.broker.Stop(l.ctx(), l.caller(), s.ID)
		l.NoError(err)
		l.Equal(session.ProjectWaiting, stopped.Project.State)
		l.restart()
		l.Equal(session.ProjectWaiting, l.session(s.ID).Project.State)
		l.signIn()
		f.awaitProject(s.ID, session.ProjectInStep)
		l.Equal("42", textOf(f.here, "result.csv"))
	})
}

func TestALargeProjectQueuesWhileItIsSentAndRunWaitsForThat(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: 2 * time.Minute} })
		l.NoError(os.MkdirAll(f.there, 0o755))
		request, err := l.batch(f.flags()...).WithFile(filepath.Join(f.here, "code.py"))
		l.NoError(err)
		ran := inBackground(func() session.Session { s, _ := l.run(request); return s })
		time.Sleep(time.Minute)
		s := l.snapshot().Sessions[0]
		l.NotEmpty(s.JobID)
		l.Equal(session.ProjectCopying, s.Project.State)
		l.False(l.site.ProjectSent(string(s.ID)))
		l.Equal("code.py", ran().Work.File)
		l.True(l.site.ProjectSent(string(s.ID)))
		l.Equal("code", textOf(f.there, "code.py"))
	})
}

func TestSendingGoesOnAfterARestart(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: time.Hour} })
		l.NoError(os.MkdirAll(f.there, 0o755))
		id := l.queued(f.flags()...).ID
		l.site.Set(func(r *model.Rules) { r.Delays = nil })
		l.restart()
		l.eventually("the job to be told", func() bool { return l.site.ProjectSent(string(id)) })
		l.Equal("code", textOf(f.there, "code.py"))
	})
}

func TestAQuestionComesBeforeTheQueue(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		f.writeLarge(f.here, "data.bin")
		for _, answer := range []session.ProjectAnswer{session.AnswerNotNow, session.AnswerLeaveOut} {
			started := inBackground(func() error { return errorOf(l.try(f.flags()...)) })
			time.Sleep(time.Minute)
			s := l.snapshot().Sessions[0]
			l.Equal([]session.LargeItem{{Path: "data.bin", Direction: session.Upload, Bytes: 201 << 20, Files: 1}}, s.Project.Question.Large)
			l.wantJobs()
			if f.sync(s.ID, answer); answer == session.AnswerNotNow {
				l.Equal("data.bin: 201 MB to send", l.problem(started(), session.ProjectLarge).Detail)
			} else {
				l.NoError(started())
			}
		}
		l.restart()
		s := l.start(f.flags()...).Session
		l.Equal([]string{"data.bin"}, s.Project.LeftOut.First)
		l.NoFileExists(filepath.Join(f.there, "data.bin"))

		// One about what comes down holds no start back.
		f.writeLarge(f.there, "model.pt")
		l.awaitAlert(s.ID, session.AlertProjectQuestion)
		l.start(f.flags()...)
	})
}

func TestWhatKeepsAProjectFromTheClusterLeavesNoJob(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		l.refused(session.ProjectNotAFolder, "project", filepath.Join(f.here, "typo"))
		l.refused(session.ProjectNotAFolder, "project", "relative")
		l.signIn()
		preview, err := l.broker.Preview(l.ctx(), l.startRequest("project", filepath.Join(f.here, "typo")))
		l.NoError(err)
		l.Equal("project", l.problem(preview.Problem, session.ProjectNotAFolder).Field)
		preview, err = l.broker.Preview(l.ctx(), l.startRequest(f.flags()...))
		l.NoError(err)
		l.Nil(preview.Problem, "its folder on the cluster is not there yet")
		l.refused(session.ProjectTooWide, "project", f.here, "dir", "~")
		l.site.Set(func(r *model.Rules) { r.NoRoomFor = "code.py" })
		l.Contains(l.refused(session.CopyClusterFull, f.flags()...).Message, "code.py")
		// So does what is only found once the job is queued.
		l.site.Set(func(r *model.Rules) {
			r.Hold, r.Delays = scheduler.WaitPriority, map[model.Call]time.Duration{model.CopyFiles: time.Minute}
		})
		l.refused(session.CopyClusterFull, f.flags()...)
		l.Equal(1, l.site.Count(model.Submit))
	})
}

func TestTwoFoldersOfOneNameAreTwoProjects(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		other := filepath.Join(l.TempDir(), "My thesis ($1)")
		f.here = filepath.Join(f.here, filepath.Base(other))
		f.write(f.here, "a", "a")
		f.write(other, "b", "b")
		first, second := l.start("project", f.here).Session, l.start("project", other+"/").Session
		l.Regexp(`^~/nbferry-projects/My-thesis-1-[0-9a-f]{6}$`, first.Request.Dir)
		l.NotEqual(first.Request.Dir, second.Request.Dir)
		l.Equal(first.Request.Dir, l.start("project", f.here+"/").Session.Request.Dir)
	})
}

func TestAnotherComputerNeverSendsAFolderThatTheClusterNames(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		id := l.start(f.flags()...).Session.ID
		other := l.otherComputer()
		s := other.await(id, session.Ready)
		l.Nil(s.Project)
		l.Empty(s.Request.Project)
		l.problem(errorOf(other.broker.Sync(l.ctx(), l.caller(), session.SyncRequest{ID: id})), session.NoProject)
	})
}

func (f folders) upload(existing session.OnExisting) session.Transfer {
	f.Helper()
	t, err := f.broker.Copy(f.ctx(), f.caller(), session.CopyRequest{
		Cluster: f.cluster, Direction: session.Upload, Sources: []notebook.Path{notebook.Path(f.here)}, Destination: "thesis", Existing: existing,
	})
	f.NoError(err)
	return t
}

func (f folders) awaitTransfer(state session.TransferState) session.Transfer {
	f.Helper()
	f.eventually("a transfer that is "+string(state), func() bool { all := f.snapshot().Transfers; return len(all) == 1 && all[0].State == state })
	return f.snapshot().Transfers[0]
}

func TestATransferWaitsForASignInAndKeepsItsDestinationOverARestart(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		f := l.withFolders()
		l.site.Set(func(r *model.Rules) { r.CutAfter = model.CopyFiles })
		id := f.upload(session.Replace).ID
		f.awaitTransfer(session.TransferNeedsSignIn)
		l.DirExists(f.there)
		l.restart()
		f.awaitTransfer(session.TransferNeedsSignIn)
		l.Equal(1, l.site.Count(model.SignIn))
		l.Equal(id, f.upload(session.Replace).ID)
		l.Equal("Copied 1 file (1 KB).", f.awaitTransfer(session.TransferDone).Status)
		l.Equal("code", textOf(f.there, "code.py"))
		l.restart()
		l.Empty(l.snapshot().Transfers)
	})
}

func TestATransferAsksBeforeItReplacesAndCanBeTriedAgain(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		copied := filepath.Join(f.there, filepath.Base(f.here))
		f.write(copied, "code.py", "theirs")
		id := f.upload(session.AskFirst).ID
		l.Equal(1, f.awaitTransfer(session.TransferAsking).Existing.Count)
		l.site.Set(func(r *model.Rules) { r.NoRoomFor = "code.py" })
		l.NoError(errorOf(l.broker.ResumeTransfer(l.ctx(), l.caller(), id, session.Replace)))
		l.Equal(session.CopyClusterFull, f.awaitTransfer(session.TransferFailed).Problem.Code)
		l.Equal("theirs", textOf(copied, "code.py"))
		l.site.Set(func(r *model.Rules) { r.NoRoomFor = "" })
		l.NoError(errorOf(l.broker.ResumeTransfer(l.ctx(), l.caller(), id, session.AskFirst)))
		f.awaitTransfer(session.TransferDone)
		l.Equal("code", textOf(copied, "code.py"))
		l.NoError(errorOf(l.broker.CancelTransfer(l.ctx(), id)))
		l.problem(errorOf(l.broker.CancelTransfer(l.ctx(), id)), session.UnknownTransfer)
	})
}

func TestACancelWithNoConnectionRemovesThePartialFileLater(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		f := l.withFolders()
		f.here = filepath.Join(f.here, "large")
		l.NoError(os.WriteFile(f.here, make([]byte, 2<<20), 0o644))
		l.NoError(os.Mkdir(f.there, 0o755))
		l.site.Set(func(r *model.Rules) { r.CutAfter = model.CopyFiles })
		id := f.upload(session.Replace).ID
		f.awaitTransfer(session.TransferNeedsSignIn)
		left := func() []string { names, _ := filepath.Glob(f.there + "/*"); return names }
		l.Len(left(), 1)
		cancelled, err := l.broker.CancelTransfer(l.ctx(), id)
		l.NoError(err)
		l.Equal(session.TransferCancelled, cancelled.State)
		l.restart()
		l.Empty(l.snapshot().Transfers)
		l.signIn()
		l.eventually("the partial file to go", func() bool { return len(left()) == 0 })
	})
}

func TestForgettingAClusterDropsItsTransfers(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: time.Hour} })
		f.upload(session.Replace)
		f.awaitTransfer(session.TransferCopying)
		l.NoError(l.broker.ForgetCluster(l.ctx(), l.caller(), l.cluster, nil))
		l.restart()
		l.Empty(l.snapshot().Transfers)
	})
}

func TestTwoFoldersCannotShareOneOnTheCluster(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		f.write(filepath.Join(f.here, "part"), "x", "x")
		l.stop(l.start(f.flags()...).Session.ID)
		other := l.TempDir()
		f.write(other, "code.py", "another project")
		for _, dir := range []string{"~/thesis", "thesis/inside"} {
			l.Contains(l.refused(session.ProjectDirTaken, "project", other, "dir", dir).Message, f.here)
		}
		l.Equal("code", textOf(f.there, "code.py"))
		l.start("project", filepath.Join(f.here, "part"), "dir", "thesis/part")
		// A folder that has been moved keeps its place there.
		moved := filepath.Join(other, "moved")
		l.NoError(os.Rename(f.here, moved))
		l.start("project", moved, "dir", "thesis")
		// One that comes back to its old place is then another.
		f.write(f.here, "code.py", "the disk is plugged in again")
		l.refused(session.ProjectDirTaken, f.flags()...)
	})
}

func TestNeitherALargeFileNorAnotherStartsQuestionHoldsAnEditUp(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		id := l.start(f.flags()...).Session.ID
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: 20 * time.Second} })
		f.write(f.there, "model.pt", strings.Repeat("weights ", 2<<20))
		f.awaitProject(id, session.ProjectCopying)
		f.write(f.here, "code.py", "edited")
		time.Sleep(25 * time.Second)
		l.Equal("edited", textOf(f.there, "code.py"))
		l.start(f.flags()...)
		l.NoFileExists(filepath.Join(f.here, "model.pt"))
		l.Equal([]string{"model.pt"}, f.sync(id, "").Fetched.First)

		l.site.Set(func(r *model.Rules) { r.Delays = nil })
		f.writeLarge(f.here, "data.bin")
		started := inBackground(func() error { return errorOf(l.try(f.flags()...)) })
		time.Sleep(time.Minute)
		f.write(f.here, "code.py", "edited again")
		time.Sleep(3 * time.Second)
		l.Equal("edited again", textOf(f.there, "code.py"))
		// The question goes with the file.
		l.NoError(os.Remove(filepath.Join(f.here, "data.bin")))
		l.NoError(started())
	})
}

func TestAnotherSessionsEndLetsALargeUploadGoOn(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		id, other := l.start(f.flags()...).Session.ID, l.runs("true", f.flags()...)
		l.site.Set(func(r *model.Rules) { r.Delays = map[model.Call]time.Duration{model.CopyFiles: time.Minute} })
		f.write(f.here, "data.bin", strings.Repeat("numbers ", 2<<20))
		l.until(id, "some of it to be sent", func(s session.Session) bool { return s.Project.Progress.Bytes > 0 })
		l.site.Job(other.JobID).Finish(0, true)
		l.until(id, "the rest", func(s session.Session) bool {
			l.False(s.Project.State == session.ProjectCopying && s.Project.Progress.Bytes == 0, "it has begun again")
			return s.Project.State == session.ProjectInStep
		})
		l.Len(textOf(f.there, "data.bin"), 16<<20)
	})
}

func TestSyncReturnsOnlyWhenAllLargeFilesAreThere(t *testing.T) {
	simulate(t, func(l *laptop) {
		f := l.withFolders()
		id := l.start(f.flags()...).Session.ID
		f.write(f.there, "y", strings.Repeat("y", 9<<20))
		f.write(filepath.Join(f.there, "new"), "x", strings.Repeat("x", 9<<20))
		// This stays in the way for good.
		f.write(f.here, ".gitignore", "data")
		f.write(f.here, "data", "a file")
		f.write(filepath.Join(f.there, "data"), "out", "in a folder")
		report := f.sync(id, "")
		l.Equal(session.ProjectIncomplete, report.Problem.Code)
		l.Subset(report.Fetched.First, []string{"y", "new/x"})
	})
}
