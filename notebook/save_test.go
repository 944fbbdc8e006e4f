package notebook

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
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

	require.NoError(t, Server{Base: "/base/"}.SaveTabs(ctx, dial, "secret", ""))
	require.ErrorContains(t, Server{Base: "/older/"}.SaveTabs(ctx, dial, "secret", ""), "404")
	require.ErrorIs(t, Server{Base: "/frozen/"}.SaveTabs(ctx, dial, "secret", ""), context.Canceled)
}
