package apps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nbferry/notebook/internal/job"
)

// Jupyter is JupyterLab or Notebook.
type Jupyter struct{}

// Interfaces implements App.
func (Jupyter) Interfaces() []string { return []string{"lab", "notebook"} }

// Traits implements App.
func (Jupyter) Traits() Traits { return Traits{Name: "Jupyter", Page: true, Kernels: true} }

// Files implements App.
func (Jupyter) Files() fs.FS { return job.Folder("jupyter") }

// TabScript implements App.
func (Jupyter) TabScript() string { return tabScript() }

var tabScript = sync.OnceValue(func() string {
	return job.Text(Jupyter{}.Files(), "tab_guard.js") + job.Text(Jupyter{}.Files(), "tab_status.js")
})

// URL implements App.
func (Jupyter) URL(at Server, localPort int, token string) string {
	return "http://127.0.0.1:" + strconv.Itoa(localPort) + at.Base + "?token=" + url.QueryEscape(token)
}

// SaveTabs implements App. A Jupyter that was not started by this release refuses.
func (Jupyter) SaveTabs(ctx context.Context, dial Dialer, at Server, token, stopCause string) error {
	client := newJupyterClient(ctx, dial, at)
	defer client.transport.CloseIdleConnections()
	path := "nbferry/save"
	if stopCause != "" {
		path += "?stop=" + url.QueryEscape(stopCause)
	}
	code, err := client.request(ctx, http.MethodPost, path, token)
	if err == nil && code != http.StatusOK {
		err = fmt.Errorf("the server answered the request to save with status %d", code)
	}
	return err
}

type jupyterClient struct {
	transport *http.Transport
	base      string
}

func newJupyterClient(ctx context.Context, dial Dialer, at Server) jupyterClient {
	// A server bound to loopback refuses any Host that is not local.
	return jupyterClient{base: "http://127.0.0.1" + at.Base, transport: &http.Transport{
		// The transport's own context outlives a request, and would leave the dial running.
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return dial(ctx) },
		MaxResponseHeaderBytes: 64 << 10,
	}}
}

func (c jupyterClient) newRequest(ctx context.Context, method, path, token string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err == nil && token != "" {
		request.Header.Set("Authorization", "token "+token)
	}
	return request, err
}

// request returns the status of the answer to a request with no body.
func (c jupyterClient) request(ctx context.Context, method, path, token string) (int, error) {
	request, err := c.newRequest(ctx, method, path, token)
	if err != nil {
		return 0, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	// Reading the short body to its end lets the second request use the same connection.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	return response.StatusCode, response.Body.Close()
}

// Locate implements App. The runtime file serves where the output hides the token, or has long since scrolled past the URL.
func (Jupyter) Locate(output string, runtimeFiles []string, token string) *Server {
	found := append(readURLs(output), readRuntimeFiles(runtimeFiles)...)
	found = slices.DeleteFunc(found, func(a jupyterAddress) bool { return token == "" || a.Token != token })
	if len(found) == 0 {
		return nil
	}
	server := &Server{Port: found[0].Port, Base: found[0].Base}
	for _, a := range found {
		server.Hosts = append(server.Hosts, a.Host)
	}
	return server
}

// The ways in which pasted text can fail to lead to a Jupyter.
var (
	ErrNoURL       = errors.New("the text holds no Jupyter address")
	ErrNoToken     = errors.New("the address has no token")
	ErrTokenHidden = errors.New("the token is hidden, and no runtime file has it")
	ErrHTTPS       = errors.New("the server uses https")
)

// FindPasted returns the server and its token in a pasted URL or pasted output, which must be plain text. A token that
// is hidden there is taken from the runtime files. An address that names no machine is taken to mean the login node.
func (Jupyter) FindPasted(text string, runtimeFiles func() ([]string, error)) (Server, string, error) {
	a, err := lastAddress(readURLs(text))
	if err == nil && a.tokenHidden {
		a, err = findHiddenToken(a, runtimeFiles)
	}
	if err != nil {
		return Server{}, "", err
	}
	return a.server(), a.Token, nil
}

// lastAddress takes the last server, since earlier ones are from earlier runs, by its best name.
func lastAddress(found []jupyterAddress) (jupyterAddress, error) {
	if len(found) == 0 {
		return jupyterAddress{}, ErrNoURL
	}
	found = slices.DeleteFunc(found, func(a jupyterAddress) bool { return a.Token == "" && !a.tokenHidden })
	if len(found) == 0 {
		return jupyterAddress{}, ErrNoToken
	}
	last := found[len(found)-1]
	for _, a := range slices.Backward(found) {
		if a.Port == last.Port && a.Token == last.Token {
			last.Host = cmp.Or(last.Host, a.Host)
		}
	}
	if last.Secure {
		return jupyterAddress{}, ErrHTTPS
	}
	return last, nil
}

func findHiddenToken(pasted jupyterAddress, runtimeFiles func() ([]string, error)) (jupyterAddress, error) {
	files, err := runtimeFiles()
	if err != nil {
		return pasted, err
	}
	var tokens []string
	for _, a := range readRuntimeFiles(files) {
		if a.Token != "" && a.Port == pasted.Port && (a.Host == "" || pasted.Host == "" || sameMachine(a.Host, pasted.Host)) {
			tokens, pasted.Host = append(tokens, a.Token), cmp.Or(pasted.Host, a.Host)
		}
	}
	// Servers that were killed leave their files behind; with several there is no telling which.
	if slices.Sort(tokens); len(slices.Compact(tokens)) != 1 {
		return pasted, ErrTokenHidden
	}
	pasted.Token = tokens[0]
	return pasted, nil
}

func sameMachine(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+".")
}

// A jupyterAddress is one of the URLs that Jupyter prints, or one runtime file.
type jupyterAddress struct {
	// Host is empty where it names no machine, as with 0.0.0.0 or 127.0.0.1.
	Host        string `json:"hostname"`
	Port        int    `json:"port"`
	Base        string `json:"base_url"`
	Token       string `json:"token"`
	Secure      bool   `json:"secure"`
	tokenHidden bool
}

func (a *jupyterAddress) server() Server {
	return Server{Hosts: []string{cmp.Or(a.Host, "127.0.0.1")}, Port: a.Port, Base: a.Base}
}

// normalise reports whether a could then safely be dialled and put into a URL.
func (a *jupyterAddress) normalise() bool {
	if ip := net.ParseIP(a.Host); a.Host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		a.Host = ""
	}
	a.Base = strings.TrimSuffix(a.Base, "/") + "/"
	return a.server().Valid() && jupyterToken.MatchString(a.Token)
}

var (
	// Notebook 5.7 prints "(c101 or 127.0.0.1)" where the host should be.
	jupyterURL = regexp.MustCompile(`\b(https?)://(?:\(([\w.-]+) or [\w.-]+\)|([\w.-]+)|\[([\da-fA-F:]+)\]):(\d{1,5})` +
		`(/[\w./~%+@-]*)?(?:\?([^\s"'<>)]*))?`)
	jupyterPage  = regexp.MustCompile(`/(lab|tree|notebooks|login)(/.*)?$`)
	jupyterToken = regexp.MustCompile(`^[!-~]{0,512}$`)
)

func readURLs(text string) (found []jupyterAddress) {
	for _, m := range jupyterURL.FindAllStringSubmatch(text, -1) {
		query, _ := url.ParseQuery(m[7])
		port, _ := strconv.Atoi(m[5])
		a := jupyterAddress{Host: m[2] + m[3] + m[4], Port: port, Base: jupyterPage.ReplaceAllString(m[6], ""), Token: query.Get("token"), Secure: m[1] == "https"}
		if a.Token == "..." {
			a.Token, a.tokenHidden = "", true
		}
		if a.normalise() {
			found = append(found, a)
		}
	}
	return found
}

func readRuntimeFiles(files []string) (found []jupyterAddress) {
	for _, text := range files {
		var a jupyterAddress
		if json.Unmarshal([]byte(text), &a) == nil && a.normalise() {
			found = append(found, a)
		}
	}
	return found
}
