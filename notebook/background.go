package notebook

import (
	"context"
	"strconv"
	"strings"
	"time"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

const (
	// backgroundTimeout ends work that nobody waits for any longer, where ctx sets no time.
	backgroundTimeout = time.Hour
	// backgroundMaxOutput is where collect cuts the output, so that it fits in one answer of the shell.
	backgroundMaxOutput = 4_000_000
	// A script is polled at once, and then less often, down to longestPoll.
	shortestPoll, longestPoll = 20 * time.Millisecond, time.Second
)

// inBackground returns the Site with a Shell that runs each script in the background, and holds
// the real one only for a moment at a time. So slow work never delays a start or a stop.
func (s Site) inBackground() Site {
	direct := s
	s.Shell = direct.runInBackground
	return s
}

func (s Site) runInBackground(ctx context.Context, script string) (scheduler.Output, error) {
	call := func(ctx context.Context, function string, args ...string) (map[string]string, error) {
		// The shell's own limit on each call applies, and a call that is cut off could lose the folder's name.
		parts, err := s.callIn(context.WithoutCancel(ctx), remote.Background, function, args...)
		return byName(parts), err
	}
	limit := backgroundTimeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline) + 5*time.Second
	}
	answer, err := call(ctx, "start_background", strconv.Itoa(int(limit.Seconds())), script)
	folder := answer["folder"]
	for wait := shortestPoll; err == nil && answer["exit"] == ""; wait = min(wait*3/2, longestPoll) {
		select {
		case <-ctx.Done():
			_, _ = call(ctx, "abandon", folder) // Otherwise it ends at its limit.
			return scheduler.Output{}, ctx.Err()
		case <-time.After(wait):
			answer, err = call(ctx, "collect", folder, "0")
		}
	}
	if len(answer["out"]) >= backgroundMaxOutput {
		return scheduler.Output{}, scheduler.ErrOutputTooLarge
	}
	exit, _ := strconv.Atoi(strings.TrimSpace(answer["exit"]))
	return scheduler.Output{Stdout: answer["out"], Stderr: answer["err"], Exit: exit}, err
}
