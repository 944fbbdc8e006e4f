package cli

import (
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// remind tells of an account that is about to expire.
func (in *invocation) remind(cluster settings.Cluster) {
	if reminder := session.Reminder(cluster, time.Now()); reminder != nil {
		in.out.warn(reminder)
	}
}

// caution gives a preset's advice against a request.
func (in *invocation) caution(cluster settings.Cluster, r notebook.Request) {
	if caution := session.Caution(cluster, r); caution != nil {
		in.out.warn(caution)
	}
}

// spellSite gives a preset's rules and links.
func spellSite(site settings.Site) string {
	if site.Name == "" {
		return ""
	}
	return lines(site.Title+", "+site.Organisation+":", indent("  ", lines(lines(site.Rules...), site.StatusLink, site.AccountLink)))
}
