package control

import (
	"context"
	"encoding/json"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// A remoteConsole is the client's console, as the broker sees it. It goes past the exchange's
// queue, so that a client which does not read holds up its own shell and fills no memory.
type remoteConsole struct{ *exchange }

func (c remoteConsole) Write(out console.Output) error { return c.wire.send(frame{Printed: &out}) }

func (c remoteConsole) Read(ctx context.Context) (console.Input, error) {
	if err := c.wire.send(frame{Listen: true}); err != nil {
		return console.Input{}, err
	}
	select {
	case in := <-c.typed:
		return in, nil
	case <-ctx.Done():
		return console.Input{}, ctx.Err()
	}
}

// callWithConsole is call, while the broker reads from user and writes to it.
func (c *Client) callWithConsole(ctx context.Context, method string, by session.Caller, args []json.RawMessage, user console.Console) (json.RawMessage, error) {
	ctx, end := context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer end(nil)
	result, err := c.call(ctx, method, by, args, func(w *wire, f frame) {
		if f.Printed != nil {
			if err := user.Write(*f.Printed); err != nil {
				end(err)
			}
		} else if f.Listen {
			reading.Go(func() {
				if in, err := user.Read(ctx); err != nil {
					end(err)
				} else {
					_ = w.send(frame{Typed: &in}) // A broken connection shows on the reading side.
				}
			})
		}
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}
