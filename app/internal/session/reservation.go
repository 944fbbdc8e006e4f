package session

import (
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

const reservationLater Code = "reservation-later"

// offerNoReservation adds the offer to run r outside its reservation.
func (p *Problem) offerNoReservation(r notebook.Request) *Problem {
	outside := r
	if outside.Reservation = ""; r.Reservation == "" {
		outside.Resources = r.Unreserved()
	}
	return p.offer("no-reservation", "", settings.Between(r, outside))
}

// inReservation adds to a preview what the request's reservation means for its start and its end.
func (p Preview) inReservation(r notebook.Request, w *scheduler.Window) Preview {
	if w == nil {
		return p
	}
	now := time.Now()
	if w.Opens > 0 {
		opens := now.Add(w.Opens).Round(time.Minute)
		args := i18n.Args{"Name": printable(w.Name), "Date": i18n.Moment(opens)}
		p.Status, p.ExpectedStart = i18n.With("estimate.reservation-opens", args), later(p.ExpectedStart, opens)
		if !r.Postponed() {
			p.Caution = NewProblem(reservationLater, args, "").offerNoReservation(r)
		}
	}
	if w.Closes > 0 && w.Closes < max(w.Opens, p.ExpectedStart.Sub(now))+time.Duration(r.Time) {
		closes := i18n.With("estimate.reservation-closes", i18n.Args{"Date": i18n.Moment(now.Add(w.Closes))})
		p.Status = strings.TrimSpace(p.Status + " " + closes)
	}
	return p
}

// tooEarly is the problem of a notebook whose reservation is too far off for anyone to be waiting for it.
func (p Preview) tooEarly(t *Timing) *Problem {
	if p.Caution == nil || p.Caution.Code != reservationLater || time.Until(p.ExpectedStart) <= t.ReservationWait {
		return nil
	}
	return p.Caution
}

// needsWindow holds once for a job that waits in a reservation, and then from time to time while it runs, as a site can move the end.
func (j *job) needsWindow(now time.Time, t *Timing) bool {
	if j.status.Reservation == "" || strings.Contains(j.status.Reservation, ",") {
		return false
	}
	running := j.Phase == scheduler.Running
	return j.windowOf != j.status.Reservation || running && (j.windowAt.Before(j.runningAt) || now.Sub(j.windowAt) >= t.ReservationFresh)
}

// windowRead answers opWindow.
type windowRead struct {
	job         int
	reservation string
	window      *scheduler.Window
	failed      bool
}

func (e windowRead) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	if e.failed {
		j.readingWindow.fail(now, t.RetryMax, t.ReservationFresh)
		return
	}
	j.readingWindow, j.windowOf, j.windowAt = task{}, e.reservation, now
	switch {
	case j.leaving():
	case e.window == nil:
		// Slurm drops a reservation as soon as it has ended its jobs, which may be before their end is seen here.
		// If the job was taken out of it instead, the next query says so.
	case e.window.Closes == 0:
		j.ReservationEndsAt = time.Time{}
	case now.Add(e.window.Closes).Sub(j.ReservationEndsAt).Abs() > clockSlack:
		j.ReservationEndsAt = now.Add(e.window.Closes).Truncate(time.Second)
	}
}

// cutShort holds for a job whose reservation ends before its time is up.
func (j *job) cutShort() bool {
	return !j.ReservationEndsAt.IsZero() && (j.EndsAt.IsZero() || j.ReservationEndsAt.Before(j.EndsAt))
}

// deadline is when the scheduler will end a job that has begun. It is zero if that is not known, or never.
func (j *job) deadline() time.Time {
	if j.cutShort() && (j.WasReady || !j.StartedAt.IsZero()) {
		return j.ReservationEndsAt
	}
	return j.EndsAt
}

// outOfTime names a job's end by time. The scheduler has one word for its own limit and for its reservation's.
func (j *job) outOfTime(r notebook.Request, lastWords string) *Problem {
	p := NewProblem(timeLimit, nil, lastWords)
	if j.cutShort() && j.ReservationEndsAt.Sub(j.endTime()) < time.Minute {
		p.Message, p.Hint = i18n.Text("limit.reservation-ended"), i18n.Text("limit.reservation-ended-hint")
		return p.offerNoReservation(r)
	}
	return p
}
