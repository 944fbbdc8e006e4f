// Package pages makes the pages that the window opens in the browser, an executed notebook and the guide, and serves
// them to the user alone. No page runs a script or loads from a network. It knows nothing of windows, nor of how a notebook is fetched.
package pages

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/broker/port"
)

// The newest results stay for a reload, up to this many and this size in all.
const keptResults, keptBytes = 20, 256 << 20

const (
	basePolicy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
	// resultPolicy is also in the page, for a copy that the browser saves.
	resultPolicy = basePolicy + "; img-src data:"
	guidePolicy  = basePolicy + "; img-src 'self' data:"
)

// A Server binds its port when a page is first asked for. Any goroutine may use it.
type Server struct {
	on    port.Loopback
	links port.Links

	mu      sync.Mutex
	server  *http.Server
	serving sync.WaitGroup
	origin  string
	closed  bool
	// results are the oldest first.
	results []result
}

type result struct {
	key  string
	page []byte
}

// NewServer takes a Loopback that lets only the user in.
func NewServer(on port.Loopback) *Server { return &Server{on: on, links: port.Links{On: on}} }

// GuideLink returns the address of a page of the guide, such as "problems.md#asking-for-help", or for "" of its first.
func (s *Server) GuideLink(page string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if page == "" {
		page = indexPage
	}
	err := s.listen()
	return s.origin + "/guide/" + page, err
}

// ResultLink serves a page that Notebook has made. The link works once, as other accounts can read a browser's
// command line. It leads to an address that can be loaded again.
func (s *Server) ResultLink(page []byte) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.listen(); err != nil {
		return "", err
	}
	size := len(page)
	for i, older := range slices.Backward(s.results) {
		if size += len(older.page); size > keptBytes || len(s.results)-i >= keptResults {
			s.results = slices.Delete(s.results, 0, i+1)
			break
		}
	}
	key := rand.Text()
	s.results = append(s.results, result{key, page})
	return s.links.To(s.origin + "/result?key=" + key)
}

func (s *Server) listen() error {
	if s.closed {
		return errors.New("the pages are closed")
	}
	if s.server != nil {
		return nil
	}
	listener, err := s.on(0)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /result", s.serveResult)
	routes.HandleFunc("GET /", serveGuide)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	s.server, s.origin = server, "http://"+listener.Addr().String()
	s.serving.Go(func() { _ = server.Serve(listener) })
	return nil
}

func (s *Server) serveResult(w http.ResponseWriter, r *http.Request) {
	var page []byte
	s.mu.Lock()
	if i := slices.IndexFunc(s.results, func(kept result) bool { return kept.key == r.URL.Query().Get("key") }); i >= 0 {
		page = s.results[i].page
	}
	s.mu.Unlock()
	if page == nil {
		serveNotice(w, "pages.result.gone")
		return
	}
	// The sandbox gives it an origin of its own, with no cookies, scripts, forms or refreshes.
	send(w, http.StatusOK, htmlType, resultPolicy+"; sandbox", page)
}

const htmlType = "text/html; charset=utf-8"

func send(w http.ResponseWriter, status int, contentType, policy string, body []byte) {
	for name, value := range map[string]string{
		"Content-Type": contentType, "Content-Length": strconv.Itoa(len(body)), "Content-Security-Policy": policy + "; frame-ancestors 'none'",
		"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff", "X-DNS-Prefetch-Control": "off",
	} {
		w.Header().Set(name, value)
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // The tab was closed.
}

// Close ends all pages.
func (s *Server) Close() {
	s.mu.Lock()
	server := s.server
	s.closed, s.results = true, nil
	s.mu.Unlock()
	if server != nil {
		_ = server.Close()
	}
	s.serving.Wait()
	s.links.Close()
}
