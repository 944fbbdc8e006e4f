package sshconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nbferry/notebook/disk"
)

// A directive is one line of a configuration file.
type directive struct {
	keyword string // in lower case
	rest    string // as written
	args    []string
}

const maxIncludeDepth = 16

// readFile returns nothing for a file that does not exist.
func readFile(path string) ([]directive, error) {
	text, err := disk.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // These decoders never fail.
	var all []directive
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		d, err := parseDirective(line)
		if err != nil {
			return all, fmt.Errorf("%s line %d: %w", path, i+1, err)
		}
		all = append(all, d)
	}
	return all, nil
}

func parseDirective(line string) (directive, error) {
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		return directive{}, fmt.Errorf("%.80s has no value", line)
	}
	rest := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
	args, err := splitArguments(rest)
	if err == nil && len(args) == 0 {
		err = fmt.Errorf("%.80s has no value", line[:end])
	}
	return directive{strings.ToLower(line[:end]), rest, args}, err
}

// splitArguments follows OpenSSH, which unlike a shell keeps the backslashes of a Windows path.
func splitArguments(text string) ([]string, error) {
	var args []string
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '#' && !inWord:
			return args, nil
		case c == '\\' && i+1 < len(text) && (strings.IndexByte(`"'\`, text[i+1]) >= 0 || quote == 0 && text[i+1] == ' '):
			i++
			word = append(word, text[i])
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				args = append(args, string(word))
			}
			word, inWord = nil, false
			continue
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			word = append(word, c)
		}
		inWord = true
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if inWord {
		args = append(args, string(word))
	}
	return args, nil
}

// included lists the files that an Include names. Relative names are under base.
func included(env Env, base string, patterns []string) []string {
	var files []string
	// A bracket in the name of the home folder is no pattern.
	literal := strings.NewReplacer("[", "[[]").Replace
	env.Home, base = literal(env.Home), literal(base)
	for _, pattern := range patterns {
		pattern = env.native(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		files = append(files, matches...)
	}
	return files
}

// Aliases lists the names on the user's Host lines, patterns left out. It
// returns what it can of a damaged file, which Route reports.
func Aliases(env Env) []string {
	var names []string
	seen := map[string]bool{}
	var visit func(path string)
	visit = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		directives, _ := readFile(path)
		for _, d := range directives {
			switch d.keyword {
			case "include":
				for _, file := range included(env, filepath.Dir(env.configFile()), d.args) {
					visit(file)
				}
			case "host":
				for _, name := range d.args {
					if !strings.ContainsAny(name, "*?!") && !slices.Contains(names, name) {
						names = append(names, name)
					}
				}
			}
		}
	}
	visit(env.configFile())
	return names
}
