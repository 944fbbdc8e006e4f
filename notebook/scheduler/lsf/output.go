package lsf

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"
)

var (
	submittedID = regexp.MustCompile(`Job <(\d+)> is submitted`)
	refused     = regexp.MustCompile(`(?m)[Jj]ob not submitted|bsub: (command )?not found|^Usage:\s+bsub|(illegal|invalid) option`)
)

var refusals = []parse.Rule[scheduler.Refusal]{
	parse.When(`bsub: (command )?not found`, scheduler.RefusedMissing),
	parse.When(`(?i)No such queue|no default queue`, scheduler.RefusedPartition),
	parse.When(`(?i)User cannot use the queue|queue (is|has been) closed`, scheduler.RefusedAccess),
	parse.When(`(?i)RUNLIMIT|run limit`, scheduler.RefusedTime),
	parse.When(`(?i)gpu`, scheduler.RefusedGPUs),
	parse.When(`(?i)Too (many|few) (processors|tasks)|MEMLIMIT|no suitable hosts|not enough hosts`, scheduler.RefusedSize),
	parse.When(`(?i)reservation`, scheduler.RefusedReservation),
	parse.When(`(?i)project`, scheduler.RefusedAccount),
	parse.When(`(?i)does not accept|threshold|limit`, scheduler.RefusedPolicy),
}

func (*lsf) ReadSubmission(log string) scheduler.Submission {
	if m := submittedID.FindStringSubmatch(log); m != nil {
		return scheduler.Submission{ID: m[1]}
	}
	if refused.MatchString(log) {
		return scheduler.Submission{Refusal: parse.FirstMatch(refusals, log, scheduler.RefusedOther)}
	}
	return scheduler.Submission{}
}

// Schedulers like LSF give no TERM_ reason. There the signal shows why: 140 is SIGUSR2, sent at the run limit, and 130 bkill's first.
var endingMessages = []parse.Rule[scheduler.Ending]{
	parse.When(`TERM_(RUNLIMIT|CPULIMIT|DEADLINE)`, scheduler.TimeLimit),
	parse.When(`TERM_(MEMLIMIT|SWAP)`, scheduler.OutOfMemory),
	parse.When(`TERM_(PREEMPT|LOAD|WINDOW)`, scheduler.Preempted),
	parse.When(`TERM_(ZOMBIE|RERUN|HOST)`, scheduler.NodeFailure),
	parse.When(`TERM_(FORCE_)?(OWNER|ADMIN)|Signal <KILL> requested|Exited (with exit code 130|by signal 2)\b`, scheduler.Cancelled),
	parse.When(`Exited (with exit code 140|by signal 12)\b`, scheduler.TimeLimit),
}

func (*lsf) ReadEnding(output string) scheduler.Ending {
	return parse.FirstMatch(endingMessages, output, "")
}

// readIDs notes the id of each named job. A row's columns are empty or not, so the name is looked for among them.
func readIDs(out scheduler.Output, names []string, ids map[string]string) error {
	rows, err := shell.Rows("JOBID", out)
	if err != nil && noJobFound.MatchString(out.Stderr+"\n"+out.Stdout) {
		return nil
	}
	for _, row := range rows {
		f := strings.Fields(row)
		for _, name := range names {
			if slices.ContainsFunc(f[1:], func(cell string) bool { return arrayName(cell) == name }) && parse.Int(f[0]) > 0 {
				ids[name] = f[0]
			}
		}
	}
	return err
}

// unwrap joins the lines that LSF has cut, even in the middle of a word. The indent is that of a date, with or without its year.
var unwrap = strings.NewReplacer(
	"\r\n"+strings.Repeat(" ", 26), "", "\n"+strings.Repeat(" ", 26), "", "\r\n"+strings.Repeat(" ", 21), "", "\n"+strings.Repeat(" ", 21), "",
).Replace

var (
	eventLine     = regexp.MustCompile(`(?m)^\w{3} (\w{3} +\d+ \d\d:\d\d(?::\d\d)?)(?: \d{4})?: (.*)$`)
	startEvent    = regexp.MustCompile(`^(?:\[\d+\] )?(?:[Ss]tarted|Dispatched)[^<]*<(?:\d+\*)?([\w.-]+)`)
	runLimit      = regexp.MustCompile(`RUNLIMIT[^\n]*\n[^\n]*?([\d.]+) min`)
	pendingReason = regexp.MustCompile(`PENDING REASONS:\s+([^\n;]+)`)
	expectedStart = regexp.MustCompile(`^(?:Job will start no sooner|Estimated)`)
)

var phases = map[string]scheduler.Phase{
	"PEND": scheduler.Pending, "WAIT": scheduler.Pending, "PROV": scheduler.Pending, "RUN": scheduler.Running, "PSUSP": scheduler.Suspended, "USUSP": scheduler.Suspended, "SSUSP": scheduler.Suspended,
	"DONE": scheduler.Finished, "EXIT": scheduler.Finished, "ZOMBI": scheduler.Finishing,
}

var waitReasons = []parse.Rule[scheduler.Wait]{
	parse.When(`^$|New job is waiting|waiting for scheduling`, scheduler.WaitUndecided),
	parse.When(`(?i)start time|dependency|window`, scheduler.WaitLater),
	parse.When(`(?i)user group|project`, scheduler.WaitGroupLimit),
	parse.When(`(?i)user has reached|limit.* on user|user's job slot`, scheduler.WaitOwnJobs),
	parse.When(`(?i)inactivated|closed by|unavailable|unreachable`, scheduler.WaitNodesDown),
	parse.When(`(?i)priority|fairshare|reserved for`, scheduler.WaitPriority),
	parse.When(`(?i)slot|enough|not satisfied|not met|exclusive|load`, scheduler.WaitResources),
}

// readJobs reads the cluster's date, and then what `bjobs -l` printed.
func readJobs(text string) map[string]scheduler.Status {
	now, text := cutDate(text)
	var jobs []scheduler.Job
	reader := newJobReader(now)
	for _, block := range splitJobs(text) {
		if j, err := reader.job(block); err == nil {
			if j.Array != "" {
				j.Name = arrayName(j.Name)
			}
			jobs = append(jobs, j)
		}
	}
	return scheduler.ByName(jobs)
}

const printDate = "date '+%b %e %T %Y'; "

// cutDate takes the cluster's date from the first line, and unwraps the lines after it.
func cutDate(text string) (time.Time, string) {
	date, text, _ := strings.Cut(unwrap(text), "\n")
	now, _ := time.Parse("Jan 2 15:04:05 2006", strings.Join(strings.Fields(date), " "))
	return now, text
}

func (r jobReader) status(id, state, block string) scheduler.Status {
	s := scheduler.Status{ID: id, Phase: cmp.Or(phases[state], scheduler.Unknown)}
	if limit := runLimit.FindStringSubmatch(block); limit != nil {
		s.Limit = time.Duration(min(parse.Decimal(limit[1])*60, scheduler.MaxDuration.Seconds())) * time.Second
	}
	readEvents(&s, block, r.now)
	if s.Phase == scheduler.Pending {
		if reason := pendingReason.FindStringSubmatch(block); reason != nil {
			s.Reason = strings.TrimSpace(reason[1])
		}
		s.Wait = r.wait(s.Reason)
	} else if s.Phase == scheduler.Finished && s.Node == "" {
		// One that ends without having begun was killed.
		s.Ending = cmp.Or(s.Ending, scheduler.Cancelled)
	}
	return s
}

func readEvents(s *scheduler.Status, block string, now time.Time) {
	s.Left = s.Limit
	for _, event := range eventLine.FindAllStringSubmatch(block, -1) {
		ago := now.Sub(eventTime(event[1], now))
		if host := startEvent.FindStringSubmatch(event[2]); host != nil {
			s.Node, s.Left = host[1], min(max(0, s.Limit-ago), s.Limit)
		} else if expectedStart.MatchString(event[2]) && ago < 0 {
			s.ExpectedStart = time.Now().Add(-ago).Round(time.Minute)
		} else if !strings.HasPrefix(event[2], "Submitted") {
			s.Ending = cmp.Or(parse.FirstMatch(endingMessages, event[2], ""), s.Ending)
		}
	}
}

// eventTime gives a date with no year the one that puts it nearest to now.
func eventTime(text string, now time.Time) time.Time {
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

var timeSummary = regexp.MustCompile(`(?m)^ +(PEND +PSUSP.*)\r?\n(.*)`)

func readHistory(text string) scheduler.History {
	text = unwrap(text)
	h := scheduler.History{Events: []scheduler.Event{}, Spent: []scheduler.Spent{}}
	for _, event := range eventLine.FindAllStringSubmatch(text, 200) {
		h.Events = append(h.Events, scheduler.Event{When: strings.Join(strings.Fields(event[1]), " "), What: strings.TrimRight(parse.Excerpt(event[2]), "; ")})
	}
	if m := timeSummary.FindStringSubmatch(text); m != nil {
		seconds, states, counts := map[scheduler.Phase]int{}, strings.Fields(m[1]), strings.Fields(m[2])
		for i, state := range states[:min(len(states), len(counts))] {
			if state != "TOTAL" {
				seconds[cmp.Or(phases[state], scheduler.Unknown)] += parse.Int(counts[i])
			}
		}
		for _, phase := range []scheduler.Phase{scheduler.Pending, scheduler.Running, scheduler.Suspended, scheduler.Unknown} {
			h.Spent = append(h.Spent, scheduler.Spent{Phase: phase, Seconds: seconds[phase]})
		}
	}
	return h
}
