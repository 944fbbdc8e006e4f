//go:build linux

package main

import (
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func TestAFullDiskIsAnnouncedAndSpaceIsFreedWithoutLoss(t *testing.T) {
	l := newStudent(t).quickEnvironments()
	l.ok("profile", "save", "thesis", "--time", "20m", "--module", "notebook/6", "--setup", testbed.QuickDiskWatch)
	s := decode[session](l.ok("start", "thesis", "--json", "--no-browser"))
	kernel := testbed.Jupyter(t, s.URL).Kernel()
	holds(t, kernel.Run("%pip install --no-index termcolor"), "Successfully installed")
	listShows := func(alert string) {
		t.Helper()
		testbed.Eventually(t, "the alert "+alert, func() bool {
			list := l.ok("list", "--json").stdout.String()
			return strings.Contains(list, alert) && (alert != "" || !strings.Contains(list, `"disk-`))
		})
	}
	l.user.Run(t, "head -c 2000000 /dev/zero >spare")
	free := l.user.FillHome(t)
	listShows("disk-full")
	holds(t, l.ok("list").String(), l.user.Home+" is out of disk space")
	holds(t, l.ok("space").String(), "Environments", "Current sessions", l.user.Home+"/.nbferry/envs", "nbferry takes")
	holds(t, l.begin("env", "remove", "thesis", "--yes").exits(1).String(), "A notebook is running")
	l.user.Run(t, "rm spare")
	listShows("disk-low")
	free()
	listShows("")
	l.ok("stop", s.ID)

	l.user.Run(t, "cd .nbferry/envs/*/current && mkdir -p src/mine && echo edited >src/mine/mine.py")
	holds(t, l.begin("env", "remove", "thesis").exits(1).String(), "--yes", "termcolor", "src/mine")
	l.onTerminal("env", "remove", "thesis").shows("termcolor").shows("Remove it anyway?").press(enter).exits(1)
	holds(t, l.ok("env", "list").String(), "termcolor")
	l.onTerminal("env", "remove", "thesis").shows("Remove it anyway?").press("y" + enter).shows(l.user.Home + "/nbferry-files").exits(0)
	equal(t, "the edit", l.user.Run(t, "cat nbferry-files/environment-*/src/mine/mine.py"), "edited")

	// The script is on the cluster, and a directive has it work elsewhere.
	l.user.WriteFile(t, "code/job.sh", "#SBATCH --chdir=..\necho \"$PWD\" >\"$(dirname \"$0\")/result\"\n")
	l.ok("run", "--script", "cluster:code/job.sh", "--follow")
	equal(t, "the script's folder", l.user.Run(t, "echo $(ls code; cat code/result)"), "job.sh result "+l.user.Home)

	testbed.Eventually(t, "the sessions' folders to go", func() bool {
		return !strings.Contains(l.ok("space", "--clean", "--json").stdout.String(), `-sessions"`)
	})
	equal(t, "what was taken for the user's", l.user.Run(t, "find nbferry-files -type f -printf '%f\\n'"), "mine.py")
}
