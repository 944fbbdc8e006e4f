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
	"sync"

	"nbferry/notebook/internal/job"
)

// An App is what a job runs for its user. It answers on a port of the node, even if it has no page.
type App interface {
	// Interfaces are the values of a request's interface that select it.
	Interfaces() []string
	Traits() Traits
	// Needs are what a job must have for one of those, or for the empty one.
	Needs(name string) Needs
	// Files are its part of internal/job, which starts it and tells the supervisor whether it is in use.
	Files() fs.FS
	// Probe succeeds if the server answers with the token, and only with it.
	Probe(ctx context.Context, dial Dialer, at Server, token string) error
	// URL is the link that signs a browser in, through a local port.
	URL(at Server, localPort int, token string) string
	// SaveTabs has every tab that is open on a probed server save, and returns once they have.
	// With a stopCause the job then writes its own stop file, whether or not the caller is still there.
	SaveTabs(ctx context.Context, dial Dialer, at Server, token, stopCause string) error
}

// Traits are what a front end knows of an App.
type Traits struct {
	// Name is the program's own, which is not translated.
	Name string
	// Page is set if it has something to show in a browser, and Kernels if an editor can run cells through its link.
	Page, Kernels bool
}

// Needs are an app's software. What is Python's is installed if it is not there.
type Needs struct {
	// Modules are Python's, best first, and any one will do. The package of the first is the one to install.
	Modules []string
	// Scripts are those that come with them, by which a site's Python that has one is found.
	Scripts []string
	// Kernel is the package that the Python which runs the user's code must have.
	Kernel string
	// Program must be on PATH, if it is set. nbferry cannot install it.
	Program string
	// Checked is the program or package to look for before the queue. It is empty where every site can be counted on to have one.
	Checked string
	// Optional is set if the app works without the Modules.
	Optional bool
	// Command is what a person would type to start it, if there is anything to start. It is only shown.
	Command string
}

// TabScript shows nbferry in the page that the broker serves in the place of an app's.
var TabScript = sync.OnceValue(func() string {
	return job.Text(job.Server, "tab_guard.js") + job.Text(job.Server, "tab_status.js")
})

// All has the default first.
func All() []App { return []App{Jupyter{}, CodeServer{}, Marimo{}, None{}} }

// For returns the app that an interface selects. An empty or unknown one gets the default, and only the empty one is known.
func For(name string) (app App, known bool) {
	for _, app := range All() {
		if slices.Contains(app.Interfaces(), name) {
			return app, true
		}
	}
	return All()[0], name == ""
}

// Interfaces are those of all the apps.
func Interfaces() (all []string) {
	for _, app := range All() {
		all = append(all, app.Interfaces()...)
	}
	return all
}

// OnNode is the server of a job, or nil if that could not safely be dialled. The scheduler's name for the node
// should come first, as it is the one that the login node is surest to know.
func OnNode(port int, base string, names ...string) *Server {
	server := &Server{Port: port, Base: base}
	for _, host := range names {
		if hostName.MatchString(host) && !slices.Contains(server.Hosts, host) {
			server.Hosts = append(server.Hosts, host)
		}
	}
	if !server.Valid() {
		return nil
	}
	return server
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
