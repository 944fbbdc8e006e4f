package broker

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// reserve keeps two cores of c1 for the user.
func (r *rig) reserve(times string) (name string) {
	r.Helper()
	name = "class-" + r.user.Name
	r.user.Admin(r, "scontrol create reservation reservationname="+name+" nodes=c1 corecnt=2 flags=ignore_jobs users="+r.user.Name+" "+times)
	r.Cleanup(func() { r.user.Admin(r, "scontrol delete reservationname="+name+" || true") })
	return name
}

func TestAJobEndsWithItsReservation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.ReservationFresh = time.Second
	r.restart()
	request := sleeper("")
	request.Reservation = r.reserve("starttime=now duration=10")
	ends := time.Now().Add(10 * time.Minute)
	id := r.begin(request)
	r.until(id, "the reservation's end", func(s session.Session) bool {
		return s.State == session.Starting && s.EndsAt.Sub(ends).Abs() < 30*time.Second
	})

	// The broker may not look within the last few seconds, so it is first told of an end that is near enough.
	r.user.Admin(t, "scontrol update reservationname="+request.Reservation+" endtime=now+55seconds")
	r.until(id, "the new end", func(s session.Session) bool { return time.Until(s.EndsAt) < time.Minute })
	r.user.Admin(t, "scontrol update reservationname="+request.Reservation+" endtime=now+5seconds")
	s := r.awaitEnding(id, session.TimeLimit)
	require.Equal(t, "The reservation ended, and the job with it.", s.Problem.Message)
	require.Equal(t, settings.Change{"reservation": ""}, s.Problem.Offers[0].Change)
}

func TestAStartBeforeItsReservationGivesTheDate(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	begins := time.Now().Add(48 * time.Hour).Truncate(time.Hour)
	request := smallRequest()
	request.Reservation = r.reserve("starttime=" + r.user.Run(t, "date +%FT%T -d "+testbed.Quote(begins.Format(time.RFC3339))) + " duration=30")
	_, err := r.try(request)
	p := expect.Problem(t, err, session.ReservationLater)
	require.Contains(t, p.Message, i18n.Moment(begins))
	require.Equal(t, []session.Offer{{Label: "Start without the reservation", Change: settings.Change{"reservation": ""}}}, p.Offers)
	r.wantJobs()

	// A batch job is meant to wait.
	s := r.submit(r.batch(request).WithCommand([]string{"true"}))
	require.Contains(t, s.Estimate, i18n.Moment(begins))
	require.Contains(t, s.Estimate, i18n.Moment(begins.Add(30*time.Minute)))
	r.stop(s.ID)
}

func TestAReservationFromTheShellOrAnArgumentCanBeLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	name := r.reserve("starttime=now+2days duration=30")
	r.user.WriteFile(t, ".bash_profile", "export SALLOC_RESERVATION="+name+" SBATCH_RESERVATION="+name+"\n")
	byArgument := sleeper(scheduler.SubmitInteractive)
	byArgument.Args = []string{"--reservation=" + name}
	for _, request := range []notebook.Request{sleeper(scheduler.SubmitInteractive), sleeper(scheduler.SubmitBatch), byArgument} {
		_, err := r.try(request)
		p := expect.Problem(t, err, session.ReservationLater)
		require.Contains(t, p.Message, name)
		outside, err := p.Offers[0].Change.Apply(request)
		r.must(err)
		require.Equal(t, request.Unreserved(), outside.Resources, "the offer and a renewal differ")
		r.stop(r.await(r.begin(outside), session.Starting).ID)
	}
}
