package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

func (l *laptop) preview(changes ...string) session.Preview {
	l.Helper()
	preview, err := l.broker.Preview(l.ctx(), l.startRequest(changes...))
	l.NoError(err)
	return preview
}

func (l *laptop) survey(effort session.Effort) (session.Offerings, error) {
	return l.broker.Survey(l.ctx(), l.caller(), l.cluster, effort)
}

func TestAPreviewNeverSignsInAndTellsWhatWouldCome(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.Zero(l.preview())
		l.Zero(l.site.Count(model.Dial))
		l.signIn()
		l.Contains(l.preview("gpus", "1").Status, "5 of 8")
		l.problem(l.preview("mem", "900G").Problem, "refused-size")
		l.Equal([]settings.Change{{"module": "python/3.11"}}, offers(l.problem(l.preview("module", "python/3.10").Problem, session.ModuleGone))[:1])
		l.hold()
		l.WithinDuration(time.Now().Add(time.Hour), l.preview().ExpectedStart, time.Minute)
		l.Zero(l.site.Count(model.Launch))
	})
}

func TestASlowSurveyOrEstimateDelaysNoStartAndItsAnswerIsKept(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.Delays[model.Survey] = time.Minute })
		surveyed, began := inBackground(func() error { return errorOf(l.survey(session.Thorough)) }), time.Now()
		s := l.queued()
		l.Less(time.Since(began), 5*time.Second)
		l.Contains(s.Estimate, "expects it to start in ")
		l.WithinDuration(began.Add(time.Hour), s.ExpectedStart, time.Minute)
		l.stop(s.ID)
		l.NoError(surveyed())
		l.NoError(errorOf(l.survey(session.Quiet)))
		l.Equal(1, l.site.Count(model.Survey), "a recent answer will do")

		l.restart()
		remembered, err := l.survey(session.Quiet)
		l.NoError(err)
		l.Equal([]int{8, 1}, []int{remembered.GPUs[0].Total, l.site.Count(model.SignIn)})

		l.site.Set(func(r *model.Rules) { r.Delays[model.Survey], r.Delays[model.Estimate] = time.Hour, time.Hour })
		l.Equal("gpu", l.queued("gpus", "1").Request.Partition, "by the survey that is remembered")
		l.problem(errorOf(l.survey(session.Thorough)), session.SurveyFailed)
	})
}

// accounts gives the user def-pi, which is the default, and def-class.
func accounts(r *model.Rules) {
	all := &r.Inventory
	all.Accounts, all.DefaultAccount = []string{"def-class", "def-pi"}, "def-pi"
	for _, account := range all.Accounts {
		all.Associations = append(all.Associations, scheduler.Association{Account: account, QOS: []string{"normal", "brief"}, DefaultQOS: "normal", Parents: []string{"root"}})
	}
}

func TestAPartitionThatShutsTheRequestOutIsNotPickedOrPromised(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(accounts)
		l.site.Set(func(r *model.Rules) {
			for _, p := range []scheduler.Partition{
				{Name: "a-hidden", Hidden: true}, {Name: "b-owner", AllowedQOS: []string{"owner"}}, {Name: "c-denied", DeniedQOS: []string{"normal"}},
				{Name: "d-theirs", Accounts: []string{"def-other"}}, {Name: "e-class", Accounts: []string{"def-class"}},
			} {
				p.Nodes, p.MaxNodes, p.Usable = r.Inventory.Partitions[2].Nodes, 1, r.Inventory.AllowsUser(&p)
				r.Inventory.Partitions = append(r.Inventory.Partitions, p)
			}
		})
		for _, partition := range []string{"b-owner", "d-theirs"} {
			l.Equal([]settings.Change{{"partition": "gpu"}}, offers(l.refused("refused-access", "gpus", "1", "partition", partition)))
		}
		l.Zero(l.site.Count(model.Submit), "it was known before the queue")

		// A site may fill in the account or the QOS itself, so only the queue can tell.
		for partition, way := range map[string]settings.Change{"c-denied": {"qos": "brief"}, "e-class": {"account": "def-class"}} {
			l.Empty(l.preview("gpus", "1", "partition", partition).Status)
			l.Contains(offers(l.refused("refused-access", "gpus", "1", "partition", partition)), way)
		}
		l.Equal("gpu", l.start("gpus", "1").Session.Request.Partition)
	})
}

func TestARefusedAccountIsOfferedThoseThatWouldDo(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(accounts)
		l.site.Set(func(r *model.Rules) { r.Inventory.Associations[1].Partition = "short" })
		l.Equal([]settings.Change{{"account": "def-class"}, {"partition": "short"}}, offers(l.refused("refused-account")))
		l.start("partition", "short")
	})
}

func TestAJobWaitsForALimitOnlyIfItCouldEverStart(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) {
			r.Inventory.QOS = []scheduler.QOS{{Name: "normal", Usable: true, Default: true, MaxCores: 4}}
		})
		for _, wait := range []scheduler.Wait{"", scheduler.WaitOwnJobs} {
			l.site.Set(func(r *model.Rules) { r.Hold = wait })
			l.Equal([]settings.Change{{"cpus-per-task": "4"}}, offers(l.refused("refused-size", "cpus-per-task", "8")))
		}
		waiting := l.begin()
		time.Sleep(time.Minute)
		l.Equal(session.Queued, l.session(waiting).State)
		l.stop(waiting)

		l.site.Set(func(r *model.Rules) { r.Hold, r.ZeroLimit = scheduler.WaitGroupLimit, true })
		l.Contains(l.refused("refused-policy").Message, "zero")
	})
}

func TestAnExportSignsInOnlyForWhatItLacks(t *testing.T) {
	simulate(t, func(l *laptop) {
		export := func(changes ...string) (string, error) {
			request := l.startRequest(changes...)
			request.Profile = "Course"
			made, err := l.broker.Export(l.ctx(), l.caller(), request, nil)
			return made.Text, err
		}
		l.cluster.HostKey = model.Fingerprint
		l.NoError(errorOf(export()))
		l.Zero(l.site.Count(model.Dial))

		l.cluster.HostKey = ""
		l.site.Set(func(r *model.Rules) { r.Files["course.txt"] = "tabulate\n" })
		text, err := export("requirements", "course.txt")
		l.NoError(err)
		l.Contains(text, "tabulate")
		l.Contains(text, model.Fingerprint)
		l.problem(errorOf(export("requirements", "absent.txt")), session.RequirementsUnread)
	})
}

func TestAnExportSignsInForASharedPathAndSaysWhenItCannot(t *testing.T) {
	simulate(t, func(l *laptop) {
		paths := func(choices ...profileio.Choice) []profileio.Path {
			request := l.startRequest("venv", "~/env")
			request.Profile = "Course"
			made, err := l.broker.Export(l.ctx(), l.caller(), request, choices)
			l.NoError(err)
			return made.Paths
		}
		l.cluster.HostKey = model.Fingerprint
		l.Equal([]profileio.Path{{Field: "venv", Written: "~/env", Exported: "~/env"}}, paths(profileio.Choice{Field: "venv"}))
		l.Zero(l.site.Count(model.Dial))

		l.cluster.HostKey = ""
		l.site.Set(func(r *model.Rules) { r.Refusals[""] = &tunnel.Error{Kind: tunnel.Unreachable} })
		l.Equal([]profileio.Path{{Field: "venv", Written: "~/env", Exported: "~/env", Access: profileio.Unresolved}}, paths())
		l.Equal(1, l.site.Count(model.Dial), "sign-ins")

		l.site.Set(func(r *model.Rules) { clear(r.Refusals) })
		shared := paths()[0]
		l.Equal("/home/model/env", shared.Exported)
		l.Equal(profileio.Closed, shared.Access)
	})
}

func TestAnEnvironmentThatHoldsTheUsersWorkGoesOnlyWithTheirYes(t *testing.T) {
	simulate(t, func(l *laptop) {
		change := func(change session.EnvironmentChange) ([]notebook.Environment, error) {
			return l.broker.Environments(l.ctx(), l.caller(), l.cluster, change)
		}
		l.site.Set(func(r *model.Rules) {
			r.Environments = []notebook.Environment{
				{ID: "plain", Kind: notebook.Built, Profiles: []string{"Course"}, Whole: true},
				{ID: "edited", Kind: notebook.Built, Profiles: []string{"Thesis"}, Whole: true, Edited: []string{"src/model.py"}},
			}
		})
		s := l.start().Session
		l.problem(errorOf(change(session.EnvironmentChange{Remove: []string{"course"}})), session.EnvironmentInUse)
		l.stop(s.ID)
		l.problem(errorOf(change(session.EnvironmentChange{Rebuild: []string{"other"}})), session.UnknownEnvironment)
		both := session.EnvironmentChange{Rebuild: []string{"course"}, Remove: []string{"thesis"}}
		l.Contains(l.problem(errorOf(change(both)), session.HoldsOwnWork).Detail, "src/model.py")
		all, err := change(session.EnvironmentChange{})
		l.NoError(err)
		l.True(len(all) == 2 && all[0].Whole, "a refusal changes nothing")

		both.Agreed = true
		all, err = change(both)
		l.NoError(err)
		l.True(len(all) == 1 && !all[0].Whole, "%+v", all)
		l.Contains(l.problem(&l.snapshot().Notices[0], session.FilesMoved).Message, "nbferry-files/edited")
	})
}

func TestACleanUpTakesOnlyTheFoldersOfEndedSessions(t *testing.T) {
	simulate(t, func(l *laptop) {
		ended, live := l.queued().ID, l.queued().ID
		l.stop(ended)
		l.awaitClosedFolder(ended)
		all, err := l.broker.Space(l.ctx(), l.caller(), l.cluster, false)
		l.NoError(err)
		l.Len(all, 2)
		all, err = l.broker.Space(l.ctx(), l.caller(), l.cluster, true)
		l.NoError(err)
		l.Equal([]notebook.Space{{Kind: notebook.SpaceLive, Folder: string(live)}}, all)
	})
}
