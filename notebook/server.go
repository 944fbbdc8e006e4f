package notebook

import (
	"net/url"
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

// URL is the link that signs a browser in, through a local port.
func (s Server) URL(localPort int, token string) string {
	return "http://127.0.0.1:" + strconv.Itoa(localPort) + s.Base + "?token=" + url.QueryEscape(token)
}
