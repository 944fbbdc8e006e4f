package scheduler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	lsfJobID   = regexp.MustCompile(`Job <(\d+)> is submitted`)
	lsfRefused = regexp.MustCompile(`(?m)[Jj]ob not submitted|bsub: (command )?not found|^Usage:\s+bsub|(illegal|invalid) option`)
)

var lsfRefusals = []meaning[Refusal]{
	when(`bsub: (command )?not found`, RefusedMissing),
	when(`(?i)No such queue|no default queue`, RefusedPartition),
	when(`(?i)User cannot use the queue|queue (is|has been) closed`, RefusedAccess),
	when(`(?i)RUNLIMIT|run limit`, RefusedTime),
	when(`(?i)gpu`, RefusedGPUs),
	when(`(?i)Too (many|few) (processors|tasks)|MEMLIMIT|no suitable hosts|not enough hosts`, RefusedSize),
	when(`(?i)reservation`, RefusedReservation),
	when(`(?i)project`, RefusedAccount),
	when(`(?i)does not accept|threshold|limit`, RefusedPolicy),
}

func (*lsf) ReadSubmission(log string) Submission {
	if m := lsfJobID.FindStringSubmatch(log); m != nil {
		return Submission{ID: m[1]}
	}
	if lsfRefused.MatchString(log) {
		return Submission{Refusal: firstMatch(lsfRefusals, log, RefusedOther)}
	}
	return Submission{}
}

// Schedulers like LSF give no TERM_ reason. There the signal tells: 140 is SIGUSR2, sent at the run limit, and 130 bkill's first.
var lsfLastWords = []meaning[Ending]{
	when(`TERM_(RUNLIMIT|CPULIMIT|DEADLINE)`, TimeLimit),
	when(`TERM_(MEMLIMIT|SWAP)`, OutOfMemory),
	when(`TERM_(PREEMPT|LOAD|WINDOW)`, Preempted),
	when(`TERM_(ZOMBIE|RERUN|HOST)`, NodeFailure),
	when(`TERM_(FORCE_)?(OWNER|ADMIN)|Signal <KILL> requested|Exited (with exit code 130|by signal 2)\b`, Cancelled),
	when(`Exited (with exit code 140|by signal 12)\b`, TimeLimit),
}

func (*lsf) ReadEnding(output string) Ending { return firstMatch(lsfLastWords, output, "") }

// readLSFListing notes the id of each named job. A row's columns are empty or not, so the name is looked for among them.
func readLSFListing(out Output, names []string, ids map[string]string) error {
	if lsfNothing.MatchString(out.Stderr + "\n" + out.Stdout) {
		return nil
	}
	rows, err := rowsUnder("JOBID", out)
	for _, row := range rows {
		f := strings.Fields(row)
		for _, name := range names {
			if slices.Contains(f[1:], name) && whole(f[0]) > 0 {
				ids[name] = f[0]
			}
		}
	}
	return err
}

// lsfBreak is where LSF has cut a long line, in the middle of a word as it may be. The indent is that of a date, with or without its year.
var lsfBreak = regexp.MustCompile(`\r?\n(?: {26}| {21})`)

var (
	lsfEvent    = regexp.MustCompile(`(?m)^\w{3} (\w{3} +\d+ \d\d:\d\d(?::\d\d)?)(?: \d{4})?: (.*)$`)
	lsfHost     = regexp.MustCompile(`^(?:\[\d+\] )?(?:[Ss]tarted|Dispatched)[^<]*<(?:\d+\*)?([\w.-]+)`)
	lsfRunLimit = regexp.MustCompile(`RUNLIMIT[^\n]*\n[^\n]*?([\d.]+) min`)
	lsfReason   = regexp.MustCompile(`PENDING REASONS:\s+([^\n;]+)`)
	lsfExpected = regexp.MustCompile(`^(?:Job will start no sooner|Estimated)`)
)

var lsfPhases = map[string]Phase{
	"PEND": Pending, "WAIT": Pending, "PROV": Pending, "RUN": Running, "PSUSP": Suspended, "USUSP": Suspended, "SSUSP": Suspended,
	"DONE": Finished, "EXIT": Finished, "ZOMBI": Finishing,
}

var lsfWaits = []meaning[Wait]{
	when(`^$|New job is waiting|waiting for scheduling`, WaitUndecided),
	when(`(?i)start time|dependency|window`, WaitLater),
	when(`(?i)user group|project`, WaitGroupLimit),
	when(`(?i)user has reached|limit.* on user|user's job slot`, WaitOwnJobs),
	when(`(?i)inactivated|closed by|unavailable|unreachable`, WaitNodesDown),
	when(`(?i)priority|fairshare|reserved for`, WaitPriority),
	when(`(?i)slot|enough|not satisfied|not met|exclusive|load`, WaitResources),
}

// readLSFJobs reads the cluster's date, and then what `bjobs -l` printed.
func readLSFJobs(text string) map[string]Status {
	now, text := lsfDated(text)
	jobs := map[string]Status{}
	for _, block := range lsfBlocks(text) {
		if j, err := readLSFListed(block, now); err == nil {
			jobs[j.Name] = j.Status
		}
	}
	return jobs
}

const lsfDate = "date '+%b %e %T %Y'; "

// lsfDated takes the cluster's date from the first line, and mends the lines after it.
func lsfDated(text string) (time.Time, string) {
	date, text, _ := strings.Cut(lsfBreak.ReplaceAllString(text, ""), "\n")
	now, _ := time.Parse("Jan 2 15:04:05 2006", strings.Join(strings.Fields(date), " "))
	return now, text
}

func readLSFStatus(id, state, block string, now time.Time) Status {
	s := Status{ID: id, Phase: cmp.Or(lsfPhases[state], Unknown)}
	if limit := lsfRunLimit.FindStringSubmatch(block); limit != nil {
		s.Limit = time.Duration(min(decimal(limit[1])*60, maxDuration.Seconds())) * time.Second
	}
	s.readLSFEvents(block, now)
	if s.Phase == Pending {
		if reason := lsfReason.FindStringSubmatch(block); reason != nil {
			s.Reason = strings.TrimSpace(reason[1])
		}
		s.Wait = firstMatch(lsfWaits, s.Reason, WaitOther)
	} else if s.Phase == Finished && s.Node == "" {
		// One that ends without having begun was killed.
		s.Ending = cmp.Or(s.Ending, Cancelled)
	}
	return s
}

func (s *Status) readLSFEvents(block string, now time.Time) {
	s.Left = s.Limit
	for _, event := range lsfEvent.FindAllStringSubmatch(block, -1) {
		ago := now.Sub(lsfTime(event[1], now))
		if host := lsfHost.FindStringSubmatch(event[2]); host != nil {
			s.Node, s.Left = host[1], min(max(0, s.Limit-ago), s.Limit)
		} else if lsfExpected.MatchString(event[2]) && ago < 0 {
			s.ExpectedStart = time.Now().Add(-ago).Round(time.Minute)
		} else if !strings.HasPrefix(event[2], "Submitted") {
			s.Ending = cmp.Or(firstMatch(lsfLastWords, event[2], ""), s.Ending)
		}
	}
}

// lsfTime gives a date with no year the one that puts it nearest to now.
func lsfTime(text string, now time.Time) time.Time {
	if text = strings.Join(strings.Fields(text), " "); strings.Count(text, ":") == 1 {
		text += ":00"
	}
	t, _ := time.Parse("Jan 2 15:04:05", text)
	var near []time.Time
	for year := now.Year() - 1; year <= now.Year()+1; year++ {
		near = append(near, t.AddDate(year, 0, 0))
	}
	return slices.MinFunc(near, func(a, b time.Time) int { return cmp.Compare(a.Sub(now).Abs(), b.Sub(now).Abs()) })
}

var lsfSummary = regexp.MustCompile(`(?m)^ +(PEND +PSUSP.*)\r?\n(.*)`)

func readLSFHistory(text string) History {
	text = lsfBreak.ReplaceAllString(text, "")
	h := History{Events: []Event{}, Spent: []Spent{}}
	for _, event := range lsfEvent.FindAllStringSubmatch(text, 200) {
		h.Events = append(h.Events, Event{strings.Join(strings.Fields(event[1]), " "), strings.TrimRight(firstWords(event[2]), "; ")})
	}
	if m := lsfSummary.FindStringSubmatch(text); m != nil {
		seconds, states, counts := map[Phase]int{}, strings.Fields(m[1]), strings.Fields(m[2])
		for i, state := range states[:min(len(states), len(counts))] {
			if state != "TOTAL" {
				seconds[cmp.Or(lsfPhases[state], Unknown)] += whole(counts[i])
			}
		}
		for _, phase := range []Phase{Pending, Running, Suspended, Unknown} {
			h.Spent = append(h.Spent, Spent{phase, seconds[phase]})
		}
	}
	return h
}
