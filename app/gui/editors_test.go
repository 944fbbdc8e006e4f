package gui

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

const thesisFolder = " vscode-remote://ssh-remote+nbferry-thesis/home/ada"

// settled is a computer whose editors have all been opened before, with the last of them last.
func settled(names ...string) func(*world) {
	return func(w *world) {
		withEditors(names...)(w)
		w.put(".ssh/config", editors.Line)
		w.put(".vscode-oss/extensions/jeanp413.open-remote-ssh-1/package.json", "")
		w.put("state/editors.json", `{"opened": ["`+strings.Join(names, `", "`)+`"]}`)
	}
}

// pageless is a ready session for an editor alone.
func pageless() session.Session {
	s := notebookIn(session.Ready)
	s.Request.Interface = "none"
	return s
}

// answers ends the one call that the window has made, with that session.
func (s *student) answers(name string, with session.Session) {
	s.t.Helper()
	c := s.called(name)
	c.opened = session.Opened{Session: with, URL: "http://127.0.0.1:1/?token=t", BrowserURL: "once"}
	s.end(c, nil)
}

func (s *student) editorGot(want ...string) {
	s.t.Helper()
	require.Equal(s.t, want, s.edited)
}

func (s *student) sshConfig() string {
	text, _ := os.ReadFile(s.Editors().UserConfig())
	return string(text)
}

func TestOpenListsTheEditorsAndAsksOnceForTheLine(t *testing.T) {
	firstRun(t, withEditors("code", "codium"), func(s *student) {
		const mine = "Host uni\r\n  User ada"
		s.put(".ssh/config", mine)
		ready := notebookIn(session.Ready)
		s.shown(ready)
		s.click("▾")
		s.sees("[Open in the browser]\n[Open in VS Code]\n[Open in VSCodium]\n[Other ways to connect]")
		s.click("Open in VS Code")
		s.sees(editors.Line, s.Editors().UserConfig(), "choose Linux")
		s.click("Cancel", "▾", "Open in VS Code")
		require.Equal(t, mine, s.sshConfig())
		s.called()
		s.click("Add it and open")
		s.answers("enter a", ready)
		s.editorGot("code" + thesisFolder)
		require.Equal(t, editors.Line+"\r\n"+mine, s.sshConfig())

		s.clickTray("Open Thesis in VS Code")
		s.called()
		s.wait(doubleClickTime)
		s.clickTray("Open Thesis in VS Code")
		s.answers("enter a", ready)
		s.editorGot("code"+thesisFolder, "code"+thesisFolder)
		s.browserGot()

		s.click("Settings", "Take the line out")
		require.Equal(t, mine, s.sshConfig())
		s.sees("[Add the line]")
	})
}

func TestANoToTheLineIsNotAskedAgainAndSettingsTakesItBack(t *testing.T) {
	firstRun(t, withEditors("cursor"), func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("▾", "Open in Cursor", "Do not add it")
		s.sees("As you chose", editors.Line)
		s.click("Close", "▾", "Open in Cursor")
		s.sees("As you chose")
		s.called()
		require.NoFileExists(t, s.Editors().UserConfig())

		s.click("Close", "Settings", "Add the line", "My work", "▾", "Open in Cursor", "Open")
		s.answers("enter a", notebookIn(session.Ready))
		s.editorGot("cursor" + thesisFolder)
	})
}

func TestASessionWithNoPageOpensTheUsualEditorAndNeverABrowser(t *testing.T) {
	firstRun(t, settled("code", "cursor"), func(s *student) {
		s.click("Start notebook")
		start := s.called("start")
		s.shown(pageless())
		start.opened = session.Opened{Session: pageless(), BrowserURL: "once"}
		s.end(start, nil)
		s.answers("enter a", pageless())
		s.editorGot("cursor" + thesisFolder)

		s.wait(time.Second)
		s.click("Open")
		s.answers("open a", pageless())
		s.answers("enter a", pageless())
		s.editorGot("cursor"+thesisFolder, "cursor"+thesisFolder)
		s.browserGot()

		s.click("⋯", "Copy SSH command")
		require.Equal(t, "ssh nbferry-thesis", s.app.Clipboard().Content())
		s.click("▾")
		s.seesNo("browser")
		s.click("Other ways to connect")
		s.seesNo("Jupyter")
	})
}

func TestWithNoEditorTheAliasIsGivenAndOneThatIsInstalledAppears(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(pageless())
		s.seesNo("[▾]")
		s.click("Open")
		s.answers("open a", pageless())
		s.sees("were not found", "nbferry-thesis")
		s.click("Other ways to connect", "Copy SSH command")
		require.Regexp(t, `^ssh -F .*nbferry.conf"? nbferry-thesis$`, s.app.Clipboard().Content())
		s.click("Copy Host block")
		require.Equal(t, "Host nbferry-thesis\n", s.app.Clipboard().Content())
		s.browserGot()

		s.install("code")
		s.wait(clockInterval)
		s.sees("[VS Code]")
	})
}

func TestTheEditorTabCopiesTheLinkForAnExistingJupyterServer(t *testing.T) {
	laterRun(t, func(s *student) {
		attached := notebookIn(session.Ready)
		attached.Attached = true
		s.shown(attached)
		s.click("Details")
		s.calls = nil
		s.click("Editor")
		s.sees("Existing Jupyter Server")
		s.seesNo("SSH")
		s.click("Copy link")
		s.answers("open a", attached)
		require.Equal(t, "http://127.0.0.1:1/?token=t", s.app.Clipboard().Content())
	})
}

func TestARunningBatchJobOpensByItsOwnAliasAndAWaitingOneIsGreyed(t *testing.T) {
	firstRun(t, settled("codium"), func(s *student) {
		job := notebookIn(session.Queued)
		job.Work = &session.Work{Kind: notebook.WorkCommand}
		s.shown(job)
		require.Regexp(t, `\(Open .* in VSCodium\)`, s.tray())
		job.State, job.Dir = session.Running, "/scratch/run 1"
		s.shown(job)
		s.click("⋯", "Open in VSCodium")
		s.answers("enter a", job)
		s.editorGot("codium vscode-remote://ssh-remote+nbferry-job-a/scratch/run%201")
	})
}

func TestASiteThatForbidsEditorsIsOfferedNone(t *testing.T) {
	firstRun(t, func(w *world) {
		settled("code")(w)
		having([]settings.Cluster{dgx})(w)
	}, func(s *student) {
		there := pageless()
		there.Cluster = dgx.Name
		s.shown(there)
		s.seesNo("[▾]")
		require.NotContains(t, s.tray(), "VS Code")
		s.click("Open")
		s.answers("open a", there)
		s.sees("interactive services are forbidden")
		s.called()
		s.editorGot()
	})
}

func TestAProfileForAnEditorSaysBeforeItsStartThatThereIsNone(t *testing.T) {
	firstRun(t, having([]settings.Cluster{rorqual}, settings.Profile{Name: "Thesis", Request: pageless().Request}), func(s *student) {
		s.sees("[Start job]", "Choose Start job.", "none was found")
		s.install("cursor")
		s.wait(clockInterval)
		s.seesNo("none was found")
	})
}

func TestAJobIsNotOfferedAsAClustersHost(t *testing.T) {
	firstRun(t, func(w *world) {
		w.put(".ssh/config", editors.Line+"\nHost hpc\n")
		w.put(".ssh/nbferry.conf", "Host nbferry-thesis\n")
	}, func(s *student) {
		require.Equal(t, []string{"hpc"}, s.button("Pick a host from your SSH config, or type one below").(*ui.Select).Options)
	})
}

func TestTheNotificationOfAJobThatWaitedOpensTheEditor(t *testing.T) {
	firstRun(t, settled("code"), func(s *student) {
		waiting := pageless()
		waiting.State = session.Queued
		s.shown(waiting)
		s.wait(time.Hour)
		waiting.State = session.Ready
		s.shown(waiting)
		s.notified("The job is ready for your editor, and its time is running.")
		s.notes[0].OnClick()
		s.settle()
		s.answers("open a", waiting)
		s.answers("enter a", waiting)
		s.editorGot("code" + thesisFolder)
		s.browserGot()
	})
}
