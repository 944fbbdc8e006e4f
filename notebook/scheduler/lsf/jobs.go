package lsf

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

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

// A job with no name goes by its command, as in the short form of bjobs.
var (
	jobHeader  = regexp.MustCompile(`^Job <(\d+(?:\[\d+\])?)>,(?: ?Job Name <(.*?)>,)? ?User ?<.*?, ?Status ?<(\w+)>(?:, ?Queue ?<([^>]*)>)?(?:.*?Command ?<(.*?)>?\r?\n)?`)
	blockStart = regexp.MustCompile(`^Job <[^>]*>,`)
)

func (*lsf) List(ctx context.Context, sh scheduler.Shell) ([]scheduler.Job, error) {
	out, err := run(ctx, shell.Compressed(sh), printDate+shell.Timeout+"bjobs -a -l | "+digestScript)
	if err != nil {
		return nil, err
	}
	now, text := cutDate(out.Stdout)
	jobs, reader := []scheduler.Job{}, newJobReader(now)
	for _, block := range splitJobs(text) {
		j, err := reader.job(block)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	if len(jobs) == 0 && !noJobFound.MatchString(out.Stderr+"\n"+text) {
		return nil, shell.Failure(out.Stderr + "\n" + text)
	}
	return scheduler.Listing(arrayIDs{}, jobs)
}

// splitJobs splits what `bjobs -l` printed into one text for each job.
func splitJobs(text string) (blocks []string) {
	start, at := -1, 0
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "Job <") && blockStart.MatchString(line) {
			if start >= 0 {
				blocks = append(blocks, text[start:at])
			}
			start = at
		}
		at += len(line)
	}
	if start >= 0 {
		blocks = append(blocks, text[start:])
	}
	return blocks
}

// A jobReader reads the blocks of one answer of `bjobs -l`.
type jobReader struct {
	// now is by the cluster's clock.
	now  time.Time
	wait func(reason string) scheduler.Wait
}

func newJobReader(now time.Time) jobReader {
	return jobReader{now, parse.Memoized(waitReasons, scheduler.WaitOther)}
}

func (r jobReader) job(block string) (scheduler.Job, error) {
	head, facts, _ := strings.Cut(block, "\n")
	m := jobHeader.FindStringSubmatch(head + "\n")
	if m == nil {
		// Skipping it could make a live job look gone.
		return scheduler.Job{}, shell.Failure(block)
	}
	return scheduler.NewJob(arrayIDs{}, r.status(m[1], m[3], facts), cmp.Or(m[2], m[5]), m[4]), nil
}

func (*lsf) CancelListed(ctx context.Context, sh scheduler.Shell, chosen, _ []scheduler.Job) error {
	var ids []string
	for _, j := range chosen {
		if isJobID(j.ID) {
			ids = append(ids, j.ID)
		}
	}
	return shell.InBatches(ids, func(some []string) error {
		_, err := run(ctx, sh, shell.Timeout+"bkill "+shellescape.QuoteCommand(some))
		return err
	})
}
