package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const maxHops = 10

// Route returns the hops that lead to a host, in order, ending with the host.
func Route(ctx context.Context, env Env, q Query) ([]Host, error) {
	q.Jump = strings.ReplaceAll(q.Jump, " ", "")
	var hops []Host
	for range maxHops {
		h, err := resolve(ctx, env, q)
		if err != nil {
			return nil, err
		}
		if jump := jumpOf(h); jump != "" {
			h.ProxyCommand, h.jump = "", jump
		}
		hops = append([]Host{h}, hops...)
		if h.jump == "" {
			return hops, nil
		}
		if q, err = lastJump(h.jump); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("ProxyJump leads in a circle, or through more than %d hosts", maxHops)
}

// lastJump is the query for the end of a ProxyJump list, which is reached through the rest of it.
func lastJump(list string) (Query, error) {
	var q Query
	hop := list
	if comma := strings.LastIndexByte(list, ','); comma >= 0 {
		q.Jump, hop = list[:comma], list[comma+1:]
	}
	hop = strings.TrimPrefix(hop, "ssh://")
	if at := strings.LastIndexByte(hop, '@'); at >= 0 {
		q.User, hop = hop[:at], hop[at+1:]
	}
	q.Host = strings.Trim(hop, "[]")
	if host, port, err := net.SplitHostPort(hop); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return q, fmt.Errorf("bad port in the jump hosts %q", list)
		}
		q.Host, q.Port = host, int(number)
	}
	if q.Host == "" || strings.HasPrefix(q.Host, "-") {
		return q, fmt.Errorf("bad name in the jump hosts %q", list)
	}
	return q, nil
}

// windowsSSH is a whole path to that program, which may have spaces and no quotes.
var windowsSSH = regexp.MustCompile(`(?i)^[a-z]:[^:]*[/\\]ssh\.exe `)

// jumpOf recognises "ProxyCommand ssh -W %h:%p HOST", the older spelling of
// ProxyJump. Run as a command, it would have nowhere to show its prompts.
func jumpOf(h Host) string {
	args, err := splitArguments(windowsSSH.ReplaceAllString(h.ProxyCommand, "ssh "))
	if err != nil || len(args) == 0 || strings.ContainsAny(h.ProxyCommand, "$`;|&<>") {
		return ""
	}
	if program := args[0][strings.LastIndexAny(args[0], `/\`)+1:]; program != "ssh" && !strings.EqualFold(program, "ssh.exe") {
		return ""
	}
	var host, user, port, forward string
	for i := 1; i < len(args); i++ {
		arg, hasValue := args[i], i+1 < len(args)
		switch {
		case arg == "-W" && hasValue:
			i++
			forward = strings.NewReplacer("[", "", "]", "").Replace(args[i])
		case arg == "-l" && hasValue:
			i++
			user = args[i] + "@"
		case arg == "-p" && hasValue:
			i++
			port = ":" + args[i]
		case strings.HasPrefix(arg, "-") && strings.Trim(arg[1:], "qaAxXYT") == "":
		case host == "" && !strings.HasPrefix(arg, "-"):
			host = arg
		default:
			return ""
		}
	}
	if host == "" || forward != h.Name+":"+strconv.Itoa(h.Port) {
		return ""
	}
	return user + host + port
}

const (
	maxField = 1024
	// Names reach a ProxyCommand's shell through %h and %r.
	shellSpecial = "'`\"$;&<>|(){}*?!# "
)

// Check refuses a query that ssh or a shell could take for something else.
func (q Query) Check() error {
	if q.Host == "" {
		return errors.New("the host is empty")
	}
	err := cmp.Or(checkField("host", q.Host, shellSpecial+`\,/@`), checkField("user name", q.User, shellSpecial), checkField("key file", q.Identity, ""))
	for hop := range strings.SplitSeq(q.Jump, ",") {
		err = cmp.Or(err, checkField("jump host", strings.TrimSpace(hop), shellSpecial))
	}
	if err == nil && (q.Port < 0 || q.Port > math.MaxUint16) {
		return fmt.Errorf("the port %d is not between 1 and 65535", q.Port)
	}
	return err
}

func checkField(name, value, forbidden string) error {
	switch {
	case len(value) > maxField:
		return fmt.Errorf("the %s is longer than %d bytes", name, maxField)
	case strings.HasPrefix(value, "-"):
		return fmt.Errorf("the %s %q starts with a dash", name, value)
	case strings.ContainsFunc(value, unicode.IsControl):
		return fmt.Errorf("the %s %q has a control character", name, value)
	}
	if i := strings.IndexAny(value, forbidden); i >= 0 {
		return fmt.Errorf("the %s %q cannot contain %q", name, value, value[i])
	}
	return nil
}
