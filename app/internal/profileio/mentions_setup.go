package profileio

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands in a flatWord for what only the job can work out, such as a glob or a command's output.
const unknown = "\x00"

var (
	// pathVariable matches the variables that sites give a user's name and storage in.
	pathVariable = regexp.MustCompile(`^(HOME|USER|LOGNAME|\w*(SCRATCH|WORK|WRK|PROJECT|DATA|STORE)\w*)$`)
	jobVariable  = regexp.MustCompile(`JOB|LOCAL|TMP`)
	// privateVariable matches the variables that name a place to write to, or a secret.
	privateVariable = regexp.MustCompile(`(?i)CACHE|TE?MP(DIR)?(_|$)|(^|_)(OUT(PUT)?|LOG|RESULT|CHECKPOINT|RUN)S?(_?DIR|_|$)|KEY|TOKEN|SECRET|PASS|` +
		`^(HF|TORCH|KERAS)_HOME$|^(XDG|WANDB|JUPYTER|IPYTHON|MPL)\w*(DIR|HOME)$|USERBASE`)

	pathInWord = regexp.MustCompile(`(^|[=:]|(?:^|\s)-[A-Za-z]|[\s,'"(])([/~$][^\s:,;'"()<>|&\x00]*)`)
	// moreOfName lets a quoted path go on past its spaces.
	moreOfName = regexp.MustCompile(`^(?: [\pL\pN(][^\s:\x00]*)*`)
	// notAPath matches a link, the root, a name alone, and the home folder alone.
	notAPath   = regexp.MustCompile(`^//|^[/~]/?$|^\$\{?(USER|LOGNAME)\b|^\$\{?HOME\}?/?$`)
	systemPath = regexp.MustCompile(`^/(bin|cvmfs|dev|etc|lib|lib64|proc|sbin|sys|tmp|usr|var)(/|$)`)
	namesUser  = regexp.MustCompile(`\$\{?(USER|LOGNAME)\b`)
	plainPath  = regexp.MustCompile(`^[\pL\pN/_.+@%-]*$`)
)

// A flatWord is a shell word without its quotes.
type flatWord struct {
	text string
	// places has an entry for each byte of text.
	places []place
}

// A place is where a byte of a word comes from in the script, and the quote that is open there.
type place struct {
	from, to int
	quote    string
}

// A setupReader finds the paths in set-up lines. What it cannot follow, it leaves as it is.
type setupReader struct {
	script   string
	assigned map[string]bool
	// folder is where a relative path starts, until a cd has left it.
	folder string
	moved  bool
	// writes are the parts of the script that name what is written, and creates those that name a folder which is made with all that it holds.
	writes, creates []syntax.Node
	// written has the paths that those have named, each with whether all that it holds is made too.
	written map[string]bool
	// named are the words that are a path or a conda environment whatever they look like, and text those that are none.
	named map[*syntax.Word]mention
	text  map[*syntax.Word]bool
	// delimiter is the word that ends the last here-document.
	delimiter *syntax.Word
	found     []mention
}

func setupMentions(script, submitDir string) []mention {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	r := setupReader{script: script, folder: submitDir, assigned: map[string]bool{}, written: map[string]bool{}, named: map[*syntax.Word]mention{}, text: map[*syntax.Word]bool{}}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			passed := func(n syntax.Node) bool { return node.Pos().After(n.End()) }
			r.writes, r.creates = slices.DeleteFunc(r.writes, passed), slices.DeleteFunc(r.creates, passed)
		case *syntax.Assign:
			if node.Name != nil && privateVariable.MatchString(node.Name.Value) {
				r.writes = append(r.writes, node)
			}
			if node.Name != nil && !node.Naked {
				r.assigned[node.Name.Value] = true
			}
		case *syntax.Redirect:
			if strings.Contains(node.Op.String(), ">") {
				r.writes = append(r.writes, node)
			}
			if node.Op == syntax.Hdoc || node.Op == syntax.DashHdoc {
				r.delimiter = node.Word
			}
		case *syntax.CallExpr:
			r.readCommand(node.Args)
		case *syntax.Word:
			if node != r.delimiter {
				r.readWord(node)
			}
		}
		return true
	})
	slices.SortFunc(r.found, func(a, b mention) int { return a.from - b.from })
	for i, m := range r.found {
		r.found[i].private = m.private || r.isWritten(m.written)
	}
	return r.found
}

// readCommand notes what a command does with each of its words.
func (r *setupReader) readCommand(words []*syntax.Word) {
	if len(words) == 0 {
		return
	}
	args := make([]string, len(words))
	for i, word := range words {
		args[i] = word.Lit()
	}
	last := words[len(words)-1]
	if made := slices.IndexFunc(args, func(arg string) bool { return slices.Contains([]string{"venv", "virtualenv", "clone", "create"}, arg) }); made >= 0 {
		for _, word := range words[made+1:] {
			if args[made] != "clone" || word == last {
				r.creates = append(r.creates, word)
			}
		}
	}
	switch args[0] {
	case "mkdir", "touch", "rm", "rmdir", "tee", "chmod":
		for _, word := range words {
			r.writes = append(r.writes, word)
		}
	case "cp", "rsync", "mv", "ln", "install":
		r.writes = append(r.writes, last)
	case "tar", "unzip", "curl", "wget", "pip":
		for i, arg := range args[:len(args)-1] {
			if slices.Contains([]string{"-C", "-d", "-o", "-O", "-P", "-t", "--target", "--prefix"}, arg) {
				r.writes = append(r.writes, words[i+1])
			}
		}
	case "sed", "awk", "grep", "echo", "printf":
		for _, word := range words {
			r.text[word] = true
		}
	case "source", ".":
		if len(words) > 1 && args[1] != "activate" {
			r.nameRelative(words[1], false)
		}
		fallthrough
	case "conda", "mamba", "micromamba":
		if len(words) == 3 && args[1] == "activate" {
			r.nameRelative(last, !strings.Contains(args[2], "/"))
		}
	case "cd", "pushd":
		to := r.flatten(last).text
		if len(words) == 1 || notAPath.MatchString(to) && to[0] != '/' {
			r.folder, r.moved = "", false
			return
		}
		r.nameRelative(last, false)
		r.moved = true
	}
}

func (r *setupReader) nameRelative(word *syntax.Word, condaName bool) {
	flat := r.flatten(word)
	if flat.text != "" && !strings.ContainsAny(flat.text[:1], "/~$-") && !strings.Contains(flat.text, unknown) && (condaName || !r.moved) {
		r.named[word] = mention{start: r.folder, condaName: condaName, doubtful: true}
	}
}

func (r *setupReader) readWord(word *syntax.Word) {
	flat := r.flatten(word)
	if m, named := r.named[word]; named {
		r.add(m, flat, 0, len(flat.text))
		return
	}
	end := 0
	for _, at := range pathInWord.FindAllStringSubmatchIndex(flat.text, -1) {
		from, to := at[4], at[5]
		if from < end {
			continue
		}
		if from == 0 || flat.text[from-1] == ':' {
			to += len(moreOfName.FindString(flat.text[to:]))
		}
		if strings.HasPrefix(flat.text[to:], unknown) {
			to = from + strings.LastIndex(flat.text[from:to], "/") + 1
		}
		name := flat.text[from:to]
		if end = to; name != "" && !notAPath.MatchString(name) {
			r.add(mention{doubtful: r.text[word] || systemPath.MatchString(name)}, flat, from, to)
		}
	}
}

func (r *setupReader) add(m mention, flat flatWord, from, to int) {
	first, last := flat.places[from], flat.places[to-1]
	m.field, m.written, m.from, m.to, m.variables = "setup", flat.text[from:to], first.from, last.to, true
	if name, creates := path.Clean(m.written), covers(r.creates, m); creates || covers(r.writes, m) {
		r.written[name] = r.written[name] || creates
	}
	m.private = namesUser.MatchString(m.written)
	m.spell = func(path string, full bool) string { return spellInShell(path, full, first.quote, last.quote) }
	r.found = append(r.found, m)
}

func covers(nodes []syntax.Node, m mention) bool {
	return slices.ContainsFunc(nodes, func(n syntax.Node) bool { return int(n.Pos().Offset()) <= m.from && m.from < int(n.End().Offset()) })
}

// isWritten reports whether any of the lines writes to a path, or creates a folder that holds it.
func (r *setupReader) isWritten(name string) bool {
	_, written := r.written[path.Clean(name)]
	for ; !written && strings.Contains(name, "/"); name = name[:strings.LastIndex(name, "/")] {
		written = r.written[name[:strings.LastIndex(name, "/")]]
	}
	return written
}

// spellInShell writes a path for a place that begins inside the quote open and ends inside the quote closing. Either may be none.
func spellInShell(path string, full bool, open, closing string) string {
	var text strings.Builder
	literal := func(part string) {
		if plainPath.MatchString(part) {
			text.WriteString(part)
		} else {
			text.WriteString(open + shellescape.Quote(part) + open)
		}
	}
	if !full {
		path = withVariables(path, func(name string) string { return "${" + name + "}" })
		for at := variableInPath.FindStringSubmatchIndex(path); at != nil; at = variableInPath.FindStringSubmatchIndex(path) {
			literal(path[:at[0]])
			if name := path[at[2]:at[3]]; open == "'" {
				text.WriteString(`'"$` + name + `"'`)
			} else {
				text.WriteString("${" + name + "}")
			}
			path = path[at[1]:]
		}
	}
	if literal(path); open != closing {
		text.WriteString(open + closing)
	}
	return text.String()
}

var variableInPath = regexp.MustCompile(`\$\{?(\w+)\}?`)

func (r *setupReader) flatten(word *syntax.Word) flatWord {
	var text strings.Builder
	var places []place
	add := func(part string, from, to int, quote string) {
		text.WriteString(part)
		for range len(part) {
			places = append(places, place{from, to, quote})
		}
	}
	literal := func(from, to int, quote string) {
		for at := from; at < to; at++ {
			begin := at
			if r.script[at] == '\\' && at+1 < to && (quote == "" || quote == `"` && strings.Contains("\"\\$`", r.script[at+1:at+2])) {
				at++
			}
			letter := r.script[at : at+1]
			if letter == "$" || letter == "\n" && begin < at || quote == "" && begin == at && strings.Contains("*?[{", letter) {
				letter = unknown
			}
			add(letter, begin, at+1, quote)
		}
	}
	var read func(parts []syntax.WordPart, quote string)
	read = func(parts []syntax.WordPart, quote string) {
		for _, part := range parts {
			from, to := int(part.Pos().Offset()), int(part.End().Offset())
			switch source := r.script[from:to]; part := part.(type) {
			case *syntax.Lit:
				literal(from, to, quote)
			case *syntax.SglQuoted:
				if !part.Dollar {
					literal(from+1, to-1, "'")
					continue
				}
				add(unknown, from, to, quote)
			case *syntax.DblQuoted:
				read(part.Parts, `"`)
			default:
				name := strings.Trim(source, "${}")
				if !pathVariable.MatchString(name) || jobVariable.MatchString(name) || r.assigned[name] {
					source = unknown
				}
				add(source, from, to, quote)
			}
		}
	}
	read(word.Parts, "")
	return flatWord{text.String(), places}
}
