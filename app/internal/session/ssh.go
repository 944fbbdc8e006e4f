package session

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"nbferry/app/internal/settings"
)

// Why ssh does not get into a job, besides the reasons of a shell.
const (
	NoEditors     Code = "editors-forbidden"
	SSHNoJob      Code = "ssh-no-job"
	SSHNotReady   Code = "ssh-not-ready"
	SSHOffline    Code = "ssh-offline"
	SSHNotRunning Code = "ssh-not-running"
)

// An SSHAlias is the host name by which ssh reaches a job. It needs no quoting in a shell, a URL or ssh's config.
type SSHAlias string

var (
	accents    = regexp.MustCompile(`\p{Mn}`)
	notInAlias = regexp.MustCompile(`[^a-z0-9_-]+`)
)

// ProfileAlias leads to the profile's session, from one job to the next. A name that had to be respelt gets a
// checksum, so that no two profiles share an alias.
func ProfileAlias(name string) SSHAlias {
	name = strings.ToLower(strings.TrimSpace(name))
	if !notInAlias.MatchString(name) {
		return SSHAlias("nbferry-" + name)
	}
	plain := notInAlias.ReplaceAllString(accents.ReplaceAllString(norm.NFD.String(name), ""), "-")
	sum := sha256.Sum256([]byte(name))
	return SSHAlias("nbferry-" + strings.TrimLeft(fmt.Sprintf("%s-%x", strings.Trim(plain, "-"), sum[:3]), "-"))
}

// Alias leads to this session alone.
func (id ID) Alias() SSHAlias { return SSHAlias("nbferry-job-" + id) }

// SessionAt is where an alias leads now. A profile's leads to its oldest live session, so that starting another
// moves no open editor, and never to a batch job.
func (s Snapshot) SessionAt(alias SSHAlias) (Session, bool) {
	for _, one := range slices.Backward(s.Sessions) {
		serves := one.Profile != "" && one.Work == nil && one.State != Ended && one.State != Stopping && !one.StopWanted
		if one.ID.Alias() == alias || serves && ProfileAlias(one.Profile) == alias {
			return one, true
		}
	}
	return Session{}, false
}

// AliasOf is the profile's where that leads to the session, as an editor remembers its windows by the host's name.
func (s Snapshot) AliasOf(one Session) SSHAlias {
	if found, _ := s.SessionAt(ProfileAlias(one.Profile)); found.ID == one.ID {
		return ProfileAlias(one.Profile)
	}
	return one.ID.Alias()
}

// EditorsForbidden is nil unless the cluster's preset has a rule against remote editors.
func EditorsForbidden(cluster settings.Cluster) *Problem {
	if site := cluster.Preset(); site.NoEditors != "" {
		return NoEditors.About(site.Title, site.NoEditors)
	}
	return nil
}
