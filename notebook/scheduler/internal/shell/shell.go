// Package shell runs a scheduler's commands on the login node, and turns their failures into errors. It knows no scheduler.
package shell

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
)

// Timeout goes before a command, since one that waits for a dead server would hold up the shared shell.
const Timeout = "timeout 20 "

// Failure is the error for output that is no answer.
func Failure(output string) error { return &scheduler.CommandError{Message: parse.Excerpt(output)} }

// Run makes a CommandError of a script that fails.
func Run(ctx context.Context, sh scheduler.Shell, script string) (scheduler.Output, error) {
	out, err := sh(ctx, script)
	if err == nil && out.Exit != 0 {
		const notFound = 127
		err = &scheduler.CommandError{Missing: out.Exit == notFound, Message: parse.Excerpt(out.Stderr)}
	}
	return out, err
}

// maxListing leaves over 1 KB for each of scheduler.MaxJobs.
const maxListing = 128 << 20

// Compressed returns a Shell for scripts that print a whole queue. As plain text, that can be more than
// sh carries, and would hold it for long on a slow link. A pipeline in such a script fails if any part does.
func Compressed(sh scheduler.Shell) scheduler.Shell {
	return func(ctx context.Context, script string) (scheduler.Output, error) {
		out, err := sh(ctx, "set -o pipefail\n{\n"+script+"\n} | { unset GZIP; \"$(type -P gzip || echo cat)\"; }")
		if err != nil || !strings.HasPrefix(out.Stdout, "\x1f\x8b") {
			return out, err
		}
		var text strings.Builder
		reader, err := gzip.NewReader(strings.NewReader(out.Stdout))
		if err == nil {
			_, err = io.Copy(&text, io.LimitReader(reader, maxListing+1))
		}
		switch {
		case err != nil:
			return scheduler.Output{}, Failure(out.Stderr + "\n" + err.Error())
		case text.Len() > maxListing:
			return scheduler.Output{}, scheduler.ErrOutputTooLarge
		}
		out.Stdout = text.String()
		return out, nil
	}
}

// Rows returns the lines after a table's header. A command can fail with exit status 0, so only a header shows that it had an answer.
func Rows(header string, out scheduler.Output) ([]string, error) {
	var rows []string
	found := false
	for line := range strings.Lines(out.Stdout) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, header):
			found = true
		case found && line != "":
			rows = append(rows, line)
		}
	}
	if !found {
		return nil, Failure(out.Stderr + "\n" + out.Stdout)
	}
	return rows, nil
}

// InBatches runs a command on a few hundred arguments at a time, so that none holds the shared shell for long or is too
// large for it. A batch that the scheduler refuses, as it does for a job that has just ended, does not stop the rest.
func InBatches(args []string, run func([]string) error) (failure error) {
	const maxArgs, maxBytes = 200, 64 << 10
	for len(args) > 0 {
		n := 0
		for size := 0; n < min(len(args), maxArgs) && size < maxBytes; n++ {
			size += len(args[n])
		}
		err := run(args[:n])
		if refusal, ran := errors.AsType[*scheduler.CommandError](err); err != nil && (!ran || refusal.Missing) {
			return err
		}
		failure, args = cmp.Or(failure, err), args[n:]
	}
	return failure
}
