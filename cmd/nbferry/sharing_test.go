//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"nbferry/testdata/testbed"
)

// keeps counts the files and the KiB of a user's environments.
func (l *laptop) keeps() (files, kib int) {
	_, err := fmt.Sscan(l.user.Run(l.t, `find .nbferry/envs -printf '%k\n' | awk '{ kib += $1 } END { print NR, kib }'`), &files, &kib)
	must(l.t, err)
	l.t.Logf("%s keeps %d files in %d KiB", l.user.Name, files, kib)
	return files, kib
}

func TestAStudentsJupyterComesFromTheEnvironmentThatTheTeacherShares(t *testing.T) {
	teacher, site := newStudent(t).quickEnvironments(), testbed.Cluster(t)
	student := newLaptop(t, site.NewUser(t, testbed.UserOptions{})).quickEnvironments()
	student.addWithKey(&site.Endpoint)
	project := teacher.user.AddProject(t)
	teacher.user.Run(t, "chmod 700 ~ && chmod 755 "+project+" && ln -s "+project+" project")
	teacher.ok("profile", "save", "Course", "--module", "python/3.11", "--package", "tabulate")

	holds(t, teacher.begin("env", "share", "Course", "~/env").exits(1).String(), "Students cannot read it, as "+teacher.user.Home+" is closed")
	holds(t, teacher.begin("env", "share", "Course", "--check").exits(1).String(), project+"/course-env", "not built yet")
	teacher.hasJobs()
	holds(t, teacher.ok("env", "share", "Course").stdout.String(), project+"/course-env", "It is built.", "Everyone on the cluster can read it.")
	// However the teacher names the folder, the class gets its real path and its owner.
	teacher.ok("profile", "save", "Course", "--shared-env", "~/project/course-env", "--shared-env-owner=")
	text := teacher.ok("profile", "export", "Course").stdout.String()
	holds(t, text, "shared-env = '"+project+"/course-env'", "shared-env-owner = '"+teacher.user.Name+"'")
	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(text), 0o600))

	student.ok("profile", "import", "course.nbferry", "--yes")
	// With this setting, any run of pip leaves a file.
	student.user.WriteFile(t, ".config/pip/pip.conf", "[global]\nlog = "+student.user.Home+"/pip.log\n")
	s := decode[session](student.ok("start", "Course", "--json", "--no-browser"))
	kernel := testbed.Jupyter(t, s.URL).Kernel()
	equal(t, "what comes from the shared folder", kernel.Run(`import jupyterlab, os, tabulate
print(*["/course-env/nbferry-envs/" in path for path in (jupyterlab.__file__, tabulate.__file__, open(f"/proc/{os.getppid()}/cmdline").read())])`), "True True True")
	equal(t, "pip's log", student.user.Run(t, "ls pip.log 2>/dev/null || true"), "")
	if files, kib := student.keeps(); files > 50 || kib > 1000 {
		t.Errorf("the student's start has written %d files in %d KiB", files, kib)
	}
	holds(t, kernel.Run("%pip install termcolor"), "Successfully installed termcolor")
	student.ok("stop", s.ID)

	holds(t, student.ok("env", "list").stdout.String(), "shared with you", "tabulate")
	holds(t, student.begin("env", "rebuild", "Course").exits(1).String(), "only its owner can rebuild or delete it")
	student.ok("env", "remove", "Course", "--yes")
	holds(t, teacher.begin("env", "remove", "Course").exits(1).String(), "Your class uses this environment in "+project)
	teacher.ok("env", "share", "Course", "--check")
	if testbed.All() {
		student.ok("stop", decode[session](student.ok("start", "Course", "--shared-env=", "--json", "--no-browser")).ID)
		if files, _ := student.keeps(); files < 5000 {
			t.Errorf("a start without sharing has written only %d files", files)
		}
	}
}
