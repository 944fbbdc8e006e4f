package notebook

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// SaveTabs has every tab that is open on the server save, and returns once they have. Only a server
// that Probe has vouched for may be given the token. One that was not started by this release refuses.
// With a stopCause the job then writes its own stop file, whether or not the caller is still there.
func (s Server) SaveTabs(ctx context.Context, dial func(context.Context) (net.Conn, error), token, stopCause string) error {
	transport := transportOver(ctx, dial)
	defer transport.CloseIdleConnections()
	path := "nbferry/save" + when(stopCause != "", "?stop="+url.QueryEscape(stopCause))
	code, err := s.request(ctx, transport, http.MethodPost, path, token)
	if err == nil && code != http.StatusOK {
		err = fmt.Errorf("the server answered the request to save with status %d", code)
	}
	return err
}
