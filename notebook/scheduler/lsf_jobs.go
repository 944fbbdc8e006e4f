package scheduler

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// lsfDigest mends the lines of `bjobs -l`, and keeps the start of those that are read, so that thousands of jobs fit in one answer.
const lsfDigest = `awk '
function flush() {
  if (line ~ /^Job </) {
    at = index(line, ", Command <")
    print (at ? substr(line, 1, at + 90) : line)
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
	lsfListed = regexp.MustCompile(`^Job <(\d+(?:\[\d+\])?)>,(?: ?Job Name <(.*?)>,)? ?User ?<.*?, ?Status ?<(\w+)>(?:, ?Queue ?<([^>]*)>)?(?:.*?Command ?<(.*?)>?\r?\n)?`)
	lsfHead   = regexp.MustCompile(`(?m)^Job <[^>]*>,`)
)

func (*lsf) List(ctx context.Context, sh Shell) ([]Job, error) {
	out, err := lsfRun(ctx, sh, "set -o pipefail; "+lsfDate+patience+"bjobs -a -l | "+lsfDigest)
	if err != nil {
		return nil, err
	}
	now, text := lsfDated(out.Stdout)
	jobs := []Job{}
	for _, block := range lsfBlocks(text) {
		j, err := readLSFListed(block, now)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	if len(jobs) == 0 && !lsfNothing.MatchString(out.Stderr+"\n"+text) {
		return nil, &CommandError{Words: firstWords(out.Stderr + "\n" + text)}
	}
	return sortJobs(jobs), nil
}

// lsfBlocks splits what `bjobs -l` printed into one text for each job.
func lsfBlocks(text string) (blocks []string) {
	starts := append(lsfHead.FindAllStringIndex(text, -1), []int{len(text)})
	for i, next := range starts[1:] {
		blocks = append(blocks, text[starts[i][0]:next[0]])
	}
	return blocks
}

func readLSFListed(block string, now time.Time) (Job, error) {
	m := lsfListed.FindStringSubmatch(block)
	if m == nil {
		// Skipping it could make a live job look gone.
		return Job{}, &CommandError{Words: firstWords(block)}
	}
	_, facts, _ := strings.Cut(block, "\n")
	return Job{Status: readLSFStatus(m[1], m[3], facts, now), Name: cmp.Or(m[2], m[5]), Partition: m[4]}, nil
}

func (*lsf) CancelListed(ctx context.Context, sh Shell, chosen, _ []Job) error {
	var ids []string
	for _, j := range chosen {
		// To bkill, 0 means every job.
		if readID(j.ID).number != 0 {
			ids = append(ids, j.ID)
		}
	}
	return inTurns(ids, func(some []string) error {
		_, err := lsfRun(ctx, sh, patience+"bkill "+shellescape.QuoteCommand(some))
		return err
	})
}
