package notebook

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// The ways in which pasted text can fail to lead to a server.
var (
	ErrNoURL       = errors.New("the text holds no Jupyter address")
	ErrNoToken     = errors.New("the address has no token")
	ErrTokenHidden = errors.New("the token is hidden, and no runtime file has it")
	ErrHTTPS       = errors.New("the server uses https")
)

// Resolve finds the server and its token in a pasted URL or pasted output. A token
// that is hidden there is taken from Jupyter's runtime files. An address that
// names no machine is taken to mean the login node.
func (s Site) Resolve(ctx context.Context, pasted string) (Server, string, error) {
	a, err := pick(announcements(pasted))
	if err != nil {
		return Server{}, "", err
	}
	if a.hidden {
		if a, err = s.unhide(ctx, a); err != nil {
			return Server{}, "", err
		}
	}
	return Server{Hosts: []string{cmp.Or(a.host, "127.0.0.1")}, Port: a.port, Base: a.base}, a.token, nil
}

// pick takes the last server in the text, since earlier ones are from earlier runs, by its best name.
func pick(all []announcement) (announcement, error) {
	if len(all) == 0 {
		return announcement{}, ErrNoURL
	}
	all = slices.DeleteFunc(all, func(a announcement) bool { return a.token == "" && !a.hidden })
	if len(all) == 0 {
		return announcement{}, ErrNoToken
	}
	best := all[len(all)-1]
	for _, a := range slices.Backward(all) {
		if a.port == best.port && a.token == best.token {
			best.host = cmp.Or(best.host, a.host)
		}
	}
	if best.secure {
		return announcement{}, ErrHTTPS
	}
	return best, nil
}

func (s Site) unhide(ctx context.Context, hidden announcement) (announcement, error) {
	parts, err := s.call(ctx, "runtime")
	if err != nil {
		return hidden, err
	}
	var tokens []string
	for _, part := range parts {
		a, ok := readRuntimeFile(part.Text)
		if ok && a.token != "" && a.port == hidden.port && (a.host == "" || hidden.host == "" || sameMachine(a.host, hidden.host)) {
			tokens, hidden.host = append(tokens, a.token), cmp.Or(hidden.host, a.host)
		}
	}
	// Servers that were killed leave their files behind; with several there is no telling which.
	if slices.Sort(tokens); len(slices.Compact(tokens)) != 1 {
		return hidden, ErrTokenHidden
	}
	hidden.token = tokens[0]
	return hidden, nil
}

func sameMachine(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+".")
}
