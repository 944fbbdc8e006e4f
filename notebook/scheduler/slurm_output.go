package scheduler

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The reason comes last because it is free text. The partition shares its field with the reservation.
const (
	squeueFormat = "%i|%j|%T|%N|%l|%L|%S|%P %v|%r"
	squeueFields = 9
)

// rowsUnder returns the lines after a table's header. squeue can fail with exit
// status 0, so only a header with no complaint beside it shows that it had an answer.
func rowsUnder(header string, out Output) ([]string, error) {
	var rows []string
	found := false
	for line := range strings.Lines(out.Stdout) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, header):
			found = true
		case found && line != "" && !strings.HasPrefix(line, "CLUSTER:"):
			rows = append(rows, line)
		}
	}
	if !found || squeueFailure.MatchString(out.Stderr) {
		return nil, &CommandError{Words: firstWords(out.Stderr + "\n" + out.Stdout)}
	}
	return rows, nil
}

var squeueFailure = regexp.MustCompile(`slurm_load_\w+ error|Unable to contact|timed out|Invalid user`)

func readSqueue(out Output) (map[string]Status, error) {
	rows, err := rowsUnder("JOBID|", out)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, row := range rows {
		f := strings.SplitN(row, "|", squeueFields)
		if len(f) != squeueFields {
			// Skipping it could make a live job look gone.
			return nil, &CommandError{Words: firstWords(row)}
		}
		jobs = append(jobs, Job{Status: readSqueueRow(f), Name: f[1]})
	}
	return ByName(jobs), nil
}

func readSqueueRow(f []string) Status {
	state, reason := f[2], f[8]
	partition, reservation, _ := strings.Cut(f[7], " ")
	s := Status{ID: f[0], Phase: Unknown, Ending: slurmEndings[state], Reservation: strings.Join(names(reservation), ",")}
	if phase, known := slurmPhases[state]; known {
		s.Phase = phase
	}
	if limit, limited := slurmSeconds(f[4]); limited {
		left, _ := slurmSeconds(f[5])
		s.Limit, s.Left = time.Duration(limit)*time.Second, time.Duration(left)*time.Second
	}
	if s.Phase != Pending {
		s.Node = f[3]
		return s
	}
	if start, err := strconv.ParseInt(f[6], 10, 36); err == nil {
		s.ExpectedStart = time.Unix(start, 0)
	}
	s.Reason, s.Wait = reason, firstMatch(slurmWaits, reason, WaitOther)
	if state == "CONFIGURING" {
		s.Wait = WaitBooting
	}
	// With several partitions, the reason may speak of only one of them.
	if why := firstMatch(slurmHopeless, reason, ""); why == RefusedReservation || !strings.Contains(partition, ",") {
		s.Hopeless = why
	}
	return s
}

var slurmPhases = map[string]Phase{
	"PENDING": Pending, "CONFIGURING": Pending, "REQUEUED": Pending, "REQUEUE_HOLD": Pending,
	"REQUEUE_FED": Pending, "RESV_DEL_HOLD": Pending, "SPECIAL_EXIT": Pending,
	"RUNNING": Running, "RESIZING": Running, "SIGNALING": Running,
	"SUSPENDED": Suspended, "STOPPED": Suspended,
	"COMPLETING": Finishing, "STAGE_OUT": Finishing,
	"COMPLETED": Finished, "FAILED": Finished, "CANCELLED": Finished, "TIMEOUT": Finished, "DEADLINE": Finished,
	"OUT_OF_MEMORY": Finished, "PREEMPTED": Finished, "NODE_FAIL": Finished, "BOOT_FAIL": Finished,
}

var slurmEndings = map[string]Ending{
	"CANCELLED": Cancelled, "TIMEOUT": TimeLimit, "DEADLINE": TimeLimit, "OUT_OF_MEMORY": OutOfMemory,
	"PREEMPTED": Preempted, "NODE_FAIL": NodeFailure, "BOOT_FAIL": NodeFailure,
}

// slurmShutOut matches what a partition's lists of groups, accounts and QOS give. Most are sentences.
const slurmShutOut = `^Job's (QOS|account) not (permitted|known)|^uid \d+ not in group permitted|^(QOS|Account)NotAllowed$`

// Only limits on a single job are certain. InvalidAccount, BadConstraints and
// PartitionConfig are also given for jobs that do start later.
var slurmHopeless = []meaning[Refusal]{
	when(`^PartitionTimeLimit$|^(QOS|Assoc)MaxWallDurationPerJob`, RefusedTime),
	when(`^QOSMinGRES$|^(QOS|Assoc)MaxGRESPer(Job|Node)`, RefusedGPUs),
	when(`^(QOS|Assoc)Max\w+Per(Job|Node)`, RefusedPolicy),
	when(`^Reservation(Deleted|Invalid| .+ (was deleted|is invalid))$`, RefusedReservation),
	when(slurmShutOut, RefusedAccess),
}

var slurmWaits = []meaning[Wait]{
	when(`^(None|)$`, WaitUndecided),
	when(slurmShutOut, WaitMaybeAlways),
	when(`^(QOS|Assoc)Grp(Wall|(CPU|Cpu|Mem|Memory|Node|GRES|Billing|Energy|BB|License|Unknown)Minutes)`, WaitUsedUp),
	when(`Reserved for maintenance`, WaitMaintenance),
	when(`^Priority$`, WaitPriority),
	when(`^(Resources|Licenses)$`, WaitResources),
	when(`^(BeginTime|Reservation|Dependency)$`, WaitLater),
	when(`^JobHeld|held`, WaitHeld),
	when(`PerUser|^AssocMaxJobs|^JobArrayTaskLimit`, WaitOwnJobs),
	when(`Grp|PerAccount`, WaitGroupLimit),
	when(`^ReqNodeNotAvail|^Nodes required|^NodeDown|^Partition(Down|Inactive)`, WaitNodesDown),
	when(`^Partition|PerJob|^QOSMin|^Invalid|NotAllowed|^BadConstraints|NeverSatisfied`, WaitMaybeAlways),
}

var (
	slurmJobID = regexp.MustCompile(`(?:(?:Pending|Granted) job allocation|Submitted batch job) (\d+)|(?m:^(\d+)(?:;\S+)?\r?$)`)
	// salloc does not name the cluster, so the submit command first prints those that the shell points at.
	slurmCluster = regexp.MustCompile(`(?m)(?:^SLURM_CLUSTERS=|Submitted batch job \d+ on cluster |^\d+;)([\w.,-]+)\r?$`)
	// After these the request may still have reached the controller.
	slurmUnsure  = regexp.MustCompile(`Socket timed out|(send|receive|shutdown) failure|Zero Bytes were transmitted|Unexpected message`)
	slurmRefused = regexp.MustCompile(`(?m)submission failed|submit/allocate failed|: (command )?not found|` +
		`(unrecognized|invalid) option|requires an argument|is ambiguous|^(salloc|sbatch): (error: Invalid|fatal:)`)
)

var slurmRefusals = []meaning[Refusal]{
	when(`(salloc|sbatch): (command )?not found`, RefusedMissing),
	when(`Unable to contact slurm controller`, RefusedDown),
	when(`(?i)invalid account|following accounts|multiple \S+ allocations`, RefusedAccount),
	when(`(?i)invalid partition|No partition specified`, RefusedPartition),
	when(`(?i)not permitted to use this partition`, RefusedAccess),
	when(`(?i)generic resource|QOSMinGRES|invalid (gres|tres)`, RefusedGPUs),
	when(`(?i)time limit is invalid|MaxWallDuration`, RefusedTime),
	when(`(?i)reservation is invalid|access denied to requested reservation|reservation not usable`, RefusedReservation),
	when(`(?i)node configuration is not available|specification can not be satisfied|more processors requested|`+
		`node count specification invalid|invalid feature specification`, RefusedSize),
	when(`(?i)violates accounting/QOS policy|invalid qos`, RefusedPolicy),
}

func (slurm) ReadSubmission(log string) Submission {
	// A log that is still being written may end in half an id.
	log = log[:strings.LastIndexByte(log, '\n')+1]
	var bare, cluster string
	for _, m := range slurmCluster.FindAllStringSubmatch(log, -1) {
		cluster = m[1]
	}
	for _, m := range slurmJobID.FindAllStringSubmatch(log, -1) {
		if m[1] != "" {
			return Submission{ID: m[1], Cluster: cluster}
		}
		bare = m[2]
	}
	switch {
	case slurmUnsure.MatchString(log):
		return Submission{Cluster: cluster}
	case slurmRefused.MatchString(log):
		return Submission{Refusal: firstMatch(slurmRefusals, log, RefusedOther)}
	}
	return Submission{ID: bare, Cluster: cluster}
}

// A kernel that the system killed for its memory need not end the job, so that
// cause counts only where no other is given.
var slurmLastWords = []meaning[Ending]{
	when(`DUE TO TIME LIMIT|has exceeded its time limit`, TimeLimit),
	when(`DUE TO PREEMPTION`, Preempted),
	when(`DUE TO NODE FAILURE|error: Node failure on`, NodeFailure),
	when(`srun: forcing job termination|srun: (Hangup|Terminated)|Job aborted due to signal`, SubmitterKilled),
	when(`[Ee]xceeded (job )?memory limit|task \d+: Out Of Memory`, OutOfMemory),
	// salloc lets go by itself when its srun ends, and srun says so unless it was killed.
	when(`(ready for job|Granted job allocation \d+)\r?\nsalloc: Relinquishing job allocation`, SubmitterKilled),
	when(`\*\*\* (JOB|STEP) \S+ ON \S+ CANCELLED AT|has been (revoked|cancelled)`, Cancelled),
	when(`oom[-_]kill`, OutOfMemory),
}

func (slurm) ReadEnding(output string) Ending { return firstMatch(slurmLastWords, output, "") }

var (
	slurmAccountList = regexp.MustCompile(`(?im)\baccounts: *(\S.*)$`)
	slurmAccountName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// AccountsIn finds the accounts that a refusal lists for the user to choose from.
func AccountsIn(words string) (accounts []string) {
	for _, m := range slurmAccountList.FindAllStringSubmatch(words, -1) {
		for name := range strings.FieldsSeq(strings.ReplaceAll(m[1], ",", " ")) {
			if slurmAccountName.MatchString(name) && !slices.Contains(accounts, name) {
				accounts = append(accounts, name)
			}
		}
	}
	return accounts
}
