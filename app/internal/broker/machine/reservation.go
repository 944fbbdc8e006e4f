package machine

import (
	"strings"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// needsReservationEnd holds once for a job that waits in a reservation, and then from time to time while it runs, as a site can move the end.
func (j *Job) needsReservationEnd(now time.Time, t *timing.Timing) bool {
	if j.status.Reservation == "" || strings.Contains(j.status.Reservation, ",") {
		return false
	}
	running := j.Phase == scheduler.Running
	return j.reservationRead != j.status.Reservation || running && (j.reservationReadAt.Before(j.runningAt) || now.Sub(j.reservationReadAt) >= t.ReservationFresh)
}

// ReservationRead answers OpReadReservation.
type ReservationRead struct {
	Job    int
	Name   string
	Window *scheduler.ReservationWindow
	Failed bool
}

func (e ReservationRead) apply(st *State, now time.Time, t *timing.Timing) {
	j := st.Job(e.Job)
	if e.Failed {
		j.readingReservation.fail(now, t.RetryMax, t.ReservationFresh)
		return
	}
	j.readingReservation, j.reservationRead, j.reservationReadAt = attempts{}, e.Name, now
	switch {
	case j.Leaving():
	case e.Window == nil:
		// Slurm drops a reservation as soon as it has ended its jobs, which may be before their end is seen here.
		// If the job was taken out of it instead, the next query says so.
	case e.Window.Closes == 0:
		j.ReservationEndsAt = time.Time{}
	case now.Add(e.Window.Closes).Sub(j.ReservationEndsAt).Abs() > clockSlack:
		j.ReservationEndsAt = now.Add(e.Window.Closes).Truncate(time.Second)
	}
}

// cutShort holds for a job whose reservation ends before its time is up.
func (j *Job) cutShort() bool {
	return !j.ReservationEndsAt.IsZero() && (j.EndsAt.IsZero() || j.ReservationEndsAt.Before(j.EndsAt))
}

// deadline is when the scheduler will end a job that has begun. It is zero if that is not known, or never.
func (j *Job) deadline() time.Time {
	if j.cutShort() && (j.WasReady || !j.StartedAt.IsZero()) {
		return j.ReservationEndsAt
	}
	return j.EndsAt
}

// outOfTime names a job's end by time. The scheduler has one word for its own limit and for its reservation's.
func (j *Job) outOfTime(r notebook.Request, outputTail string) *session.Problem {
	p := session.NewProblem(session.TimeLimit, nil, outputTail)
	if j.cutShort() && j.ReservationEndsAt.Sub(j.endTime()) < time.Minute {
		p.Message = i18n.Text("limit.reservation-ended")
		p.SetHint("limit.reservation-ended-hint", nil)
		return p.OfferNoReservation(r)
	}
	return p
}
