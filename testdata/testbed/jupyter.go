package testbed

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Server is a client of one Jupyter server, for tests that need no browser.
// Its methods fail the test that made it.
type Server struct {
	// Base is the server's URL up to its base path, with a closing slash.
	Base  string
	Token string

	t testing.TB
}

var appPath = regexp.MustCompile(`/((lab|tree|notebooks)(/.*)?)?$`)

// Jupyter returns a client for the server behind a token URL. It sends nothing yet.
func Jupyter(t testing.TB, tokenURL string) *Server {
	t.Helper()
	u, err := url.Parse(tokenURL)
	must(t, err)
	base := u.Scheme + "://" + u.Host + appPath.ReplaceAllString(u.EscapedPath(), "") + "/"
	return &Server{Base: base, Token: u.Query().Get("token"), t: t}
}

// Each request has a connection of its own, so that none is left over from before a fault.
var jupyterClient = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Request sends one request, with the token unless Token is empty, to a path such as "api/status".
// It follows no redirect and does not fail the test.
func (s *Server) Request(ctx context.Context, method, path, body string) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.Base+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = s.header()
	response, err := jupyterClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func (s *Server) header() http.Header {
	if s.Token == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"token " + s.Token}}
}

func call[Reply any](s *Server, method, path, body string) (reply Reply) {
	s.t.Helper()
	status, text, err := s.Request(s.t.Context(), method, path, body)
	must(s.t, err)
	if status/100 != 2 {
		s.t.Fatalf("%s %s: status %d: %s", method, path, status, bytes.TrimSpace(text))
	}
	must(s.t, json.Unmarshal(text, &reply))
	return reply
}

// Kernel is a kernel on a Server.
type Kernel struct {
	ID string `json:"id"`
	// State is "starting", "idle" or "busy", as of when the kernel was listed.
	State       string `json:"execution_state"`
	Connections int    `json:"connections"`

	server *Server
}

// Kernels lists the running kernels. Jupyter does not count that as activity.
func (s *Server) Kernels() []Kernel {
	s.t.Helper()
	kernels := call[[]Kernel](s, http.MethodGet, "api/kernels?no_track_activity=1", "")
	for i := range kernels {
		kernels[i].server = s
	}
	return kernels
}

// NewKernel starts a kernel.
func (s *Server) NewKernel() Kernel {
	s.t.Helper()
	return s.startKernel("{}")
}

// NewKernelNamed starts one that is not the default.
func (s *Server) NewKernelNamed(name string) Kernel {
	s.t.Helper()
	return s.startKernel(fmt.Sprintf(`{"name": %q}`, name))
}

func (s *Server) startKernel(request string) Kernel {
	s.t.Helper()
	kernel := call[Kernel](s, http.MethodPost, "api/kernels", request)
	kernel.server = s
	return kernel
}

// Kernel returns the first running kernel, and starts one if there is none.
func (s *Server) Kernel() Kernel {
	s.t.Helper()
	if kernels := s.Kernels(); len(kernels) > 0 {
		return kernels[0]
	}
	return s.NewKernel()
}

// Run executes code and returns what it printed and its value, trimmed. An exception fails the test.
func (k Kernel) Run(code string) string {
	k.server.t.Helper()
	out, err := k.Try(k.server.t.Context(), code)
	must(k.server.t, err)
	return out
}

// Start executes code, and returns as soon as the kernel has begun on it.
func (k Kernel) Start(code string) {
	k.server.t.Helper()
	_, err := k.ask(k.server.t.Context(), execution(code), func(m *message) bool { return m.Header.Type == "execute_input" })
	must(k.server.t, err)
}

// Try is Run with an exception or a broken connection returned.
func (k Kernel) Try(ctx context.Context, code string) (string, error) {
	return k.ask(ctx, execution(code), (*message).isIdle)
}

// Greet asks the kernel who it is, as a tab that connects does. A busy kernel answers that too, from ipykernel 6 on.
func (k Kernel) Greet() {
	k.server.t.Helper()
	_, err := k.ask(k.server.t.Context(), message{Channel: "control", Header: messageHeader{Type: "kernel_info_request"}}, (*message).isIdle)
	must(k.server.t, err)
}

type messageHeader struct {
	ID      string `json:"msg_id,omitempty"`
	Type    string `json:"msg_type,omitempty"`
	Session string `json:"session,omitempty"`
	Version string `json:"version,omitempty"`
}

type message struct {
	Channel  string        `json:"channel"`
	Header   messageHeader `json:"header"`
	Parent   messageHeader `json:"parent_header"`
	Metadata struct{}      `json:"metadata"`
	Content  struct {
		Code   string `json:"code"`
		Silent bool   `json:"silent"`
		// Left on, an exception would make the kernel drop the next request too.
		StopOnError bool   `json:"stop_on_error"`
		State       string `json:"execution_state,omitempty"`
		Text        string `json:"text,omitempty"`
		Name        string `json:"ename,omitempty"`
		Value       string `json:"evalue,omitempty"`
		Data        struct {
			Text string `json:"text/plain"`
		} `json:"data,omitzero"`
	} `json:"content"`
}

func (m *message) isIdle() bool { return m.Content.State == "idle" }

func execution(code string) message {
	request := message{Channel: "shell", Header: messageHeader{Type: "execute_request"}}
	request.Content.Code = code
	return request
}

// Connect returns a Run that keeps to one websocket, as a tab does. Nothing answers
// Jupyter's pings between two calls, so they must not be more than a few seconds apart.
func (k Kernel) Connect() (run func(code string) string) {
	t := k.server.t
	t.Helper()
	conn, err := k.dial(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return func(code string) string {
		t.Helper()
		out, err := exchange(t.Context(), conn, execution(code), (*message).isIdle)
		must(t, err)
		return out
	}
}

func (k Kernel) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	address := k.server.Base + "api/kernels/" + k.ID + "/channels?session_id=" + rand.Text()
	//nolint:bodyclose // the library closes it
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: jupyterClient, HTTPHeader: k.server.header()})
	if err == nil {
		conn.SetReadLimit(64 << 20)
	}
	return conn, err
}

func (k Kernel) ask(ctx context.Context, request message, last func(*message) bool) (string, error) {
	conn, err := k.dial(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.CloseNow() }()
	return exchange(ctx, conn, request, last)
}

func exchange(ctx context.Context, conn *websocket.Conn, request message, last func(*message) bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	id := rand.Text()
	request.Header.ID, request.Header.Session, request.Header.Version = id, id, "5.3"
	if err := wsjson.Write(ctx, conn, request); err != nil {
		return "", err
	}
	var (
		out    strings.Builder
		raised error
	)
	for {
		var m message
		if err := wsjson.Read(ctx, conn, &m); err != nil {
			return out.String(), err
		}
		if m.Parent.ID != id || m.Channel != "iopub" {
			continue
		}
		out.WriteString(m.Content.Text + m.Content.Data.Text)
		if m.Header.Type == "error" {
			raised = fmt.Errorf("%s: %s", m.Content.Name, m.Content.Value)
		}
		if last(&m) {
			return strings.TrimSpace(out.String()), raised
		}
	}
}
