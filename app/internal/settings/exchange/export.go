package exchange

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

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
	a := anonymiser{user: regexp.MustCompile(`/` + regexp.QuoteMeta(target.User) + `([^\w.-]|$)`), remarks: []Remark{}}
	shared := settings.Cluster{
		Name: cluster.Name, Host: target.Host, Port: statedPort(target), HostKey: fingerprint, Scheduler: cluster.Scheduler,
		Route: cluster.Route, Site: cluster.Site, StateDir: a.path(cluster.StateDir), SubmitDir: a.path(cluster.SubmitDir),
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

// An anonymiser takes one user out of a request.
type anonymiser struct {
	// user matches their name as a part of a path, with the character after it.
	user    *regexp.Regexp
	remarks []Remark
}

func (a *anonymiser) remark(why Why, text string) {
	a.remarks = append(a.remarks, Remark{Text: text, Why: why})
}

var (
	homeOfUser = regexp.MustCompile(`^/home/\$USER(/|$)`)
	// secretValue matches what sets a variable or an option with a telling name to anything but another variable or a command's output.
	secretValue      = regexp.MustCompile(`(?i)(\b\w*(?:token|secret|passw(?:or)?d|passphrase|credentials?|_key|apikey)(?:_\w*)?=|--(?:token|password|api-key)[= ]|\blogin +)["']?[^\s"'$` + "`]")
	knownToken       = regexp.MustCompile(`\b(?:hf_|gh[pous]_|github_pat_|glpat-|sk-|AKIA)[\w-]{16,}`)
	linkWithPassword = regexp.MustCompile(`(://)[^/\s@$]+:[^/\s@$]+@|(https?://)[^/\s@$:]+@`)
)

func (a *anonymiser) path(path string) string {
	return homeOfUser.ReplaceAllString(a.user.ReplaceAllString(path, "/$$USER$1"), "~$1")
}

func (a *anonymiser) request(r settings.Request) settings.Request {
	r.Dir, r.Venv, r.Conda = a.path(r.Dir), a.path(r.Venv), a.path(r.Conda)
	r.CreateDir = r.Dir != ""
	if own := cmp.Or(r.Venv, r.Conda); own != "" && (own[0] != '/' || strings.Contains(own, "$USER")) {
		a.remark(OwnFiles, own)
	}
	r.Args = a.without(r.Args, func(arg string) bool { return strings.HasPrefix(arg, "--mail-") })
	r.Modules, r.Packages = a.without(r.Modules, nil), a.without(r.Packages, nil)
	if r.RequirementsText != "" {
		// pip fills in ${USER} in a requirements file.
		r.RequirementsText = a.withoutPasswords(a.user.ReplaceAllString(r.RequirementsText, "/$${USER}$1"))
	}
	r.Setup = a.setup(r.Setup)
	return r
}

// without leaves out the items that are personal, or that name the user where no variable is filled in.
func (a *anonymiser) without(items []string, personal func(string) bool) (kept []string) {
	for _, item := range items {
		if item = a.withoutPasswords(item); a.user.MatchString(item) || personal != nil && personal(item) {
			a.remark(Personal, item)
		} else {
			kept = append(kept, item)
		}
	}
	return kept
}

func (a *anonymiser) withoutPasswords(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if lines[i] = linkWithPassword.ReplaceAllString(line, "$1$2"); lines[i] != line {
			a.remark(Secret, lines[i])
		}
	}
	return strings.Join(lines, "\n")
}

func (a *anonymiser) setup(script string) string {
	lines := slices.DeleteFunc(strings.Split(a.withoutPasswords(script), "\n"), func(line string) bool {
		at := secretValue.FindStringSubmatchIndex(line)
		if at == nil {
			if at = knownToken.FindStringIndex(line); at == nil {
				return false
			}
			at = []int{0, 0, 0, at[0]}
		}
		a.remark(Secret, line[:at[3]]+"…")
		return true
	})
	script = strings.Join(lines, "\n")

	// Between single quotes a variable is not filled in, so there the quotes are left for it.
	var quoted [][2]uint
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			if _, single := node.(*syntax.SglQuoted); single {
				quoted = append(quoted, [2]uint{node.Pos().Offset(), node.End().Offset()})
			}
			return true
		})
	}
	for _, at := range slices.Backward(a.user.FindAllStringSubmatchIndex(script, -1)) {
		user := "/${USER}"
		if slices.ContainsFunc(quoted, func(span [2]uint) bool { return span[0] < uint(at[0]) && uint(at[0]) < span[1] }) {
			user = `/'"$USER"'`
		}
		script = script[:at[0]] + user + script[at[2]:]
	}
	return script
}
