package gui

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// inFiles opens the Files screen on a cluster that also has these.
func inFiles(t *testing.T, more []string, use func(*student)) {
	t.Helper()
	firstRun(t, func(w *world) {
		withFiles(w)
		w.putOnCluster(more...)
	}, func(s *student) {
		s.click("Files")
		s.layOut()
		use(s)
	})
}

// entry is the Files screen's field with that example.
func (s *student) entry(example string) *ui.Entry {
	s.t.Helper()
	view := s.view()
	i := slices.IndexFunc(view, func(t sight.Thing) bool { return t.Kind == sight.Entry && t.Object.(*ui.Entry).PlaceHolder == example })
	require.GreaterOrEqual(s.t, i, 0, view.String())
	return view[i].Object.(*ui.Entry)
}

func (s *student) goTo(path string) {
	s.t.Helper()
	s.u.Win.Focus(s.entry("Type a path"))
	s.entry("Type a path").SetText(path)
	s.press(fyne.KeyReturn)
}

// into is a destination that asks for a folder on this computer.
func into(folder string) notebook.Path { return notebook.Path(folder + string(filepath.Separator)) }

func linkTo(folder string) string {
	return "file:///" + (&url.URL{Path: strings.TrimPrefix(filepath.ToSlash(folder), "/")}).EscapedPath()
}

func (s *student) drop(paths ...string) {
	s.u.takeDrop(paths...)
	s.settle()
}

func (s *student) copying(transfers ...session.Transfer) {
	s.snapshots <- session.Snapshot{Transfers: transfers}
	s.settle()
}

// seesInOrder wants each text below the one before it.
func (s *student) seesInOrder(texts ...string) {
	s.t.Helper()
	var found []string
	for _, thing := range s.view() {
		if slices.Contains(texts, thing.Words) {
			found = append(found, thing.Words)
		}
	}
	require.Equal(s.t, texts, found)
}

func TestOpeningFilesSignsInOnlyWhenAsked(t *testing.T) {
	firstRun(t, func(w *world) {
		withFiles(w)
		w.signedOut = true
	}, func(s *student) {
		s.click("Files")
		s.sees("Sign in to see your files on rorqual.", "(Upload)")
		s.drop(s.projectFolder())
		s.sees("Nothing was uploaded")
		s.click("Close")
		s.called()
		require.True(s.t, s.signedOut)

		s.click("Sign in")
		s.sees("</home/ada>", "[notes.txt]\n12 KB\n2026-09-2", "[Upload]")
		s.seesNo("Sign in")
	})
}

func TestFoldersAreReachedByClicksShortcutsAndPaths(t *testing.T) {
	inFiles(t, []string{"thesis/a/b/", "run-10", "Run-2", "étude"}, func(s *student) {
		s.seesInOrder("course", "thesis", "étude", "model.pt", "notes.txt", "Run-2", "run-10")
		s.seesNo(".bashrc")
		s.click("Show hidden")
		s.sees("[.bashrc]", "9 items")
		s.click("⋯", "Sort by size")
		s.seesInOrder("thesis", "model.pt", "notes.txt", ".bashrc")

		s.click("thesis", "a")
		s.click("b")
		s.sees("</home/ada/thesis/a>") // That was the second half of a double click.
		s.click("Up")
		s.sees("</home/ada/thesis>")
		s.click("scratch")
		s.sees("</scratch/ada>", "[runs]")

		s.goTo("nowhere")
		s.sees("/scratch/ada/nowhere was not found.", "[runs]")
		s.goTo(`"~/thesis/train.ipynb"`)
		s.sees("</home/ada/thesis>", "1 selected")
		s.seesNo("was not found")
		s.click("⋯", "Copy the path")
		require.Equal(s.t, "/home/ada/thesis/train.ipynb", s.app.Clipboard().Content())

		s.click("My work", "Files")
		s.sees("</home/ada/thesis>")
		require.NoError(s.t, os.RemoveAll(s.onCluster("thesis")))
		s.click("My work", "Files")
		s.sees("</home/ada>")
	})
}

func TestFilesGoToTheClusterThatIsChosen(t *testing.T) {
	firstRun(t, func(w *world) {
		withFiles(w)
		having([]settings.Cluster{dgx})(w)
	}, func(s *student) {
		s.click("Files", "thesis")
		s.button("rorqual").(*ui.Select).SetSelected("dgx")
		s.settle()
		s.sees("</home/ada>")
		s.drop(s.projectFolder())
		require.Equal(s.t, dgx, s.called("upload").copy.Cluster)
		s.press(fyne.KeyEscape)
		s.sees("[Start notebook]")
	})
}

func TestFilesAndFoldersAreUploadedByADropOrTheButton(t *testing.T) {
	inFiles(t, nil, func(s *student) {
		class := download(s.t, s.home)
		s.click("thesis")
		s.drop(class, s.projectFolder())
		c := s.called("upload")
		require.Equal(s.t, session.CopyRequest{
			Cluster: rorqual, Direction: session.Upload, Sources: []notebook.Path{notebook.Path(class), notebook.Path(s.projectFolder())}, Destination: "/home/ada/thesis/",
		}, c.copy)
		s.sees("Looking at the files…")
		require.Len(s.t, s.saved().Profiles, 1, "the drop neither imports nor makes a project")
		s.end(c, session.CopySameName.About("survey", ""))
		s.sees("Nothing was uploaded", "both named survey")

		s.click("Close", "Upload")
		s.sees("They go into ~/thesis on rorqual.", "(Upload)")
		s.click("Downloads", "Select photos", "essay.pdf", "Upload")
		c = s.called("upload")
		folder := notebook.Path(filepath.Dir(class) + string(filepath.Separator))
		require.Equal(s.t, []notebook.Path{folder + "photos", folder + "essay.pdf"}, c.copy.Sources)
		s.end(c, nil)

		s.copying(transferIn(session.TransferCopying, session.Upload))
		s.sees("survey.csv and 1 more to rorqual", "120 MB of 300 MB · 25 MB/s · 7 s left")
		s.wait(time.Second)
		s.click("train.ipynb")
		s.putOnCluster("thesis/essay.pdf")
		s.seesNo("[essay.pdf]")
		s.copying(transferIn(session.TransferDone, session.Upload))
		s.sees("[essay.pdf]", "1 selected", "Copied 40 files")
	})
}

func TestWhatIsTickedIsDownloadedToDownloadsOrAChosenFolder(t *testing.T) {
	const odd = "-a\n$(b) <i>\xff"
	inFiles(t, []string{odd}, func(s *student) {
		s.click("Select thesis", "-a\uFFFD$(b) <i>\uFFFD", "Download")
		downloads := filepath.Join(s.home, "Downloads")
		require.Equal(s.t, session.CopyRequest{
			Cluster: rorqual, Direction: session.Download, Sources: []notebook.Path{"/home/ada/thesis", "/home/ada/" + odd}, Destination: into(downloads),
		}, s.called("download").copy)
		require.DirExists(s.t, downloads)
		s.sees("(Download)")

		s.projectFolder()
		s.click("notes.txt", "⋯", "Download to another folder", "Documents", "survey", "Choose this folder")
		require.Equal(s.t, into(s.projectFolder()), s.called("download").copy.Destination)

		done := transferIn(session.TransferDone, session.Download)
		done.Destination = download(s.t, s.home) // As the command line can ask for.
		s.copying(done)
		s.click("Show in folder")
		s.browserGot(linkTo(downloads))
	})
}

func TestANameIsAskedForUntilItWorks(t *testing.T) {
	inFiles(t, nil, func(s *student) {
		s.click("New folder", "Create")
		s.sees("Type a name.")
		s.fill("Name", "thesis")
		s.press(fyne.KeyReturn)
		s.press(fyne.KeyReturn)
		s.end(s.called("make-folder /home/ada thesis"), session.FileNameTaken.About("thesis", ""))
		s.sees("<thesis>", "There is already something named thesis.")
		s.fill("Name", " data ")
		s.click("Create")
		s.putOnCluster("data/")
		s.end(s.called("make-folder /home/ada data"), nil)
		s.sees("[data]")

		s.click("notes.txt", "model.pt")
		s.sees("(Rename)")
		s.click("model.pt", "Rename", "Rename")
		s.called()
		s.click("Rename")
		s.fill("Name", "ideas.txt")
		s.click("Rename")
		s.called("rename /home/ada/notes.txt ideas.txt")
	})
}

func TestDeleteNamesWhatGoesAndTakesOnlyWhatIsInSight(t *testing.T) {
	inFiles(t, nil, func(s *student) {
		s.click("Show hidden", "Select all", "Show hidden")
		s.entry("Search").SetText("TES")
		s.click("Delete")
		s.sees("Delete this for good?", "from your home folder on rorqual", "\nnotes.txt\n")
		s.press(fyne.KeyReturn)
		s.called()

		s.entry("Search").SetText("")
		s.click("Select all", "Select thesis", "model.pt", "notes.txt", "Delete")
		s.sees("Delete these 3 items for good?", "\nthesis, with all that is in it\nmodel.pt\nnotes.txt\n")
		s.click("Delete for good")
		require.NoError(s.t, os.RemoveAll(s.onCluster("thesis")))
		s.end(s.called("delete /home/ada/thesis"), nil)
		s.end(s.called("delete /home/ada/model.pt"), session.FileChangeRefused.About("model.pt", ""))
		s.called()
		s.sees("Not everything was deleted", "model.pt could not be changed.")
		s.click("Close")
		s.sees("2 selected")
		s.seesNo("thesis")
	})
}

func TestEachCopyHasTheButtonsOfItsState(t *testing.T) {
	for _, c := range []struct {
		state        session.TransferState
		words        string
		button, call string
	}{
		{session.TransferCopying, "7 s left", "Cancel", "cancel t"},
		{session.TransferAsking, "survey.csv\nphotos/a.jpg", "Keep both", "resume t both"},
		{session.TransferAsking, "3 files are there already", "Keep existing", "resume t keep"},
		{session.TransferAsking, "[Details]", "Replace", "resume t replace"},
		{session.TransferAsking, "[Cancel]", "Cancel", "cancel t"},
		{session.TransferNeedsSignIn, "goes on where it stopped", "Sign in", "resume t"},
		{session.TransferFailed, "photos/12:30.jpg · This name is not allowed", "Try again", "resume t"},
		{session.TransferDone, "Into /home/ada/thesis", "Dismiss", "cancel t"},
	} {
		inFiles(t, nil, func(s *student) {
			s.copying(transferIn(c.state, session.Download))
			s.sees(c.words)
			pressed := s.button(c.button)
			s.copying(transferIn(c.state, session.Download))
			require.Same(s.t, pressed, s.button(c.button), "news must not take a button from under a click")
			s.click(c.button, c.button)
			s.called(c.call)
		})
	}
}

func TestOnlyACopyThatNobodyWatchesIsAnnounced(t *testing.T) {
	laterRun(t, func(s *student) {
		run := func(took time.Duration, end session.TransferState) {
			s.copying()
			s.copying(transferIn(session.TransferCopying, session.Download))
			s.wait(took)
			s.copying(transferIn(end, session.Download))
			s.copying(transferIn(end, session.Download))
		}
		s.u.Win.InFront = true
		run(time.Minute, session.TransferDone)
		s.closeWindow()
		run(time.Second, session.TransferDone)
		run(time.Minute, session.TransferCancelled)
		s.notified()
		run(time.Minute, session.TransferDone)
		run(time.Second, session.TransferAsking)
		s.notified("Copied 40 files (300 MB).", "3 files are there already, with other content.")
		require.Equal(s.t, "Show in folder", s.notes[0].Action)
		s.notes[1].OnClick()
		s.settle()
		s.sees("[Keep both]")
	})
}

func TestQuitSaysThatACopyIsUnderWay(t *testing.T) {
	laterRun(t, func(s *student) {
		s.copying(transferIn(session.TransferCopying, session.Upload))
		s.click("Quit")
		s.sees("Files are still being copied", "goes on from there when you next open nbferry")
		s.click("Cancel")
		s.shown(s.inProject(notebookIn(session.Queued), session.ProjectCopying))
		s.click("Quit")
		s.sees("A notebook is still running", "A project's files are being copied.")
		s.click("Cancel")
		s.called()
		s.copying(transferIn(session.TransferFailed, session.Upload))
		s.click("Quit")
		s.called("quit")
	})
}

func manyFiles() (names []string) {
	for i := range notebook.MaxEntries {
		names = append(names, fmt.Sprintf("many/run-%04d.out", i))
	}
	return names
}

func TestALongFolderHasRowsOnlyForWhatIsNearTheScreen(t *testing.T) {
	inFiles(t, manyFiles(), func(s *student) {
		s.click("many")
		s.sees("2000 items", "[run-0000.out]")
		require.Less(s.t, len(s.view()), 200)

		first, _ := s.view().Button("run-0000.out")
		s.u.Win.Focus(first.Object.(*ui.Button))
		for range 2 * 40 {
			s.press(fyne.KeyDown)
		}
		s.press(fyne.KeySpace)
		s.seesNo("[run-0000.out]")
		for range 10 {
			s.press(fyne.KeyPageDown)
		}
		s.press(fyne.KeySpace) // The row that had the keyboard now has another file.
		s.click("Download")
		require.Equal(s.t, []notebook.Path{"/home/ada/many/run-0040.out"}, s.called("download").copy.Sources)

		s.goTo("run-1999.out")
		last, _ := s.view().Button("run-1999.out")
		require.Equal(s.t, []int{int(sight.Button), 0}, []int{int(last.Kind), last.Scroll})
		require.Less(s.t, len(s.view()), 200)
		s.click("Select all", "Delete")
		s.sees("Delete these 2000 items for good?", "and 1900 more")
	})
}

// BenchmarkLongFolder has as many entries as are ever listed. Opening it includes reading them from this computer's disk.
func BenchmarkLongFolder(b *testing.B) {
	w := &world{snapshots: make(chan session.Snapshot), home: b.TempDir(), file: settings.NewFile(filepath.Join(b.TempDir(), "config.toml"))}
	usual(w)
	w.putOnCluster(manyFiles()...)
	app := newQueuedApp(testApp())
	fyne.SetCurrentApp(app)
	u, err := open(b.Context(), app, session.ServiceOf(w), w, w)
	require.NoError(b, err)
	defer u.Win.Close()
	await := func(label string) fyne.Tappable {
		for late := time.After(time.Minute); ; {
			if thing, found := sight.Of(u.Win.Canvas()).Button(label); found {
				return thing.Object.(fyne.Tappable)
			}
			select {
			case change := <-app.queue:
				change()
			case <-late:
				panic("there is no " + label)
			}
		}
	}
	u.files.Show()
	await("many").Tapped(nil)
	await("run-0000.out")
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			u.files.Show()
			await("run-0000.out")
		}
	})
	b.Run("tick", func(b *testing.B) {
		for b.Loop() {
			await("run-0000.out").Tapped(nil)
		}
	})
	b.Run("page", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			ui.Navigate(u.Win.Canvas(), &fyne.KeyEvent{Name: []fyne.KeyName{fyne.KeyPageDown, fyne.KeyPageUp}[i/100%2]})
		}
	})
}
