package gui

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/profileio"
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

func TestAFileIsFoundByClicksByPartOfItsNameOrByItsPath(t *testing.T) {
	const class, field, consent = "Your teacher gave you a profile? Open it, or drop it here", "Search this folder", "Add the profile Stats 201?"
	firstRun(t, nil, func(s *student) {
		path := download(s.t, s.home)
		s.click(class, "Open")
		s.sees("Type a name, or choose from the list.")
		s.click("Downloads")
		s.sees("[photos]\n[Stats é.nbferry]\n[essay.pdf]\n[Open]")
		s.click("photos")
		s.sees("This folder is empty.")
		s.click("Up", "Stats é.nbferry")
		s.sees(consent)

		for _, typed := range []string{"STATS", path, ` "` + path + `"`, "~/Downloads/Stats é.nbferry"} {
			s.click("Cancel", class)
			s.fill(field, "absent")
			s.press(fyne.KeyReturn)
			s.sees("absent cannot be opened.")
			s.fill(field, typed)
			s.press(fyne.KeyReturn)
			s.sees(consent)
		}
	})
}

func TestSavingAsksBeforeItReplacesAndTellsOfAFailure(t *testing.T) {
	laterRun(t, func(s *student) {
		path := filepath.Join(s.home, "Thesis.nbferry")
		holds := func(want string) {
			text, _ := os.ReadFile(path)
			require.Equal(s.t, want, string(text))
		}
		write(s.t, path, "older")
		s.click("Edit", "Export for a class")
		export := s.called("export Thesis")
		export.export = profileio.Export{Text: "newer"}
		s.end(export, nil)
		s.click("Save as a file", "Save")
		s.sees("Replace the file?")
		s.press(fyne.KeyReturn)
		holds("older")
		s.click("Save", "Replace")
		s.sees("Saved as " + path)
		holds("newer")

		s.click("Save as a file")
		s.fill("File name", "absent/Thesis.nbferry")
		s.click("Save")
		s.sees("could not be saved.", "[Save as a file]")
	})
}
