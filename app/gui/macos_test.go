package gui

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

func TestTheMenuBarKeepsGLFWsWordsInEnglish(t *testing.T) {
	for english, id := range menuBarTitles {
		require.Equal(t, english, msg.Text(id))
	}
	defer i18n.SpeakInTest(i18n.French)()
	require.Equal(t, "Quitter nbferry", msg.Text(menuBarTitles["Quit nbferry"]))
}

func TestTheAppMayNapOnlyWhileNothingDependsOnIt(t *testing.T) {
	ended, fetching := notebookIn(session.Ended), notebookIn(session.Ended)
	fetching.Project = &session.Project{State: session.ProjectCopying}
	for name, snapshot := range map[string]session.Snapshot{
		"a notebook":             {Sessions: []session.Session{ended, notebookIn(session.Ready)}},
		"a job in the queue":     {Sessions: []session.Session{batchIn(session.Queued)}},
		"an ended job's results": {Sessions: []session.Session{fetching}},
		"a proxy":                {Proxies: []session.Proxy{{Cluster: "rorqual"}}},
		"a copy":                 {Transfers: []session.Transfer{{State: session.TransferCopying}}},
	} {
		require.True(t, atWork(&snapshot), name)
	}
	require.False(t, atWork(&session.Snapshot{Sessions: []session.Session{ended}, Transfers: []session.Transfer{{State: session.TransferDone}}}))
}

// The other tests see the same window on every system.
func init() { batch.SystemAsksFirst = false }

func TestAMacLooksInDownloadsOnlyWhenAskedTo(t *testing.T) {
	batch.SystemAsksFirst = true
	defer func() { batch.SystemAsksFirst = false }()
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.home, "Downloads/lab.ipynb", "thesis/train.ipynb")
		s.end(s.opensOvernight(), context.Canceled)
		s.sees("[train.ipynb]", "macOS asks you before nbferry may look")
		s.seesNo("lab.ipynb")
		s.click("Look there too")
		s.sees("[train.ipynb]", "[lab.ipynb]")
		s.seesNo("Look there too")
	})
}
