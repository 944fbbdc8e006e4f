// Package apps holds what a session can serve, with one file for each app. It knows nothing of SSH,
// schedulers or session folders; it is handed text and a way to dial.
package apps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net"
	"regexp"
	"slices"
)

// An App is a web server that a job runs for its user.
type App interface {
	// Interfaces are the values of a request's interface that select it.
	Interfaces() []string
	Traits() Traits
	// Files is its folder in internal/job, which starts it, checks that it demands the token, and tells whether it is in use.
	Files() fs.FS
	// Locate finds the server with that token in a job's output or runtime files. It returns nil if there is none.
	Locate(output string, runtimeFiles []string, token string) *Server
	// Probe succeeds if the server answers with the token, and only with it.
	Probe(ctx context.Context, dial Dialer, at Server, token string) error
	// URL is the link that signs a browser in, through a local port.
	URL(at Server, localPort int, token string) string
	// SaveTabs has every tab that is open on a probed server save, and returns once they have.
	// With a stopCause the job then writes its own stop file, whether or not the caller is still there.
	SaveTabs(ctx context.Context, dial Dialer, at Server, token, stopCause string) error
	// TabScript shows nbferry in the app's pages, and in the page that the broker serves in their place.
	TabScript() string
}

// Traits are what a front end knows of an App.
type Traits struct {
	// Name is the program's own, which is not translated.
	Name string
	// Page is set if it has something to show in a browser, and Kernels if an editor can run cells through its link.
	Page, Kernels bool
}

// All has the default first.
func All() []App { return []App{Jupyter{}} }

// For returns the app that an interface selects. An empty or unknown one gets the default, and only the empty one is known.
func For(name string) (app App, known bool) {
	for _, app := range All() {
		if slices.Contains(app.Interfaces(), name) {
			return app, true
		}
	}
	return All()[0], name == ""
}

// Locate finds the server of a job on that node, whichever app it is. output must be plain text.
func Locate(node, output string, runtimeFiles []string, token string) *Server {
	for _, app := range All() {
		server := app.Locate(output, runtimeFiles, token)
		if server == nil {
			continue
		}
		// The scheduler's name for the node is the one that the login node is surest to know.
		hosts := append([]string{node}, server.Hosts...)
		server.Hosts = nil
		for _, host := range hosts {
			if hostName.MatchString(host) && !slices.Contains(server.Hosts, host) {
				server.Hosts = append(server.Hosts, host)
			}
		}
		return server
	}
	return nil
}

// A Dialer connects to a Server.
type Dialer func(context.Context) (net.Conn, error)

// What Probe can find wrong with a server that answers.
var (
	ErrUnguarded   = errors.New("the server answers without its token")
	ErrWrongServer = errors.New("the server is not the one that has this token")
)

// A Server is where an app listens, as seen from the login node.
type Server struct {
	// Hosts are the names of its machine, best first.
	Hosts []string `json:"hosts"`
	Port  int      `json:"port"`
	// Base is the path that the app is under. It begins and ends with a slash.
	Base string `json:"base"`
	// HostKeys are that machine's SSH keys, as lines of an authorized_keys file.
	HostKeys []string `json:"host_keys,omitempty"`
	// OwnPort is set where a Dialer goes through the agent, which connects only to the user's own programs.
	OwnPort bool `json:"-"`
}

var (
	hostName = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	basePath = regexp.MustCompile(`^/(([\w.~+@-]|%[[:xdigit:]]{2})+/)*$`)
)

// Valid reports whether s could safely be dialled and put into a URL.
func (s Server) Valid() bool {
	invalid := func(host string) bool { return net.ParseIP(host) == nil && !hostName.MatchString(host) }
	return len(s.Hosts) > 0 && !slices.ContainsFunc(s.Hosts, invalid) && s.Port > 0 && s.Port < 1<<16 && basePath.MatchString(s.Base)
}

// TabKey is what an app gives to its signed-in pages, and to nobody else. The token cannot be had from it.
func TabKey(token string) string {
	sum := sha256.Sum256([]byte("nbferry tab " + token))
	return hex.EncodeToString(sum[:])
}
