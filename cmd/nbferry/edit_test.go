//go:build linux

package main

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

const includeLine = "Include ~/.ssh/nbferry.conf\n"

type edited struct {
	session
	Alias   string `json:"ssh_alias"`
	Command string `json:"ssh_command"`
	Editor  string `json:"editor"`
}

// newEditingStudent has an editor, and an ssh config of their own that the cluster is reached through.
func newEditingStudent(t *testing.T) (l *laptop, editor *testbed.Editor, config func() string) {
	site := testbed.Cluster(t)
	t.Parallel()
	l = newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	home := filepath.Join(l.home, "Zoé Lefèvre")
	editor = testbed.NewEditor(t, home)
	l.program = editor.AsAccount(l.program)
	l.env = append(l.env, "HOME="+home, "PATH="+editor.Folder+":"+os.Getenv("PATH"), "DISPLAY=:0")
	path := filepath.Join(home, ".ssh", "config")
	address, err := url.Parse("ssh://" + site.Addr())
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte("User "+l.user.Name+"\nHost campus\n  HostName "+address.Hostname()+"\n  Port "+cmp.Or(address.Port(), "22")+"\n  IdentityFile "+l.user.KeyFile), 0o600))
	l.ok("cluster", "add", "uni", "campus", "--host-key", site.Fingerprint)
	return l, editor, func() string {
		text, err := os.ReadFile(path)
		must(t, err)
		return string(text)
	}
}

func TestEditAsksOnceStartsTheProfileAndLandsInItsFolder(t *testing.T) {
	l, editor, config := newEditingStudent(t)
	before, folder := config(), l.user.Home+"/thèse v1.2 #3 100%"
	l.user.Run(t, "mkdir "+testbed.Quote(folder))
	l.ok("profile", "save", "Thesis", "--module", "notebook/6", "--dir", folder)
	refused := func(args ...string) string {
		return decode[session](l.begin(append([]string{"edit", "--json"}, args...)...).exits(1)).Problem.Code
	}

	equal(t, "with no terminal", refused("thesis"), "ssh-config-unasked")
	equal(t, "a name that is nothing", refused("thesys"), "no-such-profile-or-session")
	l.begin("edit", "thesis", "--editor", "vim").exits(2)
	l.begin("edit").exits(2)
	l.onTerminal("edit", "thesis").shows("[y/N]").press(ctrlC).exits(130)
	l.onTerminal("edit", "thesis").shows(includeLine[:20]).shows("[y/N]").press("n" + enter).shows("--add-include").exits(1)
	lacks(t, l.onTerminal("edit", "thesis").shows("As you chose").exits(1).String(), "[y/N]")
	equal(t, "the config after a no", config(), before)
	l.hasJobs()

	// The cluster's own host, and the User above it, are now read past the line.
	s := decode[edited](l.ok("edit", "thesis", "--add-include", "--json", "--editor", "VS Code"))
	equal(t, "the config", config(), includeLine+before)
	equal(t, "the result", s.Editor+", "+s.Command+", "+s.URL, "code, ssh nbferry-thesis, ")
	landed := "nbferry-thesis " + s.JobID + " " + folder
	equal(t, "the editor", editor.Landed(1), landed)
	lacks(t, l.onTerminal("edit", s.ID).exits(0).String(), "[y/N]", "Linux")
	equal(t, "the editor again", editor.Landed(2), landed)
	l.hasJobs(s.JobID)
	require.Empty(t, l.browser.URLs())
	holds(t, l.ok("__complete", "edit", "").stdout.String(), "Thesis\n", s.ID)
	holds(t, l.ok("__complete", "edit", "--editor", "").stdout.String(), "code\n")

	equal(t, "a cell from an editor", runsCellAsVSCode(t, l.open(s.ID).URL, "import os; print(os.environ['SLURM_JOB_ID'])"), s.JobID)

	l.ok("stop", s.ID)
	equal(t, "an ended session", refused(s.ID), "shell-too-late")
	l.ok("edit", "--remove-include")
	equal(t, "the config in the end", config(), before)
}

// runsCellAsVSCode takes a link apart as that editor's Jupyter extension does, and starts its kernel by a session, for a notebook that the server does not have.
func runsCellAsVSCode(t *testing.T, link, code string) string {
	parts, err := url.Parse(link)
	must(t, err)
	server := testbed.Jupyter(t, link)
	server.Base, server.Token = parts.Scheme+"://"+parts.Host+parts.Path, parts.Query().Get("token")
	status, reply, err := server.Request(t.Context(), http.MethodPost, "api/sessions",
		`{"path": "mine-jvsc-1.ipynb", "name": "mine", "type": "notebook", "kernel": {"name": "python3"}}`)
	must(t, err)
	require.Equal(t, http.StatusCreated, status, "%s", reply)
	return server.Kernels()[0].Run(code)
}

func TestAJobWithNoPageAndABatchJobOpenInTheEditor(t *testing.T) {
	l, editor, _ := newEditingStudent(t)
	term := l.onTerminal("start", "--interface", "none", "--module", "notebook/6", "--json").shows("[y/N]")
	l.hasJobs()
	s := decode[edited](term.press("y" + enter).exits(0))
	equal(t, "the result", s.Editor+", "+s.Alias+", "+s.URL, "code, nbferry-job-"+s.ID+", ")
	landed := s.Alias + " " + s.JobID + " " + l.user.Home
	equal(t, "the editor", editor.Landed(1), landed)
	equal(t, "what is printed in the place of a link", l.ok("open", s.ID, "--no-browser").stdout.String(), "ssh "+s.Alias+"\n")
	l.ok("open", s.ID)
	equal(t, "the editor after open", editor.Landed(2), landed)
	require.Empty(t, l.browser.URLs())
	l.ok("stop", s.ID)

	job := decode[session](l.ok("run", "--json", "--", "sleep", "3000"))
	l.ok("edit", job.ID)
	equal(t, "the editor in a batch job", editor.Landed(3), "nbferry-job-"+job.ID+" "+job.JobID+" "+l.user.Home)
	l.ok("stop", job.ID)
}

func TestEditStartsAProfileWhoseJobEndedWhileNobodyWasSignedIn(t *testing.T) {
	l, editor, _ := newEditingStudent(t)
	l.ok("cluster", "remove", "uni")
	l.add("uni", &testbed.Cluster(t).Endpoint)
	l.answer("password", l.user.Password)
	l.ok("profile", "save", "Thesis", "--module", "notebook/6", "--interface", "none")
	batch := decode[session](l.ok("run", "Thesis", "--json", "--", "sleep", "3000"))
	first := l.ok("edit", "thesis", "--add-include", "--json")
	holds(t, first.String(), "nbferry edit "+batch.ID)
	l.ok("quit")
	l.user.Run(t, "scancel "+decode[edited](first).JobID)
	testbed.Eventually(t, "the job to go", func() bool { return len(l.user.Jobs(t)) == 1 })

	again := l.ok("edit", "thesis", "--json")
	s := decode[edited](again)
	holds(t, again.String(), "has ended meanwhile")
	lacks(t, again.String(), "already have")
	equal(t, "the editor", editor.Landed(2), "nbferry-thesis "+s.JobID+" "+l.user.Home)
	l.hasJobs(batch.JobID, s.JobID)
}
