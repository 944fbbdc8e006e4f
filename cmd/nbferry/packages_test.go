//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

func TestAnAdditionFollowsARenameInTheFileAndIsShown(t *testing.T) {
	l := newStudent(t).quickEnvironments()
	l.user.AddWheel(t, "wheels", "mylib", "1.0")
	l.user.AddWheel(t, "wheels", "mylib", "2.0")
	l.user.WriteFile(t, ".config/pip/pip.conf", fmt.Sprintf("[global]\nfind-links = %s/wheels\n", l.user.Home))
	l.ok("profile", "save", "Draft", "--package", "mylib==2.0")
	first := l.start("Draft")
	holds(t, testbed.Jupyter(t, first.URL).Kernel().Run("%pip install mylib==1.0"), "Successfully installed")
	l.ok("stop", "--yes", first.ID)

	must(t, os.WriteFile(l.path("config.toml"), []byte(strings.Replace(l.read("config.toml"), "profile.Draft", "profile.Thesis", 1)), 0o600))
	const version = "import mylib; print(mylib.version)"
	second := l.beginStart("Thesis").exits(0)
	equal(t, "after the rename", testbed.Jupyter(t, decode[session](second).URL).Kernel().Run(version), "1.0")
	holds(t, second.stdout.String(), `"added-package-wins"`)
	holds(t, second.stderr.String(), "Using mylib 1.0, which you installed in a notebook")
	holds(t, l.ok("list").stderr.String(), "Using mylib 1.0")

	l.ok("profile", "save", "Draft", "--package", "mylib==2.0")
	for profile, want := range map[string]string{"Thesis": "1.0", "Draft": "2.0"} {
		holds(t, l.runs(profile, "--module", "notebook/6", "--", "python", "-c", "print(end='mylib is '); "+version), "mylib is "+want)
	}
}

func TestRequirementsFrozenUnderCondaAreRefusedBeforeTheQueue(t *testing.T) {
	l := newStudent(t)
	const line = "six @ file:///home/conda/feedstock_root/build_artifacts/six_1620240208055/work"
	// PowerShell's > writes UTF-16.
	must(t, os.WriteFile(filepath.Join(l.home, "local.txt"), []byte("\xff\xfe"+strings.Join(strings.Split(line+"\r\n", ""), "\x00")+"\x00"), 0o600))
	l.user.WriteFile(t, "frozen.txt", "\ufeff"+line+"\r\n")
	l.user.WriteFile(t, "outer.txt", "termcolor\n-c limits.txt\n-r frozen.txt # all the rest\n")
	for _, flag := range []string{"--requirements=local.txt", "--requirements=frozen.txt", "--requirements=outer.txt", "--package=" + line} {
		refused := decode[session](l.beginStart(flag).exits(1))
		equal(t, flag, refused.Problem.Code, "requirements-from-conda")
		equal(t, "the line that is shown", refused.Problem.Detail, line)
		equal(t, "its job", refused.JobID, "")
	}
}

func TestAHomeThatOthersCanReadIsRefusedWithTheCause(t *testing.T) {
	l := newStudent(t)
	l.user.IgnoreChmod(t)
	refused := decode[session](l.beginStart().exits(1))
	equal(t, "the problem", refused.Problem.Code, "folder-not-private")
	equal(t, "its job", refused.JobID, "")
}
