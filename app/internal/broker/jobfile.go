package broker

import (
	"context"
	"errors"
	"io/fs"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// ReadJobFile implements session.Service.
func (b *Broker) ReadJobFile(ctx context.Context, caller session.Caller, id session.ID, file session.JobFile, from notebook.Position) (session.FilePiece, error) {
	whole, _, _ := id.SplitTask()
	return onSession(ctx, b, caller, whole, func(c *call, r *runner) (session.FilePiece, error) {
		if from.Offset == 0 {
			// The job may have named its files, or ended, while nobody was connected.
			if _, err := c.catchUp(r, (*machine.Snapshot).Settled); err != nil {
				return session.FilePiece{}, err
			}
		}
		s, err := shownAs(r.Latest(), id)
		if err != nil {
			return session.FilePiece{}, err
		}
		path := s.Path(file)
		if path == "" {
			return session.FilePiece{Session: s}, nil
		}
		read := func(conn *cluster.Conn) (session.FilePiece, error) {
			piece, err := conn.Files().ReadPiece(c.ctx, path, from)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				err = session.JobFileMissing.About(path, "")
			case errors.Is(err, fs.ErrPermission):
				err = session.JobFileUnreadable.About(path, "")
			}
			return session.FilePiece{Piece: piece, Session: s}, err
		}
		if from.Offset == 0 {
			return fromConn(c, r.remote(), read)
		}
		// The user may have left by now, and a sign-in can push to their phone.
		if conn := r.remote().Conn(); conn != nil {
			if piece, err := read(conn); err == nil || !conn.Lost() {
				return piece, c.failure(err)
			}
		}
		return session.FilePiece{}, session.JobFileCutOff.Problem()
	})
}
