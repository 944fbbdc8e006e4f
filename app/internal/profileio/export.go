package profileio

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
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

// An anonymiser removes a user's name and secrets from a request.
type anonymiser struct {
	user    string
	remarks []Remark
}

func (a *anonymiser) remark(why Why, text string) {
	a.remarks = append(a.remarks, Remark{Text: text, Why: why})
}

var homeOfUser = regexp.MustCompile(`^/home/\$USER(/|$)`)

var (
	// pathPart finds links, which mean the same to everyone, and the parts of paths.
	pathPart = regexp.MustCompile(`\w+://\S*|[/~][\pL\pN_.-]+`)
	namePart = regexp.MustCompile(`[^\pL\pN]+`)
)

// perUser puts a variable in the place of the user's name in paths. variable is told where in text it goes.
func (a *anonymiser) perUser(text string, variable func(at int) string) string {
	for _, at := range slices.Backward(pathPart.FindAllStringIndex(text, -1)) {
		switch text[at[0]:at[1]] {
		case "/" + a.user:
			text = text[:at[0]+1] + variable(at[0]) + text[at[1]:]
		case "~" + a.user:
			text = text[:at[0]+1] + text[at[1]:]
		}
	}
	return text
}

// mentionsUser reports whether the user's name stands in text as a word, or between punctuation.
func (a *anonymiser) mentionsUser(text string) bool {
	apart := func(text string) string { return " " + namePart.ReplaceAllString(text, " ") + " " }
	return strings.Contains(apart(text), apart(a.user))
}

func (a *anonymiser) path(path string) string {
	path = homeOfUser.ReplaceAllString(a.perUser(a.withoutSecrets(path), func(int) string { return "$USER" }), "~$1")
	if a.mentionsUser(path) {
		a.remark(StillNamed, path)
	}
	return path
}

func (a *anonymiser) request(r notebook.Request) notebook.Request {
	r.Dir, r.Venv, r.Conda = a.path(r.Dir), a.path(r.Venv), a.path(r.Conda)
	r.CreateDir = r.Dir != ""
	r.Container, r.Dockerfile = a.path(r.Container), a.path(r.Dockerfile)
	for _, own := range []string{r.Venv, r.Conda, r.Dockerfile} {
		if own != "" && (own[0] != '/' || strings.Contains(own, "$USER")) {
			a.remark(OwnFiles, own)
		}
	}
	r.Args, r.Modules, r.Packages = a.items(r.Args), a.items(r.Modules), a.items(r.Packages)
	// pip fills in ${USER} in a requirements file.
	r.RequirementsText = a.lines(r.RequirementsText, func(string) func(int) string { return func(int) string { return "${USER}" } })
	r.Setup = a.lines(r.Setup, userInShell)
	return r
}

// items leaves out those that are personal, as no variable is expanded there.
func (a *anonymiser) items(all []string) (kept []string) {
	for _, item := range all {
		if item = a.withoutSecrets(item); item == "" {
			continue
		}
		if strings.HasPrefix(item, "--mail-") || a.perUser(item, func(int) string { return "" }) != item {
			a.remark(Personal, item)
			continue
		}
		if kept = append(kept, item); a.mentionsUser(item) {
			a.remark(StillNamed, item)
		}
	}
	return kept
}

func (a *anonymiser) lines(text string, variable func(text string) func(at int) string) string {
	text = a.withoutSecrets(text)
	before := strings.Split(text, "\n")
	text = a.perUser(text, variable(text))
	for line := range strings.SplitSeq(text, "\n") {
		if a.mentionsUser(line) {
			a.remark(StillNamed, line)
		} else if line != "" && !slices.Contains(before, line) {
			a.remark(PerUser, line)
		}
	}
	return text
}

// userInShell spells the variable for each place in a script. None is expanded between single quotes, so there the quotes are closed around it.
func userInShell(script string) func(at int) string {
	var quoted [][2]uint
	if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			if _, single := node.(*syntax.SglQuoted); single {
				quoted = append(quoted, [2]uint{node.Pos().Offset(), node.End().Offset()})
			}
			return true
		})
	}
	return func(at int) string {
		if slices.ContainsFunc(quoted, func(span [2]uint) bool { return span[0] < uint(at) && uint(at) < span[1] }) {
			return `'"$USER"'`
		}
		return "${USER}"
	}
}
