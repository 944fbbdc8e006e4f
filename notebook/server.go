package notebook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Server is where a Jupyter listens, as seen from the login node.
type Server struct {
	// Hosts are the names of its machine, best first.
	Hosts []string `json:"hosts"`
	Port  int      `json:"port"`
	// Base is the path that Jupyter is under. It begins and ends with a slash.
	Base string `json:"base"`
	// HostKeys are that machine's SSH keys, as lines of an authorized_keys file.
	HostKeys []string `json:"host_keys,omitempty"`
}

// usable reports whether s could safely be dialled and put into a URL.
func (s Server) usable() bool {
	return len(s.Hosts) > 0 && !slices.ContainsFunc(s.Hosts, func(host string) bool {
		tidy, ok := announcement{host: host, port: s.Port, base: s.Base}.checked()
		return !ok || host == "" || tidy.base != s.Base
	})
}

// An announcement is one of the URLs that Jupyter prints, or one runtime file.
type announcement struct {
	// host is empty where the URL names no machine, as with 0.0.0.0 or 127.0.0.1.
	host   string
	port   int
	base   string
	token  string
	hidden bool
	secure bool
}

var (
	// Notebook 5.7 prints "(c101 or 127.0.0.1)" where the host should be.
	announcedURL = regexp.MustCompile(`\b(https?)://(?:\(([\w.-]+) or [\w.-]+\)|([\w.-]+)|\[([\da-fA-F:]+)\]):(\d{1,5})` +
		`(/[\w./~%+@-]*)?(?:\?([^\s"'<>)]*))?`)
	page      = regexp.MustCompile(`/(lab|tree|notebooks|login)(/.*)?$`)
	hostName  = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	basePath  = regexp.MustCompile(`^/(([\w.~+@-]|%[[:xdigit:]]{2})+/)*$`)
	tokenText = regexp.MustCompile(`^[!-~]{1,512}$`)
)

func announcements(text string) []announcement {
	var all []announcement
	for _, m := range announcedURL.FindAllStringSubmatch(plain(text), -1) {
		query, _ := url.ParseQuery(m[7])
		a := announcement{host: m[2] + m[3] + m[4], port: number(m[5]), base: page.ReplaceAllString(m[6], ""), secure: m[1] == "https"}
		if a.token = query.Get("token"); a.token == "..." {
			a.token, a.hidden = "", true
		}
		if a, ok := a.checked(); ok {
			all = append(all, a)
		}
	}
	return all
}

func readRuntimeFile(text string) (announcement, bool) {
	var file struct {
		Hostname string `json:"hostname"`
		Port     int    `json:"port"`
		Base     string `json:"base_url"`
		Token    string `json:"token"`
		Secure   bool   `json:"secure"`
	}
	if json.Unmarshal([]byte(text), &file) != nil {
		return announcement{}, false
	}
	return announcement{host: file.Hostname, port: file.Port, base: file.Base, token: file.Token, secure: file.Secure}.checked()
}

// checked tidies a, and refuses what could not safely be dialled or put into a URL.
func (a announcement) checked() (announcement, bool) {
	ip := net.ParseIP(a.host)
	if a.host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		a.host = ""
	}
	a.base = strings.TrimSuffix(a.base, "/") + "/"
	return a, a.port > 0 && a.port < 1<<16 && basePath.MatchString(a.base) &&
		(a.host == "" || ip != nil || hostName.MatchString(a.host)) && (a.token == "" || tokenText.MatchString(a.token))
}

// locate finds a job's server: by the URL in its output, or by the runtime file
// where the output hides the token or has long since scrolled past it.
func locate(output string, runtimeFiles []string, token string, status *Status) *Server {
	// The last line may be only half written.
	found := announcements(output[:strings.LastIndexByte(output, '\n')+1])
	for _, file := range runtimeFiles {
		if a, ok := readRuntimeFile(file); ok {
			found = append(found, a)
		}
	}
	found = slices.DeleteFunc(found, func(a announcement) bool { return token == "" || a.token != token })
	if len(found) == 0 {
		return nil
	}
	server := &Server{Port: found[0].port, Base: found[0].base}
	// The scheduler's name for the node is the one that the login node is surest to know.
	for _, a := range append([]announcement{{host: status.Node}}, found...) {
		if hostName.MatchString(a.host) && !slices.Contains(server.Hosts, a.host) {
			server.Hosts = append(server.Hosts, a.host)
		}
	}
	return server
}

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

// URL is the link that signs a browser in, through a local port.
func (s Server) URL(localPort int, token string) string {
	return "http://127.0.0.1:" + strconv.Itoa(localPort) + s.Base + "?token=" + url.QueryEscape(token)
}
