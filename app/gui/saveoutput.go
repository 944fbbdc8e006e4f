package gui

import (
	"errors"
	"io"
	"os"

	"nbferry/app/internal/session"
)

// saveOutput puts all that a session has printed so far into a file on this computer, and tells how that went in outcome.
func (u *ui) saveOutput(s session.Session, outcome slot) {
	u.chooseFileToSave("nbferry-"+string(s.ID)+".txt", func(path string) {
		outcome.note(say("details.saving"))
		u.background(func() error { return u.writeOutput(s.ID, path) }, func(err error) {
			if outcome.fail(err); err == nil {
				outcome.note(sayOf("files.saved", path))
			}
		})
	})
}

// writeOutput reads before it writes, so that a cluster that is out of reach empties no file. It blocks.
func (u *ui) writeOutput(id session.ID, path string) error {
	chunk, err := u.service.Logs(u.ctx, u.caller(), id, 0)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return fileProblem("files.unwritable", path, err)
	}
	for err == nil {
		if _, err = io.WriteString(file, chunk.Text); err != nil || !chunk.More {
			return fileProblem("files.unwritable", path, errors.Join(err, file.Close()))
		}
		// The broker answers one who follows the output with nothing while the connection is down.
		from := chunk.Next
		if chunk, err = u.service.Logs(u.ctx, u.caller(), id, from); err == nil && chunk.Next == from {
			err = &session.Problem{Message: say("details.cut-short"), Hint: say("details.cut-short-hint")}
		}
	}
	_ = file.Close() // The failure before it says more.
	return err
}
