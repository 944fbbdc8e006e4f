package apps

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSaveTabsAsksUnderTheServersBaseAndEndsWithItsContext(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /base/nbferry/save", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token secret" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	mux.HandleFunc("/frozen/", func(_ http.ResponseWriter, r *http.Request) {
		giveUp()
		<-r.Context().Done()
	})
	jupyter := httptest.NewServer(mux)
	defer jupyter.Close()
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", jupyter.Listener.Addr().String())
	}

	require.NoError(t, Jupyter{}.SaveTabs(ctx, dial, Server{Base: "/base/"}, "secret", ""))
	require.ErrorContains(t, Jupyter{}.SaveTabs(ctx, dial, Server{Base: "/older/"}, "secret", ""), "404")
	require.ErrorIs(t, Jupyter{}.SaveTabs(ctx, dial, Server{Base: "/frozen/"}, "secret", ""), context.Canceled)
}

func FuzzAddresses(f *testing.F) {
	all, err := os.ReadFile("testdata/jupyter-urls.txt")
	require.NoError(f, err)
	for text := range strings.SplitSeq(string(all), "\n## ") {
		f.Add(text)
	}
	f.Add(`{"hostname": "-oProxyCommand=x", "port": 1, "base_url": "@evil.example/", "token": "a"}`)
	f.Add("http://c1:8888/%0X/?token=a")
	f.Add("https://[::1]:99999/a/../b?token=%0d%0aHost:x")
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range append(readURLs(text), readRuntimeFiles([]string{text})...) {
			require.Regexp(t, `^([\w:][\w.:-]*)?$`, a.Host)
			require.Regexp(t, `^[!-~]*$`, a.Token)
			link, err := url.Parse(Jupyter{}.URL(a.server(), 20000, a.Token))
			require.NoError(t, err)
			require.Equal(t, "127.0.0.1:20000", link.Host)
			require.Equal(t, a.Token, link.Query().Get("token"))
		}
	})
}
