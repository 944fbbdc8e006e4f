package control

import (
	"context"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

type shellArgs struct {
	ID       session.ID       `json:"id"`
	Terminal console.Terminal `json:"terminal"`
}

var shell = define("shell", func(ctx context.Context, c call, a shellArgs) (int, error) {
	return c.service.Shell(ctx, c.caller, a.ID, a.Terminal, farConsole{c.exchange})
})

// A farConsole is the client's console, as the broker sees it. It goes past the exchange's
// queue, so that a client which does not read holds up its own shell and fills no memory.
type farConsole struct{ *exchange }

func (c farConsole) Write(out console.Output) error { return c.wire.send(frame{Printed: &out}) }

func (c farConsole) Read(ctx context.Context) (console.Input, error) {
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

// Shell implements session.Service.
func (c *Client) Shell(ctx context.Context, by session.Caller, id session.ID, t console.Terminal, user console.Console) (int, error) {
	ctx, end := context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer end(nil)
	code, err := shell.stream(ctx, c, by, shellArgs{id, t}, func(w *wire, f frame) {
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
	return code, err
}
