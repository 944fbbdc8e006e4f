package gui

import (
	"context"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
)

// reports holds the usage.Report that each world gives.
var reports sync.Map

func (w *world) Usage(context.Context, session.Caller, session.ID, session.Effort) (usage.Report, error) {
	if report, given := reports.Load(w); given {
		return report.(usage.Report), nil
	}
	return usage.Report{}, &session.Problem{Code: "not-measured"}
}
