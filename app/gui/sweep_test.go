package gui

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestTheBatchFormAsksForASweep(t *testing.T) {
	laterRun(t, func(s *student) {
		batch.Show(s.u.Frame, s.u.actions, thesis)
		s.settle()
		s.fill("Command", "fit --rate {rate}")
		s.fill("How long may it run?", "1h")
		s.click("Run it many times, with different values")
		s.fill("Values, one name to a line", "rate = 0.1, 0.01\r\n\r\nmodel: a, b")
		s.click("Submit")
		s.sees("is not a name with its values")
		s.called()
		s.fill("Values, one name to a line", "rate = 0.1, 0.01\r\n\r\nmodel\u00a0= a")
		s.fill("Numbered runs", "1-3%2")
		s.sees("That makes 6 tasks")
		s.click("Submit")
		want := &notebook.Sweep{Range: "1-3%2", Each: []notebook.Variable{{Name: "rate", Values: []string{"0.1", "0.01"}}, {Name: "model", Values: []string{"a"}}}}
		require.Equal(t, want, s.called("run").run.Work.Sweep)
	})
}

func TestASweepIsOneRowWithItsTasksOneNotificationAndARetry(t *testing.T) {
	laterRun(t, func(s *student) {
		running := runningSweep()
		s.shown(running)
		s.sees("2 of 24 finished, 2 failed, 4 running, 16 waiting")
		s.click("Show tasks")
		s.sees("Task 2 · rate=0.1, seed=2", "ValueError: loss = nan", "1 to 20 of 24")
		s.click("Next")
		s.sees("Task 24")
		s.click("Only those that failed")
		s.seesNo("Task 24")
		s.click("Output")
		s.called("logs " + string(running.ID) + "_2 -32768")
		s.click("Back", "Back")
		s.notified()

		failed := failedSweep()
		failed.ID = running.ID
		s.shown(failed)
		s.notified(failed.Problem.Message + " " + failed.Problem.Hint)
		s.wait(time.Second)
		s.click("Retry the failed", "Retry the failed")
		require.Equal(t, failed.ID, s.called("run").run.Retries)

		s.shown(endedSweep("late", session.TimeLimit.Problem()))
		s.click("Retry with more time")
		retry := s.called("run").run
		require.Equal(t, []any{session.ID("late"), settings.Change{"time": (2 * failed.Request.Time).String()}}, []any{retry.Retries, retry.Given})

		s.shown(endedSweep("stopped", session.Stopped.Problem()))
		s.click("Earlier (1)")
		s.sees("21 of 24 finished, 3 stopped", "Run the rest")
	})
}
