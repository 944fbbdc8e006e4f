package broker

import (
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func newAccountedRig(t *testing.T) *rig {
	t.Helper()
	return newRigWith(t, testbed.UserOptions{Accounting: true}, testbed.SSHDOptions{})
}

func (r *rig) addPartition(name, rules string) {
	r.Helper()
	r.user.Admin(r, "scontrol create PartitionName="+name+" "+rules)
	r.Cleanup(func() {
		testbed.Eventually(r, "the partition to be free to delete", func() bool {
			return r.user.Admin(r, "scancel --partition="+name+"; scontrol delete PartitionName="+name+" 2>&1 || true") == ""
		})
	})
}

// ownAccount gives the user an account of their own in the place of the usual two.
func (r *rig) ownAccount(userSettings string) (name string) {
	r.Helper()
	name = "lab-" + r.user.Name
	r.user.Admin(r, "sacctmgr -i add account "+name+"; sacctmgr -i add user "+r.user.Name+" account="+name+" "+userSettings+
		"; sacctmgr -i modify user "+r.user.Name+" set defaultaccount="+name+"; sacctmgr -i delete user "+r.user.Name+" account=def-pi,def-class")
	testbed.Eventually(r, "Slurm to hear of the account", func() bool {
		_, err := r.user.Try(testbed.Login, "sbatch --test-only -A def-pi --wrap true")
		return err != nil
	})
	return name
}

func changesOf(p session.Problem) (changes []settings.Change) {
	for _, offer := range p.Offers {
		changes = append(changes, offer.Change)
	}
	return changes
}

// Every user would see these partitions, so no other test runs meanwhile.
func TestAPartitionThatShutsTheRequestOutIsNeitherPickedNorPromised(t *testing.T) {
	testbed.Cluster(t).Exclusive(t)
	r := newAccountedRig(t)
	r.user.Admin(t, "sacctmgr -i add qos owner || true")
	for name, rules := range map[string]string{
		"a-hidden": "Hidden=YES", "b-owner": "AllowQos=owner", "c-denied": "DenyQos=normal", "d-theirs": "AllowAccounts=def-other", "e-class": "AllowAccounts=def-class",
	} {
		r.addPartition(name, "Nodes=g1 "+rules)
	}
	request := sleeper(scheduler.SubmitInteractive)
	request.GPUs.Count = 1
	s := r.await(r.begin(request), session.Starting)
	require.Equal(t, "gpu", s.Request.Partition)
	r.stop(s.ID)

	calls := r.user.RecordCalls(t)
	for _, request.Partition = range []string{"b-owner", "d-theirs"} {
		_, err := r.try(request)
		require.Equal(t, []settings.Change{{"partition": "gpu"}}, changesOf(expect.Problem(t, err, "refused-access")))
	}
	require.Empty(t, calls("salloc"), "it was known before the queue")

	// A site may fill in the account or the QOS itself, so only the queue can tell.
	for partition, way := range map[string]settings.Change{"c-denied": {"qos": "brief"}, "e-class": {"account": "def-class"}} {
		request.Partition = partition
		preview, err := r.broker.Preview(r.patience(), session.StartRequest{Cluster: r.cluster, Request: request})
		r.must(err)
		require.Empty(t, preview.Status)
		_, err = r.try(request)
		require.Contains(t, changesOf(expect.Problem(t, err, "refused-access")), way)
		r.wantJobs()
	}
}

func TestAnAccountThatIsTiedToAPartitionIsOfferedThatPartition(t *testing.T) {
	t.Parallel()
	r := newAccountedRig(t)
	account, request := r.ownAccount("partition=short"), sleeper("")
	for _, request.Account = range []string{"", account} {
		_, err := r.try(request)
		require.Equal(t, []settings.Change{{"partition": "short"}}, changesOf(expect.Problem(t, err, "refused-account")))
	}
	request.Partition = "short"
	r.stop(r.await(r.begin(request), session.Starting).ID)
}

func TestAJobDoesNotWaitForALimitOfZero(t *testing.T) {
	t.Parallel()
	r := newAccountedRig(t)
	r.user.Admin(t, "sacctmgr -i modify account "+r.ownAccount("")+" set GrpTRES=gres/gpu=0")
	request := sleeper("")
	request.GPUs.Count, request.Partition = 1, "gpu"
	_, err := r.try(request)
	require.Contains(t, expect.Problem(t, err, "refused-policy").Message, "zero")
	r.wantJobs()
}

func TestALimitOfZeroThatDoesNotBindTheJobIsNotBlamed(t *testing.T) {
	t.Parallel()
	r := newAccountedRig(t)
	account := r.ownAccount("GrpTRES=gres/gpu=0 MaxJobs=5")
	r.user.Admin(t, "sacctmgr -i add user "+r.user.Name+" account="+account+" partition=gpu GrpTRES=gres/gpu=1 MaxJobs=5; sacctmgr -i modify account "+account+" set MaxJobs=0")
	job := r.user.Run(t, "sbatch --parsable --hold --partition=gpu --gpus=1 --output=/dev/null --wrap true")
	r.must(r.broker.SignIn(r.patience(), r.caller(), r.cluster))
	site := r.broker.remote(r.cluster).Conn().Site(r.patience(), "slurm")
	isZero := func(reason string) bool {
		zero, err := site.LimitIsZero(r.patience(), scheduler.Status{ID: job, Reason: reason}, scheduler.GPUs{Count: 1})
		r.must(err)
		return zero
	}
	require.False(t, isZero("AssocGrpGRES"), "the partition's own association allows a card")
	require.False(t, isZero("AssocMaxJobsLimit"), "the user's limit beats the account's")
	r.user.Admin(t, "sacctmgr -i modify user "+r.user.Name+" where partition=gpu set GrpTRES=gres/gpu=0")
	require.True(t, isZero("AssocGrpGRES"))
}
