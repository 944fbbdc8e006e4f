package broker_test

import (
	"testing"

	"nbferry/app/internal/broker/testdata/model"
)

func TestASecondStartAsksForTheSchedulerOnlyIfItsTrialGetsNoAnswer(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.start()
		asked := l.site.Count(model.Detect)
		l.start()
		l.Equal(asked, l.site.Count(model.Detect))

		// A link that has died in silence is found out before the launch, while the user is there to sign in.
		l.site.Set(func(r *model.Rules) { r.CutBefore = model.Estimate })
		l.start()
		l.Equal([]int{2, 3}, []int{l.site.Count(model.SignIn), l.site.Count(model.Submit)})
	})
}
