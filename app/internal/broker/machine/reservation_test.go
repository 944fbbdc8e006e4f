package machine

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestAReservationThatIsGoneBeforeItsJobIsStillNamed(t *testing.T) {
	for _, c := range []struct {
		later *scheduler.ReservationWindow
		named bool
	}{{nil, true}, {&scheduler.ReservationWindow{Name: "made flexible"}, false}} {
		w := worldAt(serving)
		w.st.Current().EndsAt = w.now.Add(time.Hour)
		w.apply(ReservationRead{Job: 1, Window: &scheduler.ReservationWindow{Closes: time.Second}})
		w.jobs[1].end(scheduler.TimeLimit, notebook.ExitSignal)
		w.apply(ReservationRead{Job: 1, Window: c.later})
		w.settle()
		require.Equal(t, session.TimeLimit, w.session().Ending)
		require.Equal(t, c.named, strings.Contains(w.session().Problem.Message, "reservation"))
	}
}

func TestOnlyAJobThatItsReservationCutShortIsNamedAndRenewedSo(t *testing.T) {
	for closes, want := range map[time.Duration]bool{30 * time.Second: true, 30 * time.Minute: false, 2 * time.Hour: false} {
		w := worldAt(serving)
		w.st.Current().EndsAt = w.now.Add(time.Hour)
		w.apply(ReservationRead{Job: 1, Window: &scheduler.ReservationWindow{Closes: closes}})
		require.WithinDuration(t, w.now.Add(min(closes, time.Hour)), w.session().EndsAt, 2*time.Second)

		renewed, _ := Step(w.st, RenewalRequested{}, w.now, &w.timing)
		require.Equal(t, closes < time.Hour, renewed.Successor().Unreserved)

		w.restart()
		w.jobs[1].end(scheduler.TimeLimit, notebook.ExitSignal)
		w.jobs[1].stage = forgotten
		w.pass(9 * time.Hour)
		w.setLink(Connected)
		w.run(10 * time.Second)
		require.Equal(t, session.TimeLimit, w.session().Ending)
		require.Equal(t, want, strings.Contains(w.session().Problem.Message, "reservation"))
	}
}
