package apps

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Probe implements App. Where another account's program could be on that port, it asks without the token first, so that such
// a program seldom gets to see it. Otherwise it asks both ways in one round trip.
func (Jupyter) Probe(ctx context.Context, dial Dialer, at Server, token string) error {
	client := newJupyterClient(ctx, dial, at)
	defer client.transport.CloseIdleConnections()
	tokens, codes := []string{"", token}, []int(nil)
	var err error
	if at.OwnPort {
		codes, err = client.statusesAtOnce(ctx, dial, tokens)
	}
	for i := 0; i < len(tokens) && err == nil; i++ {
		if i == len(codes) {
			codes = append(codes, 0)
			if codes[i], err = client.request(ctx, http.MethodGet, "api/status", tokens[i]); err != nil {
				break
			}
		}
		err = judgeStatus(codes[i], i > 0)
	}
	return err
}

func judgeStatus(code int, withToken bool) error {
	switch {
	case code == http.StatusOK && !withToken:
		return ErrUnguarded
	case code == http.StatusOK, !withToken && (code == http.StatusUnauthorized || code == http.StatusForbidden):
		return nil
	}
	return fmt.Errorf("%w: status %d", ErrWrongServer, code)
}

// statusesAtOnce sends a request for each token without waiting. It returns fewer statuses if the server does not go along with that.
func (c jupyterClient) statusesAtOnce(ctx context.Context, dial Dialer, tokens []string) (codes []int, err error) {
	var requests bytes.Buffer
	for _, token := range tokens {
		request, err := c.newRequest(ctx, http.MethodGet, "api/status", token)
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
