package gui

import (
	"context"
	"fmt"
	"net"

	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func (w *world) Loopback(number int) (net.Listener, error) { return w.ports.Listen(number) }

func (w *world) ReadJobFile(ctx context.Context, _ session.Caller, id session.ID, file session.JobFile, from notebook.Position) (session.FilePiece, error) {
	c, err := w.await(ctx, &call{name: fmt.Sprint("read ", file, " ", id, " ", from.Offset)})
	return c.piece, err
}
