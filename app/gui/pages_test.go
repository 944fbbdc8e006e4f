package gui

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

const printedHello = `{"nbformat": 4, "cells": [{"cell_type": "code", "source": "greet()", "outputs": [{"output_type": "stream", "text": "hello"}]}]}`

// lastPage loads what the browser was last given.
func (s *student) lastPage() string {
	s.t.Helper()
	require.NotEmpty(s.t, s.browsed)
	client := http.Client{Transport: &http.Transport{DialContext: s.ports.DialContext, DisableKeepAlives: true}}
	response, err := client.Get(s.browsed[len(s.browsed)-1])
	require.NoError(s.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return string(page)
}

func (s *student) givesFile(name string, job session.Session, text string) {
	s.t.Helper()
	c := s.called("read " + name + " a 0")
	pieceOf(job, text, len(text))(c)
	s.end(c, nil)
}

func TestViewResultOpensThePageAndOnlyThenIsTheResultSeen(t *testing.T) {
	laterRun(t, func(s *student) {
		job := executedNotebook()
		s.shown(job)
		s.click("View result")
		s.sees("Fetching the result", "Asking rorqual")
		c := s.called("read result a 0")
		s.press(fyne.KeyEscape)
		require.Error(s.t, c.ctx.Err())
		s.seesNo("cannot be shown")

		s.click("View result")
		s.end(s.called("read result a 0"), &session.Problem{Message: "Nothing answers."})
		s.sees("Nothing answers.")
		s.click("Try again")
		running := job
		running.State, running.Ending = session.Running, ""
		s.givesFile("result", running, printedHello)
		require.Contains(s.t, s.lastPage(), "was still running")
		s.markedSeen()

		s.click("View result")
		s.givesFile("result", job, printedHello)
		require.Contains(s.t, s.lastPage(), "hello")
		s.seesNo("Fetching")
		s.markedSeen("a")
	})
}

func TestAResultThatCannotBeShownIsDownloadedInOneClick(t *testing.T) {
	laterRun(t, func(s *student) {
		job := executedNotebook()
		s.shown(job)
		s.click("View result")
		s.givesFile("result", job, `{"cells`)
		s.sees("is damaged")
		s.click("Download")
		s.sees("Downloading")
		s.givesFile("result", job, `{"cells`)
		s.givesFile("output", job, "done\n")
		s.markedSeen()
		s.givesFile("errors", job, "")
		folder := filepath.Join(s.home, "Downloads", "train-4182")
		s.sees("Saved in "+folder, "train-4182.ipynb", "output.txt")
		require.FileExists(s.t, filepath.Join(folder, "train-4182.ipynb"))
		s.markedSeen("a")
		s.press(fyne.KeyReturn)
		s.browserGot(linkTo(folder))
	})
}

func TestAllOfANotebooksLogIsSavedOrTheWindowSaysThatItWasNot(t *testing.T) {
	laterRun(t, func(s *student) {
		gives := func(name string, chunk session.LogChunk) {
			c := s.called(name)
			c.chunk = chunk
			s.end(c, nil)
		}
		s.u.actions.Download(notebookIn(session.NeedsSignIn))
		s.settle()
		s.end(s.called("logs a 0"), &session.Problem{Message: "Nothing answers."})
		s.sees("Nothing was downloaded", "Nothing answers.")

		s.click("Try again")
		gives("logs a 0", session.LogChunk{Text: "epoch 1\n", Next: 8, More: true})
		gives("logs a 8", session.LogChunk{Next: 8})
		s.sees("Nothing was downloaded", "The connection was lost")

		s.click("Try again")
		gives("logs a 0", session.LogChunk{Text: "epoch 1\n", Next: 8, More: true})
		gives("logs a 8", session.LogChunk{Text: "epoch 2\n", Next: 16})
		s.sees("Saved in", "as far as it had got")
		text, err := os.ReadFile(filepath.Join(s.home, "Downloads", "Thesis-4182", "output.txt"))
		require.NoError(s.t, err)
		require.Equal(s.t, "epoch 1\nepoch 2\n", string(text))
		s.markedSeen()
	})
}

func TestHelpNeedsNoClusterAndGivesItsLinkWhereNoBrowserOpens(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		s.click("Help")
		require.Contains(s.t, s.lastPage(), "How a cluster works")

		s.browserErr = errors.New("there is no display")
		s.u.actions.Help("problems.md#asking-for-help")
		s.settle()
		s.click("Copy link")
		require.Equal(s.t, s.browsed[1], s.app.Clipboard().Content())
		require.Contains(s.t, s.lastPage(), `id="asking-for-help"`)
		s.called()
	})
}
