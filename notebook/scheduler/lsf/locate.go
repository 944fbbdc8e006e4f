package lsf

import (
	"context"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

func (*lsf) Locate(ctx context.Context, sh scheduler.Shell, _ string, ids []string) ([]scheduler.Located, error) {
	out, err := run(ctx, sh, printDate+shell.Timeout+"bjobs -l "+shellescape.QuoteCommand(ids))
	if err != nil {
		return nil, err
	}
	now, text := cutDate(out.Stdout)
	var jobs []scheduler.Located
	reader := newJobReader(now)
	for _, block := range splitJobs(text) {
		j, err := reader.job(block)
		if err != nil {
			return nil, err
		}
		found := scheduler.Located{Job: j, Age: scheduler.MaxDuration}
		found.Command, _, _ = strings.Cut(block, "\n")
		if submitted := eventLine.FindStringSubmatch(block); submitted != nil {
			found.Age = now.Sub(eventTime(submitted[1], now))
		}
		jobs = append(jobs, found)
	}
	return jobs, requireAll(out, len(jobs), len(ids))
}

func (*lsf) CancelAt(ctx context.Context, sh scheduler.Shell, at scheduler.Address) error {
	return bkill(ctx, sh, at.ID)
}
