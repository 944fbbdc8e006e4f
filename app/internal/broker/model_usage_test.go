package broker_test

import (
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
)

func (l *laptop) usage(id session.ID, effort session.Effort) usage.Report {
	l.Helper()
	report, err := l.broker.Usage(l.ctx(), l.caller(), id, effort)
	l.NoError(err)
	return report
}

// measure has a job of 1 GB say that it holds so many MB, after so many seconds.
func (l *laptop) measure(s session.Session, seconds, megabytes int64, cards ...notebook.GPUUsage) {
	peak := notebook.Peak{Cores: 1, Memory: megabytes << 20}
	l.site.Job(s.JobID).Write(func(r *notebook.Report) {
		r.Usage = &notebook.Usage{
			Seconds: float64(seconds), WorkSeconds: float64(seconds), CPUSeconds: float64(seconds), Memory: peak.Memory, Peak: peak, WorkPeak: peak,
			Grant: notebook.Grant{Cores: 1, Memory: 1 << 30, Nodes: 1, AllCores: 1}, RecentMegabytes: []float64{float64(megabytes)}, GPUs: cards,
		}
	})
}

func TestUsageIsLiveThenStaleThenFinalAndOutlastsTheFolder(t *testing.T) {
	simulateEach(t, map[usage.Source]bool{usage.FromAccounting: true, usage.FromJob: false}, func(l *laptop, source usage.Source, accounting bool) {
		l.site.Set(func(r *model.Rules) { r.Accounting = accounting })
		s := l.runs("train")
		l.problem(errorOf(l.broker.Usage(l.ctx(), l.caller(), s.ID, session.Thorough)), session.NotMeasured)
		time.Sleep(10 * time.Second)
		l.measure(s, 10, 300)
		queries := l.site.Count(model.Query)
		for range 5 {
			live := l.usage(s.ID, session.Quiet)
			l.True(!live.Ended && !live.Stale && live.MemoryPeak == 300<<20 && len(live.Samples) == 1, "%+v", live)
		}
		l.Equal(queries, l.site.Count(model.Query, model.Account), "looking at a running job asks the scheduler nothing")

		restore := l.site.Outage()
		l.await(s.ID, session.Reconnecting)
		for _, effort := range []session.Effort{session.Quiet, session.Thorough} {
			stale := l.usage(s.ID, effort)
			l.True(stale.Stale && stale.MemoryPeak == 300<<20 && len(stale.Notes) > 0, "%+v", stale)
		}
		l.measure(s, 11, 400)
		l.site.Job(s.JobID).Finish(0, true)
		restore()
		l.EqualValues(400<<20, l.awaitEnding(s.ID, session.Finished).Gauges.Final.MemoryPeak)
		final, asked := l.usage(s.ID, session.Quiet), l.site.Count(model.Account)
		l.Equal([]any{true, source}, []any{final.Ended, final.Source})
		l.usage(s.ID, session.Quiet)
		l.Equal(asked, l.site.Count(model.Account), "accounting is asked once")

		l.site.RemoveFolder(string(s.ID))
		l.restart()
		l.Equal(final.Figures, l.session(s.ID).Gauges.Final.Figures)
	})
}

func TestTightMemoryAndAnUnusedGPUAreFlagged(t *testing.T) {
	simulate(t, func(l *laptop) {
		s := l.runs("train", "gpus", "2")
		l.measure(s, 900, 100, notebook.GPUUsage{Number: "2", Measured: true, LoadPeak: 82}, notebook.GPUUsage{Number: "5", Measured: true, IdleSeconds: 900})
		s = l.awaitAlert(s.ID, session.AlertGPUUnused)
		l.Contains(s.Alerts[0].Message, "Nothing has run on GPU 5 for 15 min")
		l.measure(s, 910, 1000)
		s = l.awaitAlert(s.ID, session.AlertMemoryLow)
		l.Equal([]float64{1000}, s.Gauges.Live.RecentMegabytes)
		l.Len(s.Alerts, 1)
	})
}
