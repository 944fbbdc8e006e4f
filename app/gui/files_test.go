package gui

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/adrg/xdg"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/forms"
)

// download puts a class's profile among older files.
func download(t *testing.T, home string) (path string) {
	t.Helper()
	folder := filepath.Join(home, "Downloads")
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "photos"), 0o700))
	for i, name := range []string{"essay.pdf", ".hidden", "Stats é.nbferry"} {
		path = filepath.Join(folder, name)
		write(t, path, classFile)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(int64(i+1)*1e8, 0)))
	}
	return path
}

// chooser opens a file chooser, and keeps what it gives.
type chooser struct {
	*student
	got string
}

func (c *chooser) keep(path string) { c.got = path }

func (c *chooser) gave(want string) {
	c.t.Helper()
	require.Equal(c.t, want, c.got, c.view().String())
	c.got = ""
}

func (c *chooser) types(text string) {
	c.t.Helper()
	c.fill("Search this folder", text)
	c.press(fyne.KeyReturn)
}

func choosing(t *testing.T, use func(*chooser)) {
	t.Helper()
	laterRun(t, func(s *student) { use(&chooser{student: s}) })
}

func TestAFileIsFoundByClicksByPartOfItsNameOrByItsPath(t *testing.T) {
	choosing(t, func(c *chooser) {
		path := download(c.t, c.home)
		open := func() {
			forms.ChooseFile(c.u.Win, c.keep)
			c.settle()
		}
		open()
		c.click("Open")
		c.sees("Type a name, or choose from the list.", "This computer\n[Home]\n[Downloads]\n")
		c.click("Downloads")
		c.sees("[photos]\n[Stats é.nbferry]\n[essay.pdf]\n[Open]")
		c.click("photos")
		c.sees("This folder is empty.")
		c.click("Up", "Stats é.nbferry")
		c.gave(path)

		for _, typed := range []string{"STATS", path, ` "` + path + `"`, "~/Downloads/Stats é.nbferry"} {
			open()
			c.types("absent")
			c.sees("absent cannot be opened.")
			c.types(typed)
			c.gave(path)
		}

		open()
		c.click("Show hidden", ".hidden")
		c.gave(filepath.Join(c.home, "Downloads", ".hidden"))
		open()
		c.types(".hid")
		c.gave(filepath.Join(c.home, "Downloads", ".hidden"))
	})
}

func TestTheUsualFoldersAreFoundUnderOtherNames(t *testing.T) {
	home := t.TempDir()
	for _, folder := range []string{"Bureau", "OneDrive - Université/Documents", "Documents"} {
		require.NoError(t, os.MkdirAll(filepath.Join(home, folder), 0o700))
	}
	documents := filepath.Join(home, "OneDrive - Université", "Documents")
	t.Cleanup(xdg.Reload)
	xdg.Home, xdg.UserDirs = home, xdg.UserDirectories{Desktop: filepath.Join(home, "Bureau"), Documents: documents, Download: home + "/"}
	require.Equal(t, []forms.Place{
		{Label: "Desktop", Path: filepath.Join(home, "Bureau")}, {Label: "Documents", Path: documents},
	}, forms.UsualFolders(home))
}

func TestAFolderOnTheClusterIsChosenByClicks(t *testing.T) {
	choosing(t, func(c *chooser) {
		c.putOnCluster("thesis/.venv/", "thesis/notes.txt", "$SCRATCH/runs/")
		c.offerings.Folders = []string{"$SCRATCH", "~/projects/def-pi/ada"}
		open := func(start string) {
			forms.ChooseOnCluster(c.u.Frame, rorqual, forms.WantFolder, start, c.keep)
			c.settle()
		}
		open("gone")
		c.sees("rorqual\n[Home]\n[scratch]\n[def-pi]\n", "/home/ada on rorqual")
		c.seesNo("This computer")
		c.click("Choose this folder")
		c.gave("~")

		open("thesis/notes.txt")
		c.sees("There are no folders in this one.")
		c.types("notes.txt")
		c.sees("That is a file.")
		c.fill("Search this folder", "")
		c.click("Show hidden", ".venv", "Choose this folder")
		c.gave("~/thesis/.venv")

		open("")
		c.click("def-pi")
		c.sees("~/projects/def-pi/ada was not found.", "[thesis]")
		c.click("scratch", "runs")
		c.press(fyne.KeyReturn)
		c.gave("/scratch/ada/runs")
	})
}

func TestAFileOnEitherComputerSaysWhereItIs(t *testing.T) {
	choosing(t, func(c *chooser) {
		path := download(c.t, c.home)
		c.putOnCluster("$SCRATCH/it's $here.txt", "$SCRATCH/two\nlines.txt")
		c.offerings.Folders = []string{"$SCRATCH"}
		forms.ChooseOnEither(c.u.Frame, rorqual, c.keep)
		c.settle()
		c.click("scratch", "two\uFFFDlines.txt")
		c.sees("cannot be used.")
		c.click("it's $here.txt")
		c.gave("cluster:/scratch/ada/it's $here.txt")

		forms.ChooseOnEither(c.u.Frame, rorqual, c.keep)
		c.settle()
		c.click("scratch", "Downloads", "Stats é.nbferry")
		c.gave(path)
	})
}

func TestALongFolderIsShownAPartAtATime(t *testing.T) {
	choosing(t, func(c *chooser) {
		for i := range 70 {
			c.putOnCluster(fmt.Sprintf("run-%02d/", i))
		}
		forms.ChooseOnCluster(c.u.Frame, rorqual, forms.WantFolder, "", c.keep)
		c.settle()
		c.seesNo("[run-60]")
		c.click("Show more (10)")
		c.press(fyne.KeyReturn)
		c.press(fyne.KeyReturn)
		c.gave("~/run-60")
	})
}
