package slurm

import (
	"strings"
	"testing"
	"time"

	"nbferry/notebook/scheduler"

	"github.com/stretchr/testify/require"
)

const condo = `
@partitions
PartitionName=cpu AllowAccounts=ALL AllowQos=ALL Default=YES State=UP
PartitionName=a-hidden AllowAccounts=ALL AllowQos=ALL Hidden=YES State=UP
PartitionName=b-owner AllowAccounts=ALL AllowQos=owner State=UP
PartitionName=c-brief AllowAccounts=ALL AllowQos=brief State=UP
PartitionName=d-denied AllowAccounts=ALL DenyQos=normal,brief State=UP
PartitionName=e-class AllowAccounts=def-class AllowQos=ALL State=UP
PartitionName=f-not-pi DenyAccounts=def-pi AllowQos=ALL State=UP
PartitionName=g-faculty AllowAccounts=def-class,science AllowQos=ALL State=UP
PartitionName=h-down AllowAccounts=ALL AllowQos=ALL State=DOWN
PartitionName=open AllowAccounts=ALL AllowQos=normal,owner State=UP
@nodes
4|cpu|idle|64|256000|(null)|gpu:0|(null)
9|a-hidden,b-owner,d-denied|idle|64|256000|gpu:a100:4|gpu:0|(null)
1|c-brief,e-class,f-not-pi,g-faculty,h-down,open|mixed|64|256000|gpu:a100:4|gpu:a100:3|(null)
@associations
def-pi|brief,normal|normal||
def-class|normal|||
def-lab|normal|||open
@default
def-pi
@parents
def-pi|science
def-class|root
def-lab|root
science|root
`

func TestAccess(t *testing.T) {
	type r = scheduler.Resources
	inv := readSurvey(condo)
	for _, c := range []struct {
		partition string
		asked     r
		want      scheduler.Access
	}{
		{"open", r{}, scheduler.AccessAllowed}, {"a-hidden", r{}, scheduler.AccessAllowed}, {"b-owner", r{}, scheduler.AccessDenied}, {"d-denied", r{}, scheduler.AccessDenied},
		{"c-brief", r{}, scheduler.AccessNotByDefault}, {"c-brief", r{QOS: "brief"}, scheduler.AccessAllowed}, {"c-brief", r{QOS: "normal"}, scheduler.AccessDenied},
		{"c-brief", r{Args: []string{"--qos=brief"}}, scheduler.AccessAllowed}, {"c-brief", r{Account: "def-class"}, scheduler.AccessDenied},
		{"e-class", r{}, scheduler.AccessNotByDefault}, {"e-class", r{Account: "def-pi"}, scheduler.AccessDenied}, {"e-class", r{Args: []string{"-Adef-class"}}, scheduler.AccessAllowed},
		{"f-not-pi", r{Account: "def-pi"}, scheduler.AccessDenied}, {"g-faculty", r{}, scheduler.AccessUnknown},
		{"c-brief", r{QOS: "Brief"}, scheduler.AccessAllowed}, {"c-brief", r{QOS: "normal,brief"}, scheduler.AccessUnknown},
		{"cpu", r{Account: "def-lab"}, scheduler.AccessDenied}, {"open", r{Account: "def-lab"}, scheduler.AccessAllowed},
	} {
		require.Equal(t, c.want, inv.Access(c.asked, c.partition), "%q in %s", submitArgs(c.asked), c.partition)
	}
	forSalloc, forSbatch := readSurvey(condo+"@exported\n||brief|\n"), readSurvey(condo+"@exported\n|||brief\n")
	require.Equal(t, scheduler.AccessAllowed, forSalloc.Access(r{}, "c-brief"))
	require.Equal(t, scheduler.AccessAllowed, forSalloc.Access(r{Submit: scheduler.SubmitBatch}, "open"))
	require.Equal(t, scheduler.AccessAllowed, forSbatch.Access(r{}, "open"))
	require.Equal(t, scheduler.AccessAllowed, forSbatch.Access(r{Submit: scheduler.SubmitBatch}, "c-brief"))
	capitals := readSurvey(strings.NewReplacer("AllowQos=normal", "AllowQos=Normal", "AllowAccounts=def-class ", "AllowAccounts=DEF-CLASS ").Replace(condo))
	require.Equal(t, scheduler.AccessAllowed, capitals.Access(r{}, "open"))
	require.Equal(t, scheduler.AccessAllowed, capitals.Access(r{Account: "def-class"}, "e-class"))
	unaccounted, _, _ := strings.Cut(condo, "@associations")
	require.Equal(t, scheduler.AccessUnknown, readSurvey(unaccounted).Access(r{}, "b-owner"))
}

func TestGPUsAreLookedForOnlyWhereTheRequestMayGo(t *testing.T) {
	inv, oneGPU := readSurvey(condo), scheduler.Resources{GPUs: scheduler.GPUs{Count: 1}}
	require.Equal(t, []scheduler.Resources{{GPUs: oneGPU.GPUs, Partition: "open"}}, inv.Fit(oneGPU, false).Nearest)
	require.Equal(t, [2]int{1, 4}, [2]int{inv.GPUs[0].Free, inv.GPUs[0].Total}, "the owners' cards are counted")
	require.NotContains(t, inv.GPUs[0].Partitions, "a-hidden")
	require.Nil(t, inv.Fit(scheduler.Resources{GPUs: oneGPU.GPUs, Partition: "a-hidden"}, false), "a hidden partition can be named")
	require.Equal(t, []scheduler.Resources{{Partition: "c-brief", QOS: "brief"}}, inv.AccessAlternatives(scheduler.Resources{}, "c-brief"))
	require.Equal(t, []scheduler.Resources{{Account: "def-lab", Partition: "open"}}, inv.Fit(scheduler.Resources{Account: "def-lab"}, false).Nearest)
}

func TestAnEstimateIsMarkedWhereThePartitionMayDenyIt(t *testing.T) {
	_, user, _ := strings.Cut(condo, "@associations")
	for rules, want := range map[string]bool{"AllowQos=ALL": false, "AllowQos=normal": false, "AllowQos=owner": true, "DenyAccounts=def-pi": true} {
		answer := "sbatch: Job 2 to start at 1000 using 1 processors on nodes c1 in partition p\nNow=1000 PartitionName=p " + rules + "\n\n@associations" + user
		require.Equal(t, want, readEstimate(answer, scheduler.Resources{}).MaybeDenied, rules)
	}
}

// The sentences are Slurm's own, from 22.05 on.
func TestReasonsThatWaitingDoesNotClear(t *testing.T) {
	for reason, want := range map[string]scheduler.Refusal{
		"Job's QOS not permitted to use this partition (gpu allows owner,GrpA not normal)":  scheduler.RefusedAccess,
		"Job's QOS not permitted to use this partition (gpu denies a,b including b)":        scheduler.RefusedAccess,
		"Job's account not known, so it can't use this partition (gpu allows a)":            scheduler.RefusedAccess,
		"uid 5 not in group permitted to use this partition (gpu). groups allowed: held,me": scheduler.RefusedAccess,
		"AccountNotAllowed": scheduler.RefusedAccess, "Reservation lab1 was deleted": scheduler.RefusedReservation, "Reservation lab1 is invalid": scheduler.RefusedReservation,
		"Reservation": "", "AssocGrpGRES": "",
	} {
		require.Equal(t, want, pending(t, "gpu (null)", reason).Unschedulable, reason)
		if several := pending(t, "gpu,cpu (null)", reason); want == scheduler.RefusedAccess {
			require.Equal(t, scheduler.Status{Wait: scheduler.WaitMaybeForever}, scheduler.Status{Wait: several.Wait, Unschedulable: several.Unschedulable}, reason)
		}
	}
	for reason, want := range map[string]scheduler.Wait{
		"AssocGrpCPUMinutesLimit": scheduler.WaitUsageLimit, "QOSGrpBillingMinutes": scheduler.WaitUsageLimit, "AssocGrpWallLimit": scheduler.WaitUsageLimit,
		"AssocGrpCPURunMinutesLimit": scheduler.WaitGroupLimit, "ReqNodeNotAvail, Reserved for maintenance": scheduler.WaitMaintenance,
	} {
		require.Equal(t, want, pending(t, "gpu (null)", reason).Wait, reason)
	}
}

func TestALimitOfZero(t *testing.T) {
	const limits = "\n@QOS\ncpu=10|gres/gpu:h100=0|||10|\n@Assoc\ncpu=100,gres/gpu=0||\n||0\n"
	for reason, want := range map[string]bool{
		"AssocGrpGRES": true, "AssocMaxJobsLimit": true, "AssocGrpCpuLimit": false, "QOSMaxGRESPerUser": false, "QOSMaxJobsPerUserLimit": false, "Priority": false,
	} {
		require.Equal(t, want, limitIsZero(limits, reason, scheduler.GPUs{Model: "a100", Count: 1}), reason)
	}
	require.True(t, limitIsZero(limits, "QOSMaxGRESPerUser", scheduler.GPUs{Model: "h100", Count: 1}))

	// The partition's QOS comes first, and then the job's.
	for rows, want := range map[string]bool{
		"|gres/gpu=0|||||\n|gres/gpu=4|||||":            true,
		"|gres/gpu=0|||||\n|gres/gpu=4|||||OverPartQOS": false,
		"|gres/gpu=0|||||\n|cpu=4|||||OverPartQOS":      true,
		"|gres/gpu=4|||||\n|gres/gpu=0|||||":            false,
		"|cpu=4|||||\n|gres/gpu=0|||||":                 true,
	} {
		require.Equal(t, want, limitIsZero("\n@QOS\n"+rows+"\n", "QOSMaxGRESPerUser", scheduler.GPUs{Count: 1}), rows)
	}
}

func TestAReservationsWindow(t *testing.T) {
	for text, want := range map[string]*scheduler.ReservationWindow{
		"ReservationName=a StartTime=900 EndTime=1600 Flags=\nResvOverRun = 0 min":          {Name: "a", Closes: 10 * time.Minute},
		"ReservationName=a StartTime=1060 EndTime=1600 Flags=DAILY\nResvOverRun    = 5 min": {Name: "a", Opens: time.Minute, Closes: 15 * time.Minute},
		"ReservationName=a StartTime=1060 EndTime=1600\nResvOverRun = UNLIMITED":            {Name: "a", Opens: time.Minute},
		"ReservationName=a StartTime=1060 EndTime=1600 Flags=SPEC_NODES,FLEX":               {Name: "a"},
		"Reservation a not found": nil,
	} {
		require.Equal(t, want, readWindow("\n@window\nNow=1000\n"+text+"\n"), text)
	}
}

func TestOutcomes(t *testing.T) {
	const shown = "JobId=7 JobName=nb UserId=u(1) Priority=1 JobState="
	for text, want := range map[string]*scheduler.Outcome{
		shown + "FAILED Reason=NonZeroExitCode Reboot=0 ExitCode=3:0 DerivedExitCode=0:0": {ExitCode: new(3)},
		shown + "RUNNING ExitCode=0:0":                        nil,
		shown + "COMPLETING ExitCode=3:0":                     {ExitCode: new(3)},
		shown + "COMPLETING ExitCode=0:0":                     nil,
		shown + "COMPLETING ExitCode=0:0\nCOMPLETED|0:0|nb\n": {ExitCode: new(0)},
		"COMPLETED|0:0|nb\n":                                  {ExitCode: new(0)},
		"CANCELLED by 5|0:0|nb\n":                             {Ending: scheduler.Cancelled},
		"FAILED|0:53|nb\n":                                    {},
		"COMPLETED|0:0|another\n":                             nil,
	} {
		require.Equal(t, want, readOutcome(text, "nb"), text)
	}
}

func TestAListFromSeveralClusters(t *testing.T) {
	const header = "JOBID|#NAME#|STATE|NODELIST|TIME_LIMIT|TIME_LEFT|START_TIME|PARTITION RESERVATION|REASON\n"
	jobs, err := readSqueueList(scheduler.Output{Stdout: "CLUSTER: a\n" + header + "\nCLUSTER: b\n" + header + "7|#x|y#|RUNNING|c1|5:00|5:00|1|main lab1|None\n"}, "#")
	require.NoError(t, err)
	require.Len(t, jobs, 1)
	require.Equal(t, [3]string{"x|y", "main", "lab1"}, [3]string{jobs[0].Name, jobs[0].Partition, jobs[0].Reservation})
}
