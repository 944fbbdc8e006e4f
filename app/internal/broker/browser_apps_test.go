package broker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// A visitor is a browser without pages. It keeps cookies, and follows no redirect.
type visitor struct {
	*rig
	jar http.CookieJar
}

func (r *rig) newVisitor() visitor {
	jar, err := cookiejar.New(nil)
	r.must(err)
	return visitor{r, jar}
}

func baseOf(opened session.Opened) string { return strings.Split(opened.URL, "?")[0] }

// get takes headers as names and values in turn.
func (v visitor) get(address string, headers ...string) (status int, body string) {
	v.Helper()
	request, err := http.NewRequestWithContext(v.patience(), http.MethodGet, address, nil)
	v.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	client := http.Client{Jar: v.jar, Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	v.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	v.must(err)
	return response.StatusCode, string(text)
}

func (v visitor) wants(status int, address string, headers ...string) {
	v.Helper()
	got, _ := v.get(address, headers...)
	require.Equal(v, status, got, "%s %q", address, headers)
}

// wantGuarded checks a session whose page is open. path is one that the app itself answers.
func (r *rig) wantGuarded(opened session.Opened, path string) visitor {
	r.Helper()
	v, base, token := r.newVisitor(), baseOf(opened), tokenOf(opened)
	for _, address := range []string{"", "?token=wrong", path, path + "?token=" + token, "nbferry/tab.js"} {
		v.wants(http.StatusForbidden, base+address)
	}
	v.wants(http.StatusFound, opened.URL)
	v.wants(http.StatusOK, base+path)
	v.wants(http.StatusForbidden, base+path, "Origin", "http://127.0.0.1:8080")
	v.wants(http.StatusForbidden, base+"nbferry/tab.js", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script")

	// It listens on no port but the front's and the agent's, and another account gets no answer there even with the token.
	port := strconv.Itoa(r.server(opened.Session.ID).Port)
	listening := r.user.On(r, testbed.C1, `ss -Hltnp | awk '/users:/ { sub(/.*:/, "", $4); print $4 }'`)
	require.ElementsMatch(r, []string{port, r.agentPort(opened.Session.ID)}, strings.Fields(listening))
	ask := fmt.Sprintf(`curl -s -o /dev/null -w '%%{http_code}' -H 'Authorization: token %s' http://127.0.0.1:%s/%s;
		curl -s -o /dev/null -w ' %%{http_code}' --unix-socket %s http://app/%s; true`,
		token, port, path, testbed.Quote(r.user.On(r, testbed.C1, "find /tmp/nbferry.* -name app -user $USER 2>/dev/null; true")), path)
	require.Equal(r, "200 200", r.user.On(r, testbed.C1, ask))
	require.Equal(r, "000 000", r.site.NewUser(r, testbed.UserOptions{}).On(r, testbed.C1, ask))

	processes := r.user.On(r, testbed.C1, `for pid in $(pgrep -u $USER); do cat /proc/$pid/{cmdline,environ} 2>/dev/null; done | tr '\0' '\n'`)
	require.Contains(r, processes, "supervisor.py")
	require.NotContains(r, processes, token)
	require.Empty(r, r.session(opened.Session.ID).Ports)
	return v
}

var idleLine = regexp.MustCompile(`\nidle=(\d+)\n`)

// awaitIdle waits until the first job has been idle for a number of seconds that is wanted.
func (r *rig) awaitIdle(id session.ID, what string, wanted func(seconds int) bool) {
	r.Helper()
	testbed.Eventually(r, what, func() bool {
		m := idleLine.FindStringSubmatch(r.jobFile(id, "status"))
		if m == nil {
			return false
		}
		seconds, _ := strconv.Atoi(m[1])
		return wanted(seconds)
	})
}

// wantOnlyTypingToCount leaves the page alone for longer than its own heartbeats take, and then presses a key that changes nothing.
func (r *rig) wantOnlyTypingToCount(id session.ID, page statusTab) {
	r.Helper()
	r.awaitIdle(id, "an open tab to leave the job idle", func(seconds int) bool { return seconds >= 6 })
	page.Type(kb.Shift)
	r.awaitIdle(id, "a key to count", func(seconds int) bool { return seconds < 6 })
}

func (r *rig) awaitText(name, text string) {
	r.Helper()
	testbed.Eventually(r, name+" to have "+text, func() bool {
		saved, _ := os.ReadFile(r.user.Path(name))
		return strings.Contains(string(saved), text)
	})
}

// cutLink has something done while the link is silent and the tab says so.
func (r *rig) cutLink(page statusTab, meanwhile func()) {
	r.Helper()
	r.sshd.Drop()
	page.reads(statusItem, "Reconnecting")
	meanwhile()
	r.sshd.Restore()
	page.Wait("the tab to be ready", `document.querySelector("#nbferry-item.nbferry-good")`)
}

func TestCodeServerIsAWholeSession(t *testing.T) {
	t.Parallel()
	r := newRig(t).quickToNoticeSilence()
	const dir, file = "my thèse", "a b#1.txt"
	r.user.WriteFile(t, dir+"/"+file, "")
	r.user.WriteFile(t, ".config/code-server/config.yaml",
		"\ufeffbind-addr: 0.0.0.0:8099\r\nauth: password\r\npassword: mine\r\ncert: true\r\nuser-data-dir: 'code data' # mine\r\n")
	r.user.WriteFile(t, dir+"/code data/User/settings.json", `{"security.workspace.trust.enabled": false, "terminal.integrated.gpuAcceleration": "off",
		"workbench.secondarySideBar.defaultVisibility": "hidden", "chat.disableAIFeatures": true, "editor.quickSuggestions": false}`)
	request := requestFor("code-server", "jupyterlab/4")
	request.Dir, request.Open = "~/"+dir, file
	_, err := r.try(request)
	fix := expect.Problem(t, err, session.AppMissing).Offers[0].Change
	require.Equal(t, settings.Change{"module": "jupyterlab/4\ncode-server"}, fix)

	request = expect.Changed(t, request, fix)
	request.Setup = testbed.QuickSupervisor + "export PASSWORD=a HASHED_PASSWORD=b PORT=8098 VSCODE_IPC_HOOK_CLI=/tmp/gone"
	opened := r.start(request)
	id := opened.Session.ID
	require.Equal(t, "code-server is running.", opened.Session.Status)
	page := statusTab{testbed.Browser(t).Open(opened.BrowserURL)}
	page.Resize()
	page.reads(".part.statusbar "+statusItem, " min left")
	page.reads(".tab.active", file)
	page.TypeWithControl("`")
	page.reads(".xterm-rows", "$")
	enter := func(command string) {
		page.Click(".xterm-screen", 1)
		page.Insert(command)
		page.Type("\r")
	}
	enter(`kept=$((6 * 7)); echo job=$SLURM_JOB_ID $(python -c 'import ipykernel; print("has", "kernel")')`)
	page.reads(".xterm-rows", "job="+opened.Session.JobID+" has kernel")

	v := r.wantGuarded(opened, "healthz")
	own, foreign := nodePort(), nodePort()
	r.serve(testbed.C1, "mine", "127.0.0.1", own)
	stranger := *r
	stranger.user = r.site.NewUser(t, testbed.UserOptions{})
	stranger.serve(testbed.C1, "theirs", "127.0.0.1", foreign)
	v.wants(http.StatusOK, fmt.Sprint(baseOf(opened), "proxy/", own, "/"))
	for _, spelled := range []string{"proxy/%d/", "absproxy/%d", "PROXY/%d/", "proxy/%%30%d/", "proxy/%dx/"} {
		v.wants(http.StatusForbidden, baseOf(opened)+fmt.Sprintf(spelled, foreign))
	}
	r.wantOnlyTypingToCount(id, page)

	testbed.Eval[bool](page.Tab, `document.body.insertAdjacentHTML("beforeend", "<iframe id=preview style='position:fixed; top:0; z-index:9999'></iframe>") ?? true`)
	r.awaitIdle(id, "the job to be idle", func(seconds int) bool { return seconds >= 3 })
	page.Click("#preview", 1)
	r.awaitIdle(id, "a click in a frame to count", func(seconds int) bool { return seconds < 3 })
	testbed.Eval[bool](page.Tab, `preview.remove() ?? true`)

	typeInFile := func(text string) {
		page.Click(".part.editor .view-lines", 1)
		page.Type(text)
	}
	r.cutLink(page, func() { typeInFile("offline ") })
	r.awaitText(dir+"/"+file, "offline")
	enter("echo still=$kept")
	page.reads(".xterm-rows", "still=42")
	page.Shoot("code-server")

	testbed.Eval[bool](page.Tab, "window.ofFirstJob = true")
	typeInFile("renewed ")
	r.switchJobs(opened.Session)
	page.Wait("the page of the new job", "!window.ofFirstJob")
	page.reads(".part.editor .view-lines", "renewed")
	typeInFile("saved ")
	r.awaitText(dir+"/"+file, "saved")
	// A save waits for the extensions, and so takes longer than usual.
	r.user.On(t, testbed.C1, "kill -STOP $(pgrep -u $USER -f 'type=[e]xtensionHost')")
	page.Wait("the file's dot to go", `!document.querySelector(".tab.dirty")`)
	testbed.Eval[int](page.Tab, `setInterval(() => window.hadDot ||= !!document.querySelector(".tab.dirty"), 100)`)
	typeInFile("last")
	page.Wait("the file's dot", "window.hadDot")
	r.stop(id)
	require.Equal(t, "offline renewed saved last", r.user.Run(t, "cat "+testbed.Quote(dir+"/"+file)))
	page.reads(banners, "Start again")
	page.Shoot("code-server-ended")
}

const marimoNotebook = "import marimo\napp = marimo.App()\n\n@app.cell\ndef _():\n    1\n    return\n"

func TestMarimoIsAWholeSession(t *testing.T) {
	t.Parallel()
	r := newRig(t).quickToNoticeSilence()
	const file = "thèse & co.py"
	r.user.WriteFile(t, file, marimoNotebook)
	r.user.WriteFile(t, "other.py", marimoNotebook)
	r.user.WriteFile(t, ".config/marimo/marimo.toml", "[save]\nautosave = 'off'\n[completion]\ncopilot = 'github'\nactivate_on_typing = false\n")
	r.user.WriteFile(t, "pyproject.toml", "[tool.marimo.language_servers.pylsp]\nenabled = true\n")
	request := requestFor("marimo", "marimo/0", "code-server/4") // The second has the Node.js that a language server would run in.
	request.Open, request.Setup = file, testbed.QuickSupervisor
	r.saveProfile(request)
	opened, err := r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: r.cluster, Profile: "Thesis", Request: request})
	r.must(err)
	id := opened.Session.ID
	page := statusTab{testbed.Browser(t).Open(opened.BrowserURL)}
	page.Resize()
	page.reads(statusItem, " min left")
	write := func(code string) {
		page.Click(".cm-content", 1)
		page.TypeWithControl("a")
		page.Type(code)
	}
	run := func() { page.Click("[data-testid=run-button]", 1) }
	const output = ".output-area"
	write("import os; os.kept = 6 * 7; 'job' + os.environ['SLURM_JOB_ID']")
	run()
	page.reads(output, "job"+opened.Session.JobID)

	v := r.wantGuarded(opened, "health")
	v.wantASecondSocketToTakeOver(baseOf(opened) + "ws?session_id=s_abcdef&file=other.py")
	r.wantOnlyTypingToCount(id, page)

	r.user.Run(t, "mkfifo gate")
	write("open('gate').read() + 'ed'")
	run()
	r.until(id, "a busy cell", func(s session.Session) bool { return s.Busy })
	r.user.Run(t, "printf open >gate")
	page.reads(output, "opened")

	r.cutLink(page, func() { write("__import__('os').kept + 100") })
	run()
	page.reads(output, "142")
	page.Shoot("marimo")

	// With no job to save to, the edit waits in the tab.
	r.user.Run(t, "scancel "+opened.Session.JobID)
	page.reads(banners, "cancelled from outside")
	write("'a year' + ' of work'")
	page.reads(banners, "edits that are not saved")
	page.Shoot("marimo-ended")
	pulled := func(cell string) string {
		text := strings.Replace(marimoNotebook, "    1", "    "+cell, 1)
		r.user.WriteFile(t, file, text)
		return text
	}
	require.Empty(t, r.user.Run(t, "ls *.kept*.py 2>/dev/null; true"))
	meanwhile := pulled("'pulled meanwhile'")
	page.press(tab.StartAgain)
	id = r.awaitOnly(id).ID
	r.awaitText(file, "'a year' + ' of work'")
	run()
	page.reads(output, "a year of work")
	r.awaitText("thèse & co.kept.py", meanwhile)
	r.awaitAlert(id, session.AlertKind(notebook.NoteChangedKept))

	underTheTab := pulled("'pulled under the tab'")
	write("'last words'")
	r.stop(id)
	require.Contains(t, r.user.Run(t, "cat "+testbed.Quote(file)), "'last words'")
	r.awaitText("thèse & co.kept-2.py", underTheTab)

	// A tab with nothing to save shows the file as it is.
	pulled("import os, time; open('gate').read(); os._exit(9)")
	page.press(tab.StartAgain)
	page.reads(".cm-content", "_exit(9)")
	id = r.await(r.broker.snapshot().Sessions[0].ID, session.Ready).ID
	run()
	r.until(id, "a busy cell", func(s session.Session) bool { return s.Busy })
	r.user.Run(t, "printf open >gate")
	r.until(id, "a dead kernel not to be busy", func(s session.Session) bool { return !s.Busy })
}

// wantASecondSocketToTakeOver is a tab that comes back while a lost link has left its first socket open.
func (v visitor) wantASecondSocketToTakeOver(address string) {
	v.Helper()
	for range 2 {
		socket, _, err := websocket.Dial(v.patience(), address, &websocket.DialOptions{HTTPClient: &http.Client{Jar: v.jar}}) //nolint:bodyclose // The socket has it.
		v.must(err)
		defer func() { _ = socket.CloseNow() }()
		_, _, err = socket.Read(v.patience())
		v.must(err)
	}
}

func TestPipInstallsMarimoAndTwoSessionsShareABrowser(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	software := testbed.Software("marimo")
	request := requestFor("marimo")
	request.Venv, request.Setup = software+"/bare", testbed.QuickSupervisor+"export PIP_NO_INDEX=1 PIP_NO_COMPILE=0 PIP_FIND_LINKS="+software+"/wheels"
	installed := r.start(request)
	require.Contains(t, r.jobFile(installed.Session.ID, "output"), "your environment has no marimo")
	request = requestFor("none", "notebook/6")
	other := r.start(request)

	v := r.newVisitor()
	v.wants(http.StatusFound, installed.URL)
	v.wants(http.StatusForbidden, baseOf(other)+"nbferry/alive")
	v.wants(http.StatusFound, other.URL)
	v.wants(http.StatusOK, baseOf(other)+"nbferry/alive")
	_, page := v.get(baseOf(installed))
	require.Contains(t, page, `<script src="/nbferry/tab.js"></script></head>`)
	name := regexp.MustCompile(`assets/index-[\w-]+\.js`).FindString(page)
	plain, err := os.ReadFile(software + "/lib/python3.13/site-packages/marimo/_static/" + name)
	r.must(err)
	_, script := v.get(baseOf(installed) + name)
	require.True(t, script == string(plain), "a script is whole")
	_, packed := v.get(baseOf(installed)+name, "Accept-Encoding", "gzip")
	require.Less(t, len(packed), len(plain)/2)

	r.user.On(t, testbed.C1, "kill -SEGV $(pgrep -u $USER -f '[m]arimo_launcher')")
	ended := r.until(installed.Session.ID, "the ending", func(s session.Session) bool { return s.Ending == session.JupyterCrashed })
	require.Equal(t, "marimo crashed, and the job has ended.", ended.Status)
	r.stop(other.Session.ID)
}

func TestAJobSaysWhichProgramItLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := requestFor("code-server")
	request.SkipChecks = true
	_, err := r.try(request)
	require.Equal(t, "The job found no program named code-server.", expect.Problem(t, err, session.AppMissing).Message)
}

// A plain server has no scheduler to end what a job leaves behind.
func TestCodeServerLeavesNothingOnAPlainServer(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	opened := r.start(requestFor("code-server", "python/3.6", "code-server/4"))
	v := r.newVisitor()
	v.wants(http.StatusFound, opened.URL)
	v.wants(http.StatusOK, baseOf(opened)+"?folder=/")
	require.True(t, r.running(testbed.W1, "[n]ode/entry"))
	r.stop(opened.Session.ID)
	testbed.Eventually(t, "its processes to end", func() bool { return !r.running(testbed.W1, "[n]ode/entry") })
}
