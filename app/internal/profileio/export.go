package profileio

import (
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// An Export is a profile with its cluster, as one file for a class.
type Export struct {
	Text    string   `json:"text"`
	Remarks []Remark `json:"remarks"`
}

const exportHeading = "# A profile for nbferry. Open it there, or run: nbferry profile import FILE\n"

// NewExport takes a profile whose requirements are already text. host is what the cluster's
// address stands for, and fingerprint that of its key, if one is known.
func NewExport(cluster settings.Cluster, profile settings.Profile, host tunnel.Description, fingerprint string) Export {
	target := host.Target()
	a := anonymiser{user: target.User, remarks: []Remark{}}
	shared := settings.Cluster{
		Name: cluster.Name, Host: target.Host, Port: statedPort(target), HostKey: fingerprint, Scheduler: cluster.Scheduler,
		SchedulerOptions: cluster.SchedulerOptions,
		Route:            cluster.Route, Site: cluster.Site, StateDir: a.path(cluster.StateDir), SubmitDir: a.path(cluster.SubmitDir),
	}
	var jumps []string
	for _, hop := range host.Hops[:len(host.Hops)-1] {
		jumps = append(jumps, settings.Address{Host: hop.Host, Port: statedPort(hop)}.String())
	}
	shared.Jump = strings.Join(jumps, ",")
	if host.ProxyCommand {
		a.remark(NeedsProxy, shared.Host)
	}
	if fingerprint == "" {
		a.remark(NoFingerprint, shared.Host)
	}
	profile.Cluster, profile.Request = shared.Name, a.request(profile.Request)
	profile.Request.Additions = ""
	file := settings.Settings{Clusters: []settings.Cluster{shared}, Profiles: []settings.Profile{profile}}
	return Export{exportHeading + file.Text(), a.remarks}
}

func statedPort(t tunnel.Target) int {
	const usual = 22
	if t.Port == usual {
		return 0
	}
	return t.Port
}
