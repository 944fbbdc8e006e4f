package scheduler

import (
	"context"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

func (*lsf) Locate(ctx context.Context, sh Shell, _ string, ids []string) ([]Located, error) {
	out, err := lsfRun(ctx, sh, lsfDate+patience+"bjobs -l "+shellescape.QuoteCommand(ids))
	if err != nil {
		return nil, err
	}
	now, text := lsfDated(out.Stdout)
	var jobs []Located
	for _, block := range lsfBlocks(text) {
		j, err := readLSFListed(block, now)
		if err != nil {
			return nil, err
		}
		found := Located{Job: j, Age: maxDuration}
		found.Command, _, _ = strings.Cut(block, "\n")
		if submitted := lsfEvent.FindStringSubmatch(block); submitted != nil {
			found.Age = now.Sub(lsfTime(submitted[1], now))
		}
		jobs = append(jobs, found)
	}
	return jobs, accountedFor(out, len(jobs), len(ids))
}

func (*lsf) CancelAt(ctx context.Context, sh Shell, at Address) error { return bkill(ctx, sh, at.ID) }
