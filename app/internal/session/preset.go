package session

import (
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
		return NewProblem(noNotebooks, i18n.Args{"Subject": site.Title, "Title": other.Title, "Host": other.Host, "Name": other.Name}, "")
	}
	return resourceObjection(cluster, r)
}

// resourceObjection is the part of Objection that also holds for a batch job.
func resourceObjection(cluster settings.Cluster, r notebook.Request) *Problem {
	site, to := cluster.Preset(), r.Resources
	args := i18n.Args{"Subject": site.Title}
	switch cards := r.AskedGPUs(); {
	case site.NeedsGPUModel && cards.Count > 0 && cards.Model == "" && len(site.GPUs) > 0:
		p := NewProblem(gpuModelNeeded, args, "")
		for _, gpu := range site.GPUs {
			p = p.offerResources(r, r.WithGPUs(scheduler.GPUs{Model: gpu.Model, Count: cards.Count}))
		}
		return p
	case site.NoMemory && (r.Memory != 0 || r.MemoryPerCPU != 0):
		to.Memory, to.MemoryPerCPU = 0, 0
		return NewProblem(memoryRefused, args, "").offerResources(r, to)
	case site.MaxTime > 0 && r.Time > site.MaxTime:
		to.Time = site.MaxTime
		return overLimit(r, &scheduler.Misfit{Limit: scheduler.LimitTime, Most: to}, "").offerResources(r, to)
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
	return NewProblem(retiredHost, i18n.Args{"Subject": host, "Title": successor.Title, "Host": successor.Host, "Name": successor.Name}, "")
}

// withSiteNews adds what the presets know to a failure to reach a cluster.
func withSiteNews(failure *Problem, cluster settings.Cluster) *Problem {
	if successor, retired := settings.Successor(cluster.Host); retired && harmless(failure) {
		// The code stays, as it tells whether to try again.
		news := retirement(cluster.Host, successor)
		failure.Hint = news.Message + " " + news.Hint
	} else if harmless(failure) {
		failure.Link = cluster.Preset().StatusLink
	}
	return failure
}

// Reminder is nil until a month before a cluster's account expires.
func Reminder(cluster settings.Cluster, now time.Time) *Problem {
	code, due := map[settings.Expiry]Code{settings.Expiring: accountExpiring, settings.Expired: accountExpired}[cluster.Expiry(now)]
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
	p := NewProblem(coresPerGPU, i18n.Args{"Subject": site.Title, "Least": strconv.Itoa(site.CoresPerGPU[0]), "Most": strconv.Itoa(site.CoresPerGPU[1])}, "")
	return p.offerResources(r, to)
}
