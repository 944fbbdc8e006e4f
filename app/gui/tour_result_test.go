package gui

import (
	"errors"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// executedNotebook is a batch job that has finished.
func executedNotebook() session.Session {
	s := batchIn(session.Ended)
	s.Ending, s.Work.Command = session.Finished, ""
	s.Work.Kind, s.Work.File, s.Work.Result = notebook.WorkNotebook, "train.ipynb", "/home/ada/train-4182.ipynb"
	return s
}

// pieceOf answers with the beginning of a file of that size.
func pieceOf(s session.Session, text string, size int) func(*call) {
	return func(c *call) {
		c.piece = session.FilePiece{Session: s, Piece: notebook.Piece{Data: []byte(text), Size: int64(size)}}
	}
}

func resultScenes() []scene {
	s := executedNotebook()
	asks := func(v *tourist, act func(session.Session)) {
		v.shown(s)
		v.do(func() { act(s) })
	}
	return []scene{
		{"result-fetching", usual, func(v *tourist) {
			asks(v, v.u.actions.ViewResult)
			v.answer("read result", nil, pieceOf(s, string(make([]byte, 3<<20)), 8<<20))
			v.sees("8")
		}},
		{"result-too-large", usual, func(v *tourist) {
			asks(v, v.u.actions.ViewResult)
			v.answer("read result", nil, pieceOf(s, "{", 3*results.MaxNotebook))
			v.sees(msg.Text("pages.view-failed"))
		}},
		{"result-downloaded", usual, func(v *tourist) {
			asks(v, v.u.actions.Download)
			v.answer("read result", nil, pieceOf(s, "{}", 2))
			v.answer("read output", nil, pieceOf(s, "done", 4))
			v.answer("read errors", nil, pieceOf(s, "", 0))
			v.sees(msg.Text("pages.open-folder"))
		}},
		{"result-downloaded-in-part", usual, func(v *tourist) {
			asks(v, v.u.actions.Download)
			v.answer("read result", nil, pieceOf(s, "{}", 2))
			v.answer("read output", session.JobFileCutOff.Problem())
			v.sees(msg.Text("pages.saved-part"))
		}},
		{"result-no-browser", usual, func(v *tourist) {
			v.browserErr = errors.New("no browser")
			v.do(func() { v.u.actions.Help("") })
			v.sees(msg.Text("pages.no-browser"))
		}},
	}
}
