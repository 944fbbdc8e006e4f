package notebook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// What Probe can find wrong with a server that answers.
var (
	ErrUnguarded  = errors.New("the server answers without its token")
	ErrNotJupyter = errors.New("the server is not the Jupyter that has this token")
)

// Probe succeeds if api/status is refused without the token and given with it.
// It asks without the token first, so a stranger on that port seldom gets to see it.
func (s Server) Probe(ctx context.Context, dial func(context.Context) (net.Conn, error), token string) error {
	transport := transportOver(ctx, dial)
	defer transport.CloseIdleConnections()

	switch code, err := s.status(ctx, transport, ""); {
	case err != nil:
		return err
	case code == http.StatusOK:
		return ErrUnguarded
	case code != http.StatusUnauthorized && code != http.StatusForbidden:
		return fmt.Errorf("%w: status %d", ErrNotJupyter, code)
	}
	code, err := s.status(ctx, transport, token)
	if err == nil && code != http.StatusOK {
		err = fmt.Errorf("%w: status %d", ErrNotJupyter, code)
	}
	return err
}

func transportOver(ctx context.Context, dial func(context.Context) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		// The transport's own context outlives a request, and would leave the dial running.
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return dial(ctx) },
		MaxResponseHeaderBytes: 64 << 10,
	}
}

func (s Server) status(ctx context.Context, transport http.RoundTripper, token string) (int, error) {
	return s.request(ctx, transport, http.MethodGet, "api/status", token)
}

// request returns the status of the answer to a request with no body.
func (s Server) request(ctx context.Context, transport http.RoundTripper, method, path, token string) (int, error) {
	// A server bound to loopback refuses any Host that is not local.
	request, err := http.NewRequestWithContext(ctx, method, "http://127.0.0.1"+s.Base+path, nil)
	if err != nil {
		return 0, err
	}
	if token != "" {
		request.Header.Set("Authorization", "token "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	// Reading the short body to its end lets the second request use the same connection.
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	return response.StatusCode, response.Body.Close()
}
