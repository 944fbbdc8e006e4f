// Package results brings a job's files to this computer through the broker's calls: the executed notebook
// into memory, and all of them into a folder. It knows nothing of windows, nor of what the files hold.
package results

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// MaxNotebook is the size of the largest notebook that is read to be shown.
const MaxNotebook = 100 << 20

// readings is how often a file is begun before it counts as changing too fast.
const readings = 4

// A Job is a session whose files are to be read. Its methods block, and sign in if need be.
type Job struct {
	Broker *session.Service
	Caller session.Caller
	ID     session.ID
	// Progress, if set, is told how much of a file has come. The size is 0 where it is not known.
	Progress func(done, size int64)
}

// Notebook returns the executed notebook as far as it has got, and how the job stood when the reading began.
func (j Job) Notebook(ctx context.Context) ([]byte, session.Session, error) {
	var text bytes.Buffer
	s, err := j.copy(ctx, session.ResultFile, func(first session.FilePiece) (io.Writer, error) {
		if first.Size > MaxNotebook {
			return nil, session.NewProblem(session.ResultTooLarge, i18n.Args{"Subject": i18n.Bytes(first.Size), "Most": i18n.Bytes(MaxNotebook)}, "")
		}
		text.Reset()
		text.Grow(int(first.Size))
		return &text, nil
	})
	switch {
	case err != nil:
		return nil, s, err
	case s.Path(session.ResultFile) != "":
		return text.Bytes(), s, nil
	case s.State != session.Ended && s.Work != nil && s.Work.Kind == notebook.WorkNotebook:
		return nil, s, session.ResultNotYet.Problem()
	}
	return nil, s, session.ResultNone.Problem()
}

// A beginning gives an empty place for a file whose first piece has come. It is called again if the file has to be read anew.
type beginning func(first session.FilePiece) (io.Writer, error)

// copy reads a whole file. It does nothing where the session that it returns names none.
func (j Job) copy(ctx context.Context, file session.JobFile, begin beginning) (s session.Session, _ error) {
	for range readings {
		first, err := j.Broker.ReadJobFile(ctx, j.Caller, j.ID, file, notebook.Position{})
		if s = first.Session; err != nil || s.Path(file) == "" {
			return s, err
		}
		to, err := begin(first)
		if err != nil {
			return s, err
		}
		if whole, err := j.copyOn(ctx, file, first, to); whole || err != nil {
			return s, err
		}
	}
	return s, session.JobFileChanging.About(s.Path(file), "")
}

// copyOn reports whether the pieces made one whole file. Output only grows, and is taken as far as it had got at
// first. A notebook is saved anew, and is of use only up to its end.
func (j Job) copyOn(ctx context.Context, file session.JobFile, piece session.FilePiece, to io.Writer) (whole bool, err error) {
	var at notebook.Position
	sum, size := sha256.New(), piece.Size
	for !piece.Changed {
		if file == session.ResultFile {
			// One that has just outgrown the limit is begun again, so that it can be refused.
			if size <= MaxNotebook && piece.Size > MaxNotebook {
				return false, nil
			}
			sum.Write(piece.Data)
			at.Sum, size = hex.EncodeToString(sum.Sum(nil)), piece.Size
		}
		if _, err := to.Write(piece.Data); err != nil {
			return false, err
		}
		at.Offset, at.Version = at.Offset+int64(len(piece.Data)), piece.Version
		if j.report(min(at.Offset, size), size); at.Offset >= size || len(piece.Data) == 0 {
			return at.Offset >= size, nil
		}
		if piece, err = j.Broker.ReadJobFile(ctx, j.Caller, j.ID, file, at); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (j Job) report(done, size int64) {
	if j.Progress != nil {
		j.Progress(done, size)
	}
}
