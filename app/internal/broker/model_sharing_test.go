package broker_test

import (
	"testing"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func TestASharedEnvironmentGoesOnlyWithItsOwnersYes(t *testing.T) {
	simulate(t, func(l *laptop) {
		remove := func(name string, agreed bool) ([]notebook.Environment, error) {
			return l.broker.Environments(l.ctx(), l.caller(), l.cluster, session.EnvironmentChange{Remove: []string{name}, Agreed: agreed})
		}
		l.site.Set(func(r *model.Rules) {
			r.Environments = []notebook.Environment{
				{ID: "theirs", Kind: notebook.Shared, Profiles: []string{"Course"}, Folder: "/project/course-env", Whole: true, ReadOnly: true},
				{ID: "on-top", Kind: notebook.Built, Profiles: []string{"Course"}, Whole: true},
				{ID: "mine", Kind: notebook.Shared, Profiles: []string{"Stats 201"}, Folder: "/project/stats-201-env", Whole: true},
			}
		})
		l.problem(errorOf(remove("theirs", true)), session.SharedEnvironment)
		left, err := remove("course", false)
		l.NoError(err)
		l.Len(left, 2, "only the student's own layer goes")
		l.Contains(l.problem(errorOf(remove("mine", false)), session.HoldsOwnWork).Detail, "/project/stats-201-env")

		built := func() bool {
			request := l.startRequest()
			request.Profile = "Stats 201"
			sharing, err := l.broker.Sharing(l.ctx(), l.caller(), request)
			l.NoError(err)
			return sharing.Built
		}
		l.True(built())
		l.NoError(errorOf(remove("mine", true)))
		l.False(built())
	})
}
