package lsf

import (
	"context"
	"slices"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// digestScript unwraps the lines of `bjobs -l`, and keeps the start of those that are read, so that a long queue fits in one answer.
// The command is read only for a job with no name.
const digestScript = `awk '
function flush() {
  if (line ~ /^Job </) {
    at = index(line, ", Command <")
    print (at ? substr(line, 1, at + (line ~ /^Job <[^>]*>, ?Job Name </ ? 0 : 90)) : line)
  } else if (follows || line ~ /RUNLIMIT|PENDING REASONS|found/ || line ~ /^[A-Z][a-z][a-z] [A-Z][a-z][a-z] / && line !~ /: Submitted/) {
    print substr(line, 1, 200)
  }
  follows = line ~ /^ *[A-Z ]*(RUNLIMIT|PENDING REASONS)/
}
{ sub(/\r$/, "") }
sub(/^                          /, "") || sub(/^                     /, "") { line = line $0; next }
{ flush(); line = $0 }
END { flush() }'`

func (*lsf) List(ctx context.Context, sh scheduler.Shell) ([]scheduler.Job, error) {
	out, err := run(ctx, shell.Compressed(sh), printDate+shell.Timeout+"bjobs -a -l | "+digestScript)
	if err != nil {
		return nil, err
	}
	found, err := readJobs(out.Stdout)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && !noJobFound.MatchString(out.Stderr+"\n"+out.Stdout) {
		_, afterDate, _ := strings.Cut(out.Stdout, "\n")
		return nil, shell.Failure(out.Stderr + "\n" + afterDate)
	}
	return scheduler.Listing(arrayIDs, jobsOf(found))
}

func jobsOf(found []scheduler.Located) []scheduler.Job {
	jobs := make([]scheduler.Job, len(found))
	for i := range found {
		jobs[i] = found[i].Job
	}
	return jobs
}

// find returns the ids of those of the named jobs that LSF knows.
func (l *lsf) find(ctx context.Context, sh scheduler.Shell, names []string) (ids []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(names, func(name string) bool { return l.ids[name] == "" }) {
		out, err := run(ctx, shell.Compressed(sh), shell.Timeout+"bjobs -a -w")
		if err != nil {
			return nil, err
		}
		if err := readIDs(out, names, l.ids); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if id := l.ids[name]; id != "" {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (l *lsf) Query(ctx context.Context, sh scheduler.Shell, names []string) (map[string]scheduler.Status, error) {
	ids, err := l.find(ctx, sh, names)
	if err != nil || ids == nil {
		return map[string]scheduler.Status{}, err
	}
	found, err := l.Locate(ctx, sh, "", ids)
	return scheduler.ByName(jobsOf(found)), err
}

func (*lsf) Locate(ctx context.Context, sh scheduler.Shell, _ string, ids []string) ([]scheduler.Located, error) {
	out, err := run(ctx, sh, printDate+shell.Timeout+"bjobs -l "+shellescape.QuoteCommand(ids))
	if err != nil {
		return nil, err
	}
	found, err := readJobs(out.Stdout)
	// Each job must be described or said to be unknown, since a live one could look gone.
	if answer := out.Stderr + "\n" + out.Stdout; err == nil && len(found)+len(noJobFound.FindAllString(answer, -1)) < len(ids) {
		return nil, shell.Failure(answer)
	}
	return found, err
}

func (l *lsf) Cancel(ctx context.Context, sh scheduler.Shell, name string) error {
	ids, err := l.find(ctx, sh, []string{name})
	if err != nil || ids == nil {
		return err
	}
	return l.CancelAt(ctx, sh, scheduler.Address{ID: ids[0]})
}

func (*lsf) CancelAt(ctx context.Context, sh scheduler.Shell, at scheduler.Address) error {
	// To bkill, 0 means every job.
	if !parse.IsNumberedID(at.ID) {
		return shell.Failure(at.ID)
	}
	out, err := run(ctx, sh, shell.Timeout+"bkill "+shellescape.Quote(at.ID))
	if strings.Contains(out.Stderr, "already finished") {
		return nil
	}
	return err
}

func (*lsf) CancelListed(ctx context.Context, sh scheduler.Shell, chosen, _ []scheduler.Job) error {
	var ids []string
	for _, j := range chosen {
		if parse.IsNumberedID(j.ID) {
			ids = append(ids, j.ID)
		}
	}
	return shell.InBatches(ids, func(some []string) error {
		_, err := run(ctx, sh, shell.Timeout+"bkill "+shellescape.QuoteCommand(some))
		return err
	})
}
