package status

import (
	"cmp"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// More is a larger request for a job that ran out of something. Its Change is nil where there is no more to be had.
type More struct {
	Change settings.Change
	// Had and Gets are the amounts, in words.
	Had, Gets string
}

// RanOutOfMemory also holds where the kill is only likely to have been for that.
func RanOutOfMemory(s session.Session) bool {
	return s.Ending == session.OutOfMemory || s.Ending == session.JupyterKilled || s.Ending == session.WorkKilled
}

// MoreTime is twice the time, within the site's limit.
func MoreTime(s session.Session, site settings.Site) More {
	had := s.Request.Time
	gets := min(2*had, cmp.Or(site.MaxTime, 2*had))
	if gets <= had {
		return More{}
	}
	more := s.Request
	more.Time = gets
	return More{settings.Between(s.Request, more), i18n.Duration(time.Duration(had)), i18n.Duration(time.Duration(gets))}
}

// MoreMemory is twice the memory. A request that named none had the site's default, which the job has measured.
func MoreMemory(s session.Session, site settings.Site) More {
	had := s.Request
	if had.Memory == 0 && had.MemoryPerCPU == 0 && s.Gauges != nil && s.Gauges.Final != nil {
		had.Memory = scheduler.Memory(s.Gauges.Final.Share.Memory >> 20)
	}
	if site.NoMemory || s.Scheduler.Kind().Local && s.Request.Memory == 0 || had.Memory == scheduler.AllMemory {
		return More{}
	}
	more := had
	if more.MemoryPerCPU *= 2; more.MemoryPerCPU == 0 {
		more.Memory = max(2*had.Memory, 2*settings.StarterRequest().Memory)
	}
	return More{settings.Between(s.Request, more), spellMemory(had), spellMemory(more)}
}

func spellMemory(r notebook.Request) string {
	return session.SpellResources(notebook.Request{Resources: scheduler.Resources{Memory: r.Memory, MemoryPerCPU: r.MemoryPerCPU}})
}
