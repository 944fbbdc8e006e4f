package apps

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// counted counts a connection's writes, each of which would be a round trip.
type counted struct {
	net.Conn
	writes *atomic.Int32
}

func (c counted) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func TestAProbeNeedsBothAnswersAndShowsTheTokenEarlyOnlyToAnOwnPort(t *testing.T) {
	for _, c := range []struct {
		without, with int
		hangsUp       bool
		want          error
	}{
		{403, 200, false, nil}, {401, 200, true, nil}, {200, 200, false, ErrUnguarded}, {200, 403, true, ErrUnguarded},
		{403, 403, false, ErrWrongServer}, {403, 403, true, ErrWrongServer}, {404, 200, false, ErrWrongServer},
	} {
		for _, own := range []bool{false, true} {
			t.Run(fmt.Sprint(c, own), func(t *testing.T) {
				var writes, tokens atomic.Int32
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					code := c.without
					if r.Header.Get("Authorization") == "token secret" {
						code = c.with
						tokens.Add(1)
					}
					if c.hangsUp {
						w.Header().Set("Connection", "close")
					}
					http.Error(w, "a body", code)
				}))
				err := Jupyter{}.Probe(t.Context(), func(context.Context) (net.Conn, error) {
					conn, err := net.Dial("tcp", server.Listener.Addr().String())
					return counted{conn, &writes}, err
				}, Server{Base: "/", OwnPort: own}, "secret")
				server.Close()
				require.ErrorIs(t, err, c.want)
				if own && !c.hangsUp {
					require.EqualValues(t, 1, writes.Load())
				}
				if refused := c.without == 401 || c.without == 403; !own && !refused {
					require.Zero(t, tokens.Load())
				}
			})
		}
	}
}
