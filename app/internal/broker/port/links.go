package port

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// linkLife is long enough for a cold browser to start.
const linkLife = 5 * time.Minute

// Links hands out addresses that lead to a secret URL once. Any local user can
// read a browser's command line, so the token must not be in it.
type Links struct {
	On Loopback

	mu      sync.Mutex
	server  *http.Server
	serving sync.WaitGroup
	origin  string
	closed  bool
	links   map[string]link
}

type link struct {
	url     string
	expires time.Time
}

// To returns a link that redirects to url. After its first use it leaves out
// url's query, which suits a browser that has since been given a cookie.
func (l *Links) To(url string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return "", errors.New("the links are closed")
	}
	if l.server == nil {
		listener, err := l.On(0)
		if err != nil {
			return "", err
		}
		server := &http.Server{Handler: http.HandlerFunc(l.redirect), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
		l.server, l.origin, l.links = server, "http://"+listener.Addr().String(), map[string]link{}
		l.serving.Go(func() { _ = server.Serve(listener) })
	}
	now := time.Now()
	maps.DeleteFunc(l.links, func(_ string, old link) bool { return now.After(old.expires) })
	path := "/" + rand.Text()
	l.links[path] = link{url, now.Add(linkLife)}
	return l.origin + path, nil
}

func (l *Links) redirect(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, ok := l.links[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	bare, _, _ := strings.Cut(found.url, "?")
	l.links[r.URL.Path] = link{bare, found.expires}
	if time.Now().After(found.expires) {
		found.url = bare
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", found.url)
	w.WriteHeader(http.StatusFound)
}

// Close ends all links.
func (l *Links) Close() {
	l.mu.Lock()
	server := l.server
	l.closed = true
	l.mu.Unlock()
	if server != nil {
		_ = server.Close()
	}
	l.serving.Wait()
}
