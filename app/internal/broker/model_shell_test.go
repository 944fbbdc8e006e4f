package broker_test

import (
	"context"
	"testing"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook/agent"
	"nbferry/notebook/console"
)

// A terminal is the user's end of a shell.
type terminal struct {
	typed chan console.Input
	shown chan string
	code  int
	wait  func() error
}

func (t *terminal) Read(ctx context.Context) (console.Input, error) {
	select {
	case in := <-t.typed:
		return in, nil
	case <-ctx.Done():
		return console.Input{}, ctx.Err()
	}
}

func (t *terminal) Write(out console.Output) error {
	t.shown <- string(out.Data)
	return nil
}

func (l *laptop) shell(id session.ID) *terminal {
	t := &terminal{typed: make(chan console.Input), shown: make(chan string, 10)}
	t.wait = inBackground(func() (err error) {
		t.code, err = l.broker.Shell(l.ctx(), l.caller(), id, console.Terminal{}, t)
		return err
	})
	return t
}

func TestAShellNeedsARunningJobAndNeverEndsIt(t *testing.T) {
	simulate(t, func(l *laptop) {
		id, goOn := l.holdAt(session.Queued)
		l.problem(l.shell(id).wait(), session.ShellTooEarly)
		goOn()
		s := l.await(id, session.Ready)
		joined := func() *terminal {
			t := l.shell(id)
			l.Equal(s.JobID+"$ ", <-t.shown)
			return t
		}
		t := joined()
		t.typed <- console.Input{End: true}
		l.NoError(t.wait())
		l.Equal([]int{model.ShellExit, 1}, []int{t.code, l.site.Count(model.SignIn)})

		t = joined()
		l.site.Reset()
		l.problem(t.wait(), session.ShellCutOff)
		l.site.Set(func(r *model.Rules) { r.Errors[model.Shell] = &agent.StartError{} })
		l.problem(l.shell(id).wait(), session.ShellFailed)
		l.site.Set(func(r *model.Rules) { clear(r.Errors); r.Firewall, r.NoNodeSSH = model.Rejects, true })
		l.problem(l.shell(id).wait(), session.ShellUnreachable)
		l.site.Set(func(r *model.Rules) { r.Firewall = "" })
		l.wantJobs(s.JobID)

		t = joined()
		l.stop(id)
		l.problem(t.wait(), session.ShellTooLate)
		l.problem(l.shell(id).wait(), session.ShellTooLate)
	})
}
