package apps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/internal/job"
)

// Jupyter is JupyterLab or Notebook.
type Jupyter struct{ withToken }

// Interfaces implements App.
func (Jupyter) Interfaces() []string { return []string{"lab", "notebook"} }

// Traits implements App.
func (Jupyter) Traits() Traits { return Traits{Name: "Jupyter", Page: true, Kernels: true} }

// Needs implements App. The empty interface takes JupyterLab where it is installed, and otherwise Notebook.
func (Jupyter) Needs(name string) Needs {
	lab, notebook := []string{"jupyterlab.labapp"}, []string{"notebook.app", "notebook.notebookapp"}
	modules := map[string][]string{"lab": lab, "notebook": notebook}[name]
	if modules == nil {
		modules = append(lab, notebook...)
	}
	return Needs{Modules: modules, Scripts: []string{"jupyter-lab", "jupyter-notebook"}, Kernel: "ipykernel", Command: "jupyter " + cmp.Or(name, "lab")}
}

// Files implements App.
func (Jupyter) Files() fs.FS { return job.Served("jupyter") }

// Probe implements App.
func (Jupyter) Probe(ctx context.Context, dial Dialer, at Server, token string) error {
	return probe(ctx, dial, at, token, "api/status")
}

// Locate finds the server with that token in a job's output, which must be plain text, or returns nil.
// The runtime file serves where the output hides the token, or has long since scrolled past the URL.
func (Jupyter) Locate(node, output string, runtimeFiles []string, token string) *Server {
	found := append(readURLs(output), readRuntimeFiles(runtimeFiles)...)
	found = slices.DeleteFunc(found, func(a jupyterAddress) bool { return token == "" || a.Token != token })
	if len(found) == 0 {
		return nil
	}
	hosts := []string{node}
	for _, a := range found {
		hosts = append(hosts, a.Host)
	}
	return OnNode(found[0].Port, found[0].Base, hosts...)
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
