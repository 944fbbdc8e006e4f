package sshconfig

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nbferry/tunnel/internal/hostkey"
)

// An evaluation stands in for ssh -G. The ssh_config libraries for Go refuse
// most Match lines, and take Include from the process's own home.
type evaluation struct {
	env      Env
	alias    string
	settings settings
	// "Match final" asks for a second pass, in which Host lines see the real name.
	wantFinal, final bool
}

func readSettings(env Env, q Query) (settings, error) {
	e := evaluation{env: env, alias: q.Host, settings: settings{}}
	if q.User != "" {
		e.settings["user"] = []string{q.User}
	}
	if q.Port != 0 {
		e.settings["port"] = []string{strconv.Itoa(q.Port)}
	}
	if q.Jump != "" {
		e.settings["proxyjump"] = []string{q.Jump}
	}
	err := e.pass()
	e.settings["hostname"] = []string{e.hostName()}
	if err == nil && e.wantFinal {
		e.final = true
		err = e.pass()
	}
	return e.settings, err
}

func (e *evaluation) pass() error {
	for _, path := range []string{e.env.configFile(), filepath.Join(systemFolder(), "ssh_config")} {
		if err := e.read(path, filepath.Dir(path), 0); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluation) hostName() string {
	return strings.ReplaceAll(cmp.Or(e.settings.first("hostname"), "%h"), "%h", e.alias)
}

func (e *evaluation) read(path, base string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: Include is nested too deeply", path)
	}
	directives, err := readFile(path)
	if err != nil {
		return err
	}
	active := true
	for _, d := range directives {
		switch {
		case d.keyword == "host" && e.final:
			active = hostkey.Match(d.args, e.hostName())
		case d.keyword == "host":
			active = hostkey.Match(d.args, e.alias)
		case d.keyword == "match":
			active = e.match(d.args)
		case !active:
		case d.keyword == "include":
			for _, file := range included(e.env, base, d.args) {
				if err := e.read(file, base, depth+1); err != nil {
					return err
				}
			}
		case len(d.args) > 1 && (d.keyword == "identityfile" || d.keyword == "certificatefile"):
			return fmt.Errorf("%s: put %.200s in double quotes, as it has a space", path, d.rest)
		default:
			e.set(d)
		}
	}
	return nil
}

func (e *evaluation) set(d directive) {
	s := e.settings
	switch d.keyword {
	case "identityfile", "certificatefile":
		if !slices.Contains(s[d.keyword], d.args[0]) {
			s[d.keyword] = append(s[d.keyword], d.args[0])
		}
	case "proxycommand", "proxyjump":
		if s["proxycommand"] != nil || s["proxyjump"] != nil {
			return
		}
		s[d.keyword] = d.args
		if d.keyword == "proxycommand" {
			s[d.keyword] = []string{d.rest}
		}
	default:
		if s[d.keyword] == nil {
			s[d.keyword] = d.args
		}
	}
}

// match takes a criterion that only OpenSSH can judge, such as exec, as not met.
func (e *evaluation) match(args []string) bool {
	subjects := map[string]string{
		"host":         e.hostName(),
		"originalhost": e.alias,
		"user":         cmp.Or(e.settings.first("user"), localUser()),
		"localuser":    localUser(),
	}
	all := true
	for len(args) > 0 {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		args = args[1:]
		met := true
		switch criterion {
		case "all":
		case "final", "canonical":
			e.wantFinal = e.wantFinal || criterion == "final"
			met = e.final
		default:
			subject, known := subjects[criterion]
			if !known || len(args) == 0 {
				return false
			}
			met = hostkey.Match(strings.Split(args[0], ","), subject)
			args = args[1:]
		}
		all = all && met != negated
	}
	return all
}
