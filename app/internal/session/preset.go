package session

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Objection is what a cluster's preset has against a notebook, if anything. It connects nowhere.
func Objection(cluster settings.Cluster, r notebook.Request) *Problem {
	if site := cluster.Preset(); site.NoNotebooks {
		other, _ := settings.SiteNamed(site.NotebooksAt)
		return NewProblem(NoNotebooks, i18n.Args{"Subject": site.Title, "Title": other.Title, "Host": other.Host, "Name": other.Name}, "")
	}
	return ResourceObjection(cluster, r)
}

// ResourceObjection is the part of Objection that also holds for a batch job.
func ResourceObjection(cluster settings.Cluster, r notebook.Request) *Problem {
	site, to := cluster.Preset(), r.Resources
	args := i18n.Args{"Subject": site.Title}
	switch cards := r.AskedGPUs(); {
	case site.NeedsGPUModel && cards.Count > 0 && cards.Model == "" && len(site.GPUs) > 0:
		p := NewProblem(GPUModelNeeded, args, "")
		for _, gpu := range site.GPUs {
			p = p.OfferResources(r, r.WithGPUs(scheduler.GPUs{Model: gpu.Model, Count: cards.Count}))
		}
		return p
	case site.NoMemory && (r.Memory != 0 || r.MemoryPerCPU != 0):
		to.Memory, to.MemoryPerCPU = 0, 0
		return NewProblem(MemoryRefused, args, "").OfferResources(r, to)
	case site.MaxTime > 0 && r.Time > site.MaxTime:
		to.Time = site.MaxTime
		return OverLimit(r, &scheduler.Violation{Limit: scheduler.LimitTime, Capped: to}, "").OfferResources(r, to)
	}
	return nil
}

// Retired names the replacement of a cluster that is gone. It is nil for any other.
func Retired(cluster settings.Cluster) *Problem {
	if site, retired := cluster.Retired(); retired {
		return retirement(cluster.Host, site)
	}
	return nil
}

func retirement(host string, successor settings.Site) *Problem {
	return NewProblem(RetiredHost, i18n.Args{"Subject": host, "Title": successor.Title, "Host": successor.Host, "Name": successor.Name}, "")
}

// WithSiteHints adds what the presets know to a failure to reach a cluster.
func WithSiteHints(failure *Problem, cluster settings.Cluster) *Problem {
	if successor, retired := settings.Successor(cluster.Host); retired && NeverReachedSignIn(failure) {
		// The code stays, as it tells whether to try again.
		news := retirement(cluster.Host, successor)
		failure.Hint = news.Message + " " + news.Hint
	} else if NeverReachedSignIn(failure) {
		failure.Link = cluster.Preset().StatusLink
	}
	return failure
}

// Reminder is nil until a month before a cluster's account expires.
func Reminder(cluster settings.Cluster, now time.Time) *Problem {
	code, due := map[settings.Expiry]Code{settings.Expiring: AccountExpiring, settings.Expired: AccountExpired}[cluster.Expiry(now)]
	if !due {
		return nil
	}
	p := NewProblem(code, i18n.Args{"Subject": cluster.Name, "Date": string(cluster.Expires)}, "")
	p.Link = cluster.Preset().AccountLink
	return p
}

// Caution is a preset's advice against a request that it does not forbid. It connects nowhere.
func Caution(cluster settings.Cluster, r notebook.Request) *Problem {
	site, cards := cluster.Preset(), r.AskedGPUs().Count
	if r.Cards != "" {
		cards = strings.Count(r.Cards, ",") + 1
	}
	least, most := site.CoresPerGPU[0]*cards, site.CoresPerGPU[1]*cards
	if most == 0 || r.CPUsPerTask > 0 && r.Cores() >= least && r.Cores() <= most {
		return nil
	}
	to := r.Resources
	to.CPUsPerTask = min(max(r.Cores(), least), most) / (r.Cores() / max(r.CPUsPerTask, 1))
	p := NewProblem(CoresPerGPU, i18n.Args{"Subject": site.Title, "Least": strconv.Itoa(site.CoresPerGPU[0]), "Most": strconv.Itoa(site.CoresPerGPU[1])}, "")
	return p.OfferResources(r, to)
}

// WithDefaultTime keeps a request with no time from getting a site's own default, which may be days.
func WithDefaultTime(r notebook.Request, name settings.Scheduler) notebook.Request {
	if !name.Kind().Local {
		r.Time = cmp.Or(r.Time, settings.StarterRequest().Time)
	}
	return r
}

// WithSiteModules is the request with the site's modules, if it names no Python of its own.
func (r StartRequest) WithSiteModules() notebook.Request {
	q := r.Request
	if len(q.Modules) == 0 && q.Venv == "" && q.Conda == "" && q.Setup == "" && q.Container == "" {
		q.Modules = r.Cluster.Preset().Modules
	}
	return q
}
