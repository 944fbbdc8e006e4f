package notebook_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func (a *account) sharing(r notebook.Request) notebook.Sharing {
	a.t.Helper()
	found, err := a.Sharing(a.t.Context(), r, "course-env")
	check(a.t, err)
	return found
}

// whence prints, for each module, where it comes from: "shared", "own" or "none".
func whence(modules ...string) string {
	return `python -c 'import importlib.util as u, sys
print(*[("shared" if "/nbferry-envs/" in s.origin else "own") if s else "none" for s in map(u.find_spec, sys.argv[1:])])' ` + strings.Join(modules, " ")
}

func TestAClassReadsWhatItsTeacherHasBuilt(t *testing.T) {
	teacher := newAccount(t)
	student := anotherAccount(t)
	teacher.profile, student.profile = "course", "course"
	project := teacher.AddProject(t)
	teacher.WriteFile(t, ".bash_profile", "umask 077\nexport PROJECT="+project+"\n")
	teacher.WriteFile(t, ".config/pip/pip.conf", "[install]\ncompile = false\n")
	teacher.AddWheel(t, "served", "private", "1.0")
	teacher.AddWheel(t, "served", "keyed", "1.0")
	teacher.Run(t, "chmod 700 ~")
	student.addWheels("extra-1.0")
	// The teacher's own wheels, on the node's loopback.
	host := "127.0.0.1:" + teacher.On(t, testbed.C1, `cd served; python3 -u -m http.server --bind 127.0.0.1 0 </dev/null >~/served.log 2>&1 &
		until grep -oP 'port \K\d+' ~/served.log; do sleep 0.1; done`)
	const password, key, wheel = "sesame-0123456789", "key-9876543210", "-1.0-py3-none-any.whl"

	mine := withPackages("tabulate", "private @ http://ada:"+password+"@"+host+"/private"+wheel, "http://"+host+"/keyed"+wheel+"?token="+key)
	folder := project + "/course-env"
	equal(t, "the suggestion, in a closed project", teacher.sharing(mine),
		notebook.Sharing{Folder: folder, Owner: teacher.Name, Mine: true, Writable: true, ClosedAt: project})
	teacher.Run(t, "chmod 2750 $PROJECT")
	mine.SharedEnv = "$PROJECT/course-env"
	// As an export leaves it.
	theirs := teacher.sharing(mine).Pinned(withPackages("tabulate", "private @ http://"+host+"/private"+wheel))
	note := func(kind notebook.NoteKind) notebook.Note {
		return notebook.Note{Kind: kind, Subjects: []string{folder}}
	}

	built := teacher.expect("the teacher's own job", mine, whence("tabulate", "private", "keyed"), "shared shared shared")
	equal(t, "once it is built", teacher.sharing(mine),
		notebook.Sharing{Folder: folder, Owner: teacher.Name, Mine: true, Writable: true, Built: true, Groups: []string{"users"}})
	equal(t, "the project's mode", teacher.Run(t, "stat -c %a $PROJECT"), "2750")
	equal(t, "what is closed or writable, or has lost the project's group", student.Run(t, "find "+folder+` ! -type l \( ! -readable -o -writable -o -type d ! -perm -2000 \)`), "")
	equal(t, "the teacher's secrets", student.Run(t, "grep -rlF -e "+password+" -e "+key+" -e /sessions/"+built.job.Session+" "+folder+"; find "+folder+" -lname '*/sessions/*'"), "")
	contains(t, student.Run(t, "find "+folder+" -path '*/private/__pycache__/*'"), ".pyc")

	theirs.Download = true
	check(t, student.Download(t.Context(), "course", theirs, nil))
	equal(t, "what the login node has fetched", len(student.environments(notebook.Downloaded)), 0)
	first := student.expect("a student's job", theirs, "pip install -q termcolor && "+whence("tabulate", "private", "keyed", "termcolor"), "shared shared shared own")
	lacks(t, first.output(), "nbferry: pip install", "making a virtualenv")
	theirs.Download = false
	listed := student.environments(notebook.Shared)
	if len(listed) != 1 || !listed[0].ReadOnly || !listed[0].Whole || listed[0].Folder != folder || listed[0].Files > 10 {
		t.Fatalf("the student's list has %+v", listed)
	}
	id := listed[0].ID
	contains(t, folderError(t, student.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, id)), "only its owner")
	contains(t, folderError(t, student.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, id)), "only its owner")

	more := theirs
	more.Packages = append(slices.Clone(theirs.Packages), "extra")
	student.expect("with a package of the student's own", more, whence("tabulate", "private", "extra"), "shared shared own")

	// A job that is running keeps its files through a rebuild and a changed list.
	running := student.batch(theirs, notebook.Work{Kind: notebook.WorkCommand, Command: `echo began; until [ -e ~/go ]; do sleep 0.1; done
		python -c 'import private.deep.rare as m; print(m.__file__)'`})
	testbed.Eventually(t, "the student's job to run", func() bool { return strings.Contains(running.output(), "began\n") })
	check(t, teacher.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, id))
	equal(t, "built, after asking for a rebuild", teacher.sharing(mine).Built, false)
	const where = `python -c 'import tabulate; print(tabulate.__file__.split("/nbferry-envs/")[1][:10])'`
	rebuilt, _ := teacher.work(mine, where)
	changed := withPackages("tabulate", "six")
	changed.SharedEnv = mine.SharedEnv
	latest, _ := teacher.work(changed, where)
	equal(t, "the builds", len(slices.Compact(slices.Sorted(slices.Values([]string{id, rebuilt, latest})))), 3)
	student.WriteFile(t, "go", "")
	running.ended()
	contains(t, running.output(), path.Join(folder, "nbferry-envs", id, "lib"))
	student.expect("last week's file, with its additions", theirs, "echo $("+where+") $("+whence("termcolor")+")", rebuilt+" own")

	for _, old := range []string{id, rebuilt} {
		check(t, teacher.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, old))
	}
	equal(t, "what is left", teacher.Run(t, "ls -d "+folder+"/nbferry-envs/?????????? nbferry-files 2>/dev/null; true"), path.Join(folder, "nbferry-envs", latest))
	spaces, err := teacher.Space(t.Context())
	check(t, err)
	if !slices.ContainsFunc(spaces, func(s notebook.Space) bool { return s.Kind == notebook.SpaceShared && s.Files > 100 }) {
		t.Errorf("the teacher's space is %+v", spaces)
	}

	// Each of these ends in the same environment of the student's own, which is built once.
	plain := withPackages("tabulate")
	plain.SharedEnv, plain.SharedEnvOwner = folder, teacher.Name
	fallsBack := func(what string, r notebook.Request, why notebook.NoteKind) {
		t.Helper()
		student.expect(what, r, whence("tabulate"), "own", note(why))
	}
	teacher.Run(t, `sed -i 's/"python": "/&other/' `+path.Join(folder, "nbferry-envs", latest, "shared.json"))
	fallsBack("for another Python", plain, notebook.NoteSharedUnfit)
	teacher.Run(t, `cd `+path.Join(folder, "nbferry-envs", latest)+` && sed -i 's/"python": "other/"python": "/' shared.json && rm lib/*/site-packages/tabulate/__init__.py`)
	fallsBack("after a purge", plain, notebook.NoteSharedDamaged)
	mended, _ := teacher.work(changed, where)
	student.expect("once the teacher has started again", plain, where, mended)
	teacher.Run(t, "chmod 700 $PROJECT")
	fallsBack("in a closed project", plain, notebook.NoteSharedMissing)

	// Where all can write, another user is the first to make the folder, or the one for builds in it.
	teacher.Run(t, "chmod 1777 $PROJECT && mkdir -m 1777 $PROJECT/open")
	folder = project + "/early"
	plain.SharedEnv = folder
	fallsBack("before the teacher has built", plain, notebook.NoteSharedMissing)
	student.Run(t, "mkdir "+folder+" "+project+"/open/nbferry-envs")
	fallsBack("in a folder that is not the teacher's", plain, notebook.NoteSharedUntrusted)
	folder = project + "/open"
	plain.SharedEnv, plain.SharedEnvOwner = folder, ""
	fallsBack("with builds that are not the folder's owner's", plain, notebook.NoteSharedUntrusted)
	teacher.expect("the teacher's job there", plain, whence("tabulate"), "own", note(notebook.NoteSharedUnbuilt))
}
