package profileio

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook"
)

// A Path is one that a class profile names. Either all students share it, or each has their own.
type Path struct {
	// Field is the flag or key that it is in.
	Field string `json:"field"`
	// Written is as the teacher's profile has it, and Exported as the class's file does.
	Written  string `json:"path"`
	Exported string `json:"exported"`
	Shared   bool   `json:"shared"`
	// Fixed is set where only one of the two can work.
	Fixed bool `json:"fixed,omitempty"`
	// Access is for a path that is shared, or was meant to be. Obstacle is the place or the groups that it speaks of.
	Access   Access `json:"access,omitempty"`
	Obstacle string `json:"obstacle,omitempty"`
	// Remedy is a command that would let other accounts read it. nbferry never runs that.
	Remedy string `json:"remedy,omitempty"`
}

// Access says who can read a shared path. Its words are class.access.ACCESS in the catalogue.
type Access string

// What can be known of a shared path.
const (
	Open       Access = "open"
	GroupOnly  Access = "group"
	ByList     Access = "listed"  // an access list decides
	Closed     Access = "closed"  // others cannot pass through a folder on the way
	Private    Access = "private" // others cannot read it, or a file in it
	Missing    Access = "missing"
	Unchecked  Access = "unchecked"  // the login node was not asked
	Unresolved Access = "unresolved" // nor can the path be spelled out without it, so it is left as each student's own
)

// Blocks reports whether students' starts are likely to fail for it.
func (a Access) Blocks() bool { return a == Closed || a == Private || a == Missing || a == Unresolved }

// A Choice makes paths shared, or each student's own. An empty Field or Path stands for any. Of two that name a path, the later counts.
type Choice struct {
	Field  string `json:"field,omitempty"`
	Path   string `json:"path,omitempty"`
	Shared bool   `json:"shared"`
}

// ChoiceOf takes a field's name or a path, as a teacher types it.
func ChoiceOf(typed string, shared bool) Choice {
	if slices.Contains(pathFields, typed) {
		return Choice{Field: typed, Shared: shared}
	}
	return Choice{Path: typed, Shared: shared}
}

var leadingHome = regexp.MustCompile(`^\$(HOME\b|\{HOME\})`)

// Names reports whether c is about p, by any of its spellings.
func (c Choice) Names(p Path) bool { return c.names(p.Field, p.Written, p.Exported) }

func (c Choice) names(field string, spellings ...string) bool {
	plain := func(p string) string { return path.Clean(leadingHome.ReplaceAllString(p, "~")) }
	return (c.Field == "" || c.Field == field) &&
		(c.Path == "" || slices.ContainsFunc(spellings, func(p string) bool { return p != "" && plain(p) == plain(c.Path) }))
}

// A sharing decides what becomes of each path.
type sharing struct {
	user    string
	choices []Choice
	// readers is zero where the login node was not asked.
	readers notebook.Readers
}

// personal reports whether a path leads somewhere else for each account, or has the teacher's name as one of its parts.
func (s sharing) personal(p string) bool {
	_, atHome := cutFolder(p, s.readers.Home)
	return atHome || p[0] != '/' || strings.Contains(p, "$") || slices.Contains(strings.Split(p, "/"), s.user)
}

var homeOfUser = regexp.MustCompile(`^/home/\$USER(/|$)`)

// ownForm is the path that each student would have in the place of this one.
func (s sharing) ownForm(m mention) string {
	if rest, atHome := cutFolder(m.written, s.readers.Home); atHome {
		return "~" + rest
	}
	parts := strings.Split(withoutOwnTilde(m.written, s.user), "/")
	for i := 1; i < len(parts); i++ {
		if parts[i] == s.user {
			parts[i] = "$USER"
		}
	}
	switch own := homeOfUser.ReplaceAllString(strings.Join(parts, "/"), "~$1"); {
	case s.personal(m.written) && (m.variables || !strings.Contains(own, "$")):
		return own
	case m.field == stateDirField || m.field == submitDirField:
		return "" // Nobody would create it, so the site's usual folder is taken.
	}
	return path.Join("~", path.Base(m.written))
}

// fullForm means the same to every account. It is empty if only the login node could tell.
func (s sharing) fullForm(m mention) string {
	if full := s.readers.Paths[m.query(s.user)].Full; full != "" {
		if strings.HasSuffix(m.written, "/") {
			return full + "/"
		}
		return full
	}
	if full := namedUser.ReplaceAllLiteralString(m.written, s.user); full[0] == '/' && !strings.Contains(full, "$") {
		return full
	}
	return ""
}

var namedUser = regexp.MustCompile(`\$(USER\b|\{USER\})`)

// isPath leaves out what the login node shows to be something else, and what is the same for everyone and needs no check.
func (s sharing) isPath(m mention) bool {
	readers, asked := s.readers.Paths[m.query(s.user)]
	switch written := withoutOwnTilde(m.written, s.user); {
	case m.field == "setup" && written[0] == '~' && written != "~" && written[1] != '/':
		return false
	case m.doubtful && strings.ContainsAny(written[:1], "/~$"):
		return s.personal(written)
	case m.doubtful:
		return readers.Exists || !asked && m.field == "setup" && !m.condaName
	}
	return !asked || readers.Full != "" || m.field != "setup"
}

var (
	// dotFile matches the own form of a path that holds its user's settings or keys, unless envFolder does too.
	dotFile   = regexp.MustCompile(`^((~|\.|\$\{?HOME\}?|.*/\$USER)/)?\.[^./]`)
	envFolder = regexp.MustCompile(`venv|envs/|/bin/activate$`)
)

// sharedByDefault shares what students only read.
func (s sharing) sharedByDefault(m mention) bool {
	readers, asked := s.readers.Paths[m.query(s.user)]
	switch {
	case m.field == "dir":
		return false
	case !s.personal(m.written):
		return true
	case m.field == "setup":
		// The top of a user's storage is no material for a class, and what is not there must be made by the job.
		own := strings.TrimSuffix(s.ownForm(m), "/")
		isTop := own == "~" || strings.HasPrefix(path.Base(own), "$")
		isSetting := dotFile.MatchString(own) && !envFolder.MatchString(own)
		return !m.private && !isTop && !isSetting && (readers.Exists || !asked)
	}
	return !m.private
}

func (s sharing) decide(m mention) Path {
	full, own := s.fullForm(m), s.ownForm(m)
	p := Path{Field: m.field, Written: m.written, Exported: own, Shared: m.onlyFull, Fixed: m.onlyFull || m.field == stateDirField}
	if !p.Fixed {
		p.Shared = s.sharedByDefault(m)
		for _, c := range s.choices {
			if c.names(m.field, m.written, full, own) {
				p.Shared = c.Shared
			}
		}
	}
	switch {
	case !p.Shared:
	case full == "":
		p.Shared, p.Access = false, Unresolved
	default:
		p.Exported = full
		readers, asked := s.readers.Paths[m.query(s.user)]
		p.judge(readers, asked)
	}
	return p
}

func (p *Path) judge(r notebook.PathReaders, asked bool) {
	var remedies []string
	// The group's bits count too, since a member is judged by those alone.
	if len(r.Closed) > 0 {
		remedies = append(remedies, "chmod go+x "+shellescape.QuoteCommand(r.Closed))
	}
	if r.Private != "" {
		remedies = append(remedies, "chmod -R go+rX "+shellescape.Quote(r.Full))
	}
	switch p.Remedy = strings.Join(remedies, " && "); {
	case !asked:
		p.Access = Unchecked
	case !r.Exists:
		p.Access = Missing
	case len(r.Closed) > 0:
		p.Access, p.Obstacle = Closed, r.Closed[0]
	case r.Private != "":
		p.Access, p.Obstacle = Private, r.Private
	case len(r.Groups) > 0:
		p.Access, p.Obstacle = GroupOnly, strings.Join(r.Groups, ", ")
	case len(r.Listed) > 0:
		p.Access, p.Obstacle = ByList, r.Listed[0]
	default:
		p.Access = Open
	}
}

// rewrite returns a field's text for the class, and the same without its paths.
func (s sharing) rewrite(text string, mentions []mention) (exported, rest string, paths []Path) {
	var whole, others strings.Builder
	decided, end := map[string]Path{}, 0
	for _, m := range mentions {
		if m.from < end || !s.isPath(m) {
			continue
		}
		p, seen := decided[m.written]
		if !seen {
			p = s.decide(m)
			decided[m.written], paths = p, append(paths, p)
		}
		spelled := p.Exported
		if spelled == m.written {
			spelled = text[m.from:m.to]
		} else if m.spell != nil {
			spelled = m.spell(spelled, p.Shared)
		}
		whole.WriteString(text[end:m.from] + spelled)
		if others.WriteString(text[end:m.from]); !p.Shared {
			others.WriteString(spelled)
		}
		end = m.to
	}
	return whole.String() + text[end:], others.String() + text[end:], paths
}
