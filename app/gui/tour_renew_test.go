package gui

import (
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func renewScenes() []scene {
	renewing := func(s session.Session, state session.State, status i18n.ID) session.Session {
		s.Renewal = &session.Renewal{JobID: "4190", State: state, Status: i18n.Text(status), Request: s.Request}
		return s
	}
	ready := renewing(alerted(session.AlertRenewalReady, "", 9*time.Minute), session.Ready, "session.ready")
	ask := func(v *tourist) {
		v.shown(readyNotebook(nil))
		v.click("row.renew")
	}
	return []scene{
		{"renew-ask", usual, ask},
		{"renew-mistyped", usual, func(v *tourist) {
			ask(v)
			v.fill("field.time.label", "6")
			v.click("renewal.confirm")
		}},
		{"renew-refused", usual, func(v *tourist) {
			ask(v)
			v.fill("field.time.label", "30 h")
			v.click("renewal.confirm")
			refusal := problemAbout("refused-time", "", "")
			refusal.Offers = []session.Offer{{Label: about("offer.use", "24 h"), Change: settings.Change{"time": "24h"}}}
			v.answer("renew", refusal)
			v.sees(refusal.Message)
		}},
		rowsOf("renew-queued", renewing(readyNotebook(nil), session.Queued, "wait.resources")),
		rowsOf("renew-ready", ready),
		{"renew-switch", usual, func(v *tourist) {
			v.shown(ready)
			v.click("row.switch")
		}},
	}
}
