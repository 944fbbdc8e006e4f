package apps

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
)

// withToken is how every app's port is spoken to: the token is in a link's query, or in a request's Authorization.
type withToken struct{}

// URL implements App.
func (withToken) URL(at Server, localPort int, token string) string {
	return "http://127.0.0.1:" + strconv.Itoa(localPort) + at.Base + "?token=" + url.QueryEscape(token)
}

// SaveTabs implements App. A Jupyter that was not started by this release refuses.
func (withToken) SaveTabs(ctx context.Context, dial Dialer, at Server, token, stopCause string) error {
	client := newClient(ctx, dial, at)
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

type client struct {
	transport *http.Transport
	base      string
}

func newClient(ctx context.Context, dial Dialer, at Server) client {
	// A server bound to loopback refuses any Host that is not local.
	return client{base: "http://127.0.0.1" + at.Base, transport: &http.Transport{
		// The transport's own context outlives a request, and would leave the dial running.
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return dial(ctx) },
		MaxResponseHeaderBytes: 64 << 10,
	}}
}

func (c client) newRequest(ctx context.Context, method, path, token string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err == nil && token != "" {
		request.Header.Set("Authorization", "token "+token)
	}
	return request, err
}

// request returns the status of the answer to a request with no body.
func (c client) request(ctx context.Context, method, path, token string) (int, error) {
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

// probe asks for a path that is guarded. Where another account's program could be on that port, it asks without the token first, so that such
// a program seldom gets to see it. Otherwise it asks both ways in one round trip.
func probe(ctx context.Context, dial Dialer, at Server, token, path string) error {
	client := newClient(ctx, dial, at)
	defer client.transport.CloseIdleConnections()
	tokens, codes := []string{"", token}, []int(nil)
	var err error
	if at.OwnPort {
		codes, err = client.statusesAtOnce(ctx, dial, path, tokens)
	}
	for i := 0; i < len(tokens) && err == nil; i++ {
		if i == len(codes) {
			codes = append(codes, 0)
			if codes[i], err = client.request(ctx, http.MethodGet, path, tokens[i]); err != nil {
				break
			}
		}
		err = judgeStatus(codes[i], i > 0)
	}
	return err
}

func judgeStatus(code int, hadToken bool) error {
	switch {
	case code == http.StatusOK && !hadToken:
		return ErrUnguarded
	case code == http.StatusOK, !hadToken && (code == http.StatusUnauthorized || code == http.StatusForbidden):
		return nil
	}
	return fmt.Errorf("%w: status %d", ErrWrongServer, code)
}

// statusesAtOnce sends a request for each token without waiting. It returns fewer statuses if the server does not go along with that.
func (c client) statusesAtOnce(ctx context.Context, dial Dialer, path string, tokens []string) (codes []int, err error) {
	var requests bytes.Buffer
	for _, token := range tokens {
		request, err := c.newRequest(ctx, http.MethodGet, path, token)
		if err != nil {
			return nil, err
		}
		_ = request.Write(&requests) // It writes to memory.
	}
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, err = conn.Write(requests.Bytes())
	for answers := bufio.NewReader(io.LimitReader(conn, 256<<10)); err == nil && len(codes) < len(tokens); {
		var response *http.Response
		if response, err = http.ReadResponse(answers, nil); err == nil {
			codes, err = append(codes, response.StatusCode), response.Body.Close() // That reads to the body's end.
		}
	}
	return codes, ctx.Err()
}
