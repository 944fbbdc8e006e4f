package advisor

import (
	"strings"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// inReservation adds to a preview what the request's reservation means for its start and its end.
func inReservation(p session.Preview, r notebook.Request, w *scheduler.ReservationWindow) session.Preview {
	if w == nil {
		return p
	}
	now := time.Now()
	if w.Opens > 0 {
		opens := now.Add(w.Opens).Round(time.Minute)
		args := i18n.Args{"Name": session.CleanDetail(w.Name), "Date": i18n.Moment(opens)}
		p.Status, p.ExpectedStart = i18n.With("estimate.reservation-opens", args), timing.Later(p.ExpectedStart, opens)
		if !r.Postponed() {
			p.Caution = session.NewProblem(session.ReservationLater, args, "").OfferNoReservation(r)
		}
	}
	if w.Closes > 0 && w.Closes < max(w.Opens, p.ExpectedStart.Sub(now))+time.Duration(r.Time) {
		closes := i18n.With("estimate.reservation-closes", i18n.Args{"Date": i18n.Moment(now.Add(w.Closes))})
		p.Status = strings.TrimSpace(p.Status + " " + closes)
	}
	return p
}

// tooEarly is the problem of a notebook whose reservation is too far off for anyone to be waiting for it.
func tooEarly(p session.Preview, t *timing.Timing) *session.Problem {
	if p.Caution == nil || p.Caution.Code != session.ReservationLater || time.Until(p.ExpectedStart) <= t.ReservationWait {
		return nil
	}
	return p.Caution
}
