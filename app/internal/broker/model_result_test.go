package broker_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

const oneDay = 24 * time.Hour

func (l *laptop) resultsOf(id session.ID) results.Job {
	return results.Job{Broker: session.ServiceOf(l.broker), Caller: l.caller(), ID: id}
}

func (l *laptop) runsNotebook() (session.Session, *model.Job) {
	l.Helper()
	s, err := l.run(l.withWork(notebook.WorkNotebook, "train.ipynb", "{}"))
	l.NoError(err)
	return l.await(s.ID, session.Running), l.site.Job(s.JobID)
}

// savesNotebook has the job write its copy, and waits until the broker knows of that.
func (l *laptop) savesNotebook(s session.Session, text string) string {
	path := l.site.Job(s.JobID).SaveNotebook(text)
	l.until(s.ID, "the executed copy", func(s session.Session) bool { return s.Work.Result != "" })
	return path
}

func (l *laptop) finishes(code int) session.Session {
	s := l.runs("make")
	l.site.Job(s.JobID).Finish(code, true)
	l.awaitClosedFolder(s.ID)
	return l.await(s.ID, session.Ended)
}

// comesBackAfter has nbferry closed for that long, and then signs in.
func (l *laptop) comesBackAfter(d time.Duration) {
	l.quit()
	time.Sleep(d)
	l.restart()
	l.signIn()
}

func (l *laptop) wantKept(want bool, sessions ...session.Session) {
	l.Helper()
	for _, s := range sessions {
		hasFolder, _ := l.site.HasFolder(string(s.ID))
		l.Equal([]bool{want, want}, []bool{l.session(s.ID).ID != "", hasFolder}, "listed and folder, for %s", s.Ending)
	}
}

func TestAResultStaysUntilItIsSeenAndAWeekMore(t *testing.T) {
	simulate(t, func(l *laptop) {
		finished, failed, looked, stopped := l.finishes(0), l.finishes(1), l.finishes(0), l.runs("make")
		l.NoError(l.broker.MarkSeen(l.ctx(), looked.ID))
		l.NoError(l.broker.MarkSeen(l.ctx(), stopped.ID))
		l.stop(stopped.ID)
		l.awaitClosedFolder(stopped.ID)
		l.restart()
		l.True(l.session(looked.ID).Seen)
		l.False(l.session(stopped.ID).Seen, "it was live when it was marked")
		l.problem(l.broker.MarkSeen(l.ctx(), "nosuch"), session.UnknownSession)

		l.comesBackAfter(30 * oneDay)
		l.wantKept(false, looked, stopped)
		l.wantKept(true, finished, failed)
		l.Contains(l.printed(failed.ID), "began")

		l.NoError(l.broker.MarkSeen(l.ctx(), finished.ID))
		l.comesBackAfter(6 * oneDay)
		l.wantKept(true, finished, failed)
		l.NoError(l.broker.MarkSeen(l.ctx(), finished.ID))
		l.comesBackAfter(2 * oneDay)
		l.wantKept(false, finished)

		l.comesBackAfter(51 * oneDay)
		l.wantKept(true, failed)
		l.comesBackAfter(2 * oneDay)
		l.wantKept(false, failed)
	})
}

func TestOnlyTheNewestHundredUnseenResultsOutstayTheirWeek(t *testing.T) {
	simulate(t, func(l *laptop) {
		var all []session.Session
		for range 102 {
			all = append(all, l.finishes(0))
		}
		l.quit()
		// By then only the first is over a week old beside the hundred after it.
		time.Sleep(time.Until(all[100].EndedAt.Add(7*oneDay)) + all[101].EndedAt.Sub(all[100].EndedAt)/2)
		l.Len(broker.StoredSessions(l.config.StateDir), 101)
		l.restart()
		l.Empty(l.session(all[0].ID).ID)
		l.NotEmpty(l.session(all[1].ID).ID)
		l.eventually("the next to go while the broker runs", func() bool { return l.session(all[1].ID).ID == "" })
		l.Len(l.snapshot().Sessions, 100)
	})
}

func TestAResultIsFetchedAfterOneSignInEvenWithoutItsSessionsFolder(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		s, job := l.runsNotebook()
		_, _, err := l.resultsOf(s.ID).Notebook(l.ctx())
		l.problem(err, session.ResultNotYet)

		// All the rest happens while this computer is off.
		l.quit()
		text := strings.Repeat("figure ", notebook.PieceSize/3)
		path := job.SaveNotebook(text)
		job.Finish(0, true)
		time.Sleep(time.Hour)
		l.restart()
		signIns := l.site.Count(model.SignIn)
		got, stood, err := l.resultsOf(s.ID).Notebook(l.ctx())
		l.NoError(err)
		l.True(string(got) == text)
		l.Equal([]any{session.Finished, signIns + 1, 3}, []any{stood.Ending, l.site.Count(model.SignIn), l.site.Count(model.ReadPiece)})

		l.site.RemoveFolder(string(s.ID))
		l.comesBackAfter(30 * oneDay)
		saved, err := l.resultsOf(s.ID).Download(l.ctx(), stood, l.TempDir())
		l.NoError(err)
		l.Equal([]string{filepath.Base(path)}, saved.Files)
		l.Len(saved.Missing, 1, "the model has no output file")

		l.site.Set(func(r *model.Rules) { delete(r.Files, path) })
		_, _, err = l.resultsOf(s.ID).Notebook(l.ctx())
		l.Contains(l.problem(err, session.JobFileMissing).Message, path)
		_, _, err = l.resultsOf(l.finishes(1).ID).Notebook(l.ctx())
		l.problem(err, session.ResultNone)
	})
}

func TestANotebookThatIsSavedWhileItIsFetchedComesWhole(t *testing.T) {
	simulate(t, func(l *laptop) {
		s, job := l.runsNotebook()
		cells := strings.Repeat("a", 2*notebook.PieceSize)
		fetch := func(saves ...string) (text string, reads int, err error) {
			l.savesNotebook(s, cells+"]")
			from, before := l.resultsOf(s.ID), l.site.Count(model.ReadPiece)
			from.Progress = func(int64, int64) {
				if len(saves) > 0 {
					job.SaveNotebook(saves[0])
					saves = saves[1:]
				}
			}
			got, _, err := from.Notebook(l.ctx())
			return string(got), l.site.Count(model.ReadPiece) - before, err
		}
		text, reads, err := fetch(cells+"b]", cells+"bc]")
		l.Equal([]any{true, 3, nil}, []any{text == cells+"bc]", reads, err}, "it goes on where it was")
		text, _, err = fetch("b" + cells)
		l.Equal([]any{true, nil}, []any{text == "b"+cells, err}, "it begins again")
		_, _, err = fetch("b"+cells, "c"+cells, "d"+cells, "e"+cells)
		l.problem(err, session.JobFileChanging)
	})
}

func TestADownloadThatIsCutOffSignsInNoMoreAndLeavesNoPart(t *testing.T) {
	simulateEach(t, map[string]bool{"lost": false, "cancelled": true}, func(l *laptop, _ string, cancelled bool) {
		l.site.Set(secondFactor)
		s, _ := l.runsNotebook()
		l.savesNotebook(s, "{}")
		l.site.Set(func(r *model.Rules) { r.Files[s.Work.Output] = strings.Repeat("epoch\n", notebook.PieceSize) })
		ctx, cancel := context.WithCancel(l.ctx())
		defer cancel()
		from, dials := l.resultsOf(s.ID), l.site.Count(model.Dial)
		from.Progress = func(done, size int64) {
			if done < size && cancelled {
				cancel()
			} else if done < size {
				l.site.Set(func(r *model.Rules) { r.CutBefore = model.ReadPiece })
			}
		}
		saved, err := from.Download(ctx, s, l.TempDir())
		if cancelled {
			l.ErrorIs(err, context.Canceled)
		} else {
			l.problem(err, session.JobFileCutOff)
		}
		left, _ := os.ReadDir(saved.Folder)
		l.Len(left, 1)
		l.Equal([]any{[]string{left[0].Name()}, true, dials}, []any{saved.Files, saved.Unfinished, l.site.Count(model.Dial)})
	})
}
