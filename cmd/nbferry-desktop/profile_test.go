//go:build linux && !ci

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

func (l *laptop) openChoices(label string) {
	l.t.Helper()
	l.point("the choices for "+label, func(view sight.View) (sight.Thing, bool) { return view.Chooser(label) })
	l.Run("xdotool", "click", "1")
}

func TestATeacherPicksFromTheClusterAndAStudentOpensTheirFile(t *testing.T) {
	t.Parallel()
	teacher, _ := signedIn(t)
	teacher.sees("The cluster expects it to start")
	teacher.click("Import")
	teacher.fill("Line or script", "salloc -J Course -p short -t 9:00:00 --x11")
	teacher.shot("import-paste")
	teacher.click("Continue")
	teacher.sees("--x11", "does not suit")
	teacher.shot("import-line")
	teacher.click("Add profile")
	teacher.sees("The short partition allows 3 h, and you asked for 9 h.")
	teacher.shot("home-never-runs")

	teacher.until("the new row to have the keyboard", func(view sight.View) bool {
		i := slices.IndexFunc(view, func(thing sight.Thing) bool { return thing.Focused })
		return i >= 2 && view[i-2].Words == "Course"
	})
	teacher.clickInRow("Course", "Edit")
	teacher.sees("[Use 3 h]", "[Choose]")
	teacher.shot("editor-never-runs")
	teacher.click("Use 3 h")
	teacher.openChoices("Modules")
	teacher.click("notebook/6")
	teacher.fill("Packages", "tabulate")
	teacher.addOption("GPUs")
	teacher.openChoices("GPUs")
	teacher.sees("of 8 free", "(h100)", "group vision")
	teacher.shot("editor-gpus")
	teacher.click("a100")
	teacher.sees("<gpu>", "Cores\n<8>", "<62 GB>", "of 8 a100")
	teacher.shot("editor-chosen")
	teacher.openChoices("Partition")
	teacher.sees("up to 3 h")
	teacher.shot("editor-partitions")
	teacher.click("gpu")

	teacher.click("Save")
	teacher.clickInRow("Course", "⋯")
	teacher.click("Export for a class")
	teacher.sees("host-key = ")
	teacher.shot("export")
	teacher.click("Save as a file")
	teacher.sees("<Course.nbferry>", teacher.home)
	teacher.shot("export-dialog")
	teacher.window.Key("Return")
	teacher.sees("Saved as")
	file := filepath.Join(teacher.home, "Course.nbferry")
	text, err := os.ReadFile(file)
	if err != nil || !strings.Contains(string(text), "host = '"+testbed.LoginName+"'") {
		t.Fatalf("the file has %s, %v", text, err)
	}

	user := testbed.Cluster(t).NewUser(t, testbed.UserOptions{})
	user.WriteFile(t, ".bash_profile", testbed.QuickVirtualenv)
	student := newLaptop(t, testbed.DesktopOptions{})
	student.launch(file)
	student.sees(testbed.LoginName, "module load notebook/6", "pip install tabulate")
	student.fill("User name", user.Name)
	student.shot("import-class")
	student.click("Agree and add")
	student.click("Start notebook")
	student.answer(user.Name+"@", user.Password)
	student.browsed(1)
	student.sees("[Open]")
	student.shot("row-gpu")
	student.seesFacts("Node\ng1", "1 × a100 · 3 h", "GPU cards\n")
	student.underCluster("Environments")
	student.sees("Course · built", "tabulate", "in use")
	student.shot("environments")
}
