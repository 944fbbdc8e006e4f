package gui

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
)

func TestTheFirstNotebookIsBrowsedForAmongTheCoursesFiles(t *testing.T) {
	laterRun(t, func(s *student) {
		s.putOnCluster("$SCRATCH/stats/week 1/lab.ipynb", "notes.txt")
		s.edit(thesis)
		s.addOptions("Course files", "First notebook")
		s.fill("Course files", "$SCRATCH")
		s.choose("Course files")
		s.click("stats", "Choose this folder")
		s.sees("Course files\n</scratch/ada/stats>\n[Browse]")
		folder, _ := s.view().Field("Folder")
		require.Equal(s.t, "~/stats", folder.Object.(*ui.Entry).PlaceHolder)
		s.choose("First notebook")
		s.click("week 1", "lab.ipynb")
		s.sees("First notebook\n<week 1/lab.ipynb>\n[Browse]")

		s.choose("First notebook")
		s.click("Home", "notes.txt")
		s.sees("the session will not have that file", "Choose one that is in /scratch/ada/stats.")
		s.click("Close")
		s.sees("<week 1/lab.ipynb>")

		s.fill("Course files", "")
		s.choose("First notebook")
		s.click("notes.txt")
		s.sees("First notebook\n<notes.txt>")
	})
}

func TestTheFirstNotebookOfAProjectIsBrowsedForOnThisComputer(t *testing.T) {
	laterRun(t, func(s *student) {
		putNotebooks(s.t, s.home, "thesis/runs/train.ipynb")
		profile := thesis
		profile.Request.Project = filepath.Join(s.home, "thesis")
		s.edit(profile)
		s.addOptions("First notebook")
		s.choose("First notebook")
		s.click("runs", "train.ipynb")
		s.sees("First notebook\n<runs/train.ipynb>")
	})
}
