package broker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

const (
	statusItem   = "#nbferry-item"
	statusPanel  = "#nbferry-panel"
	banners      = "#nbferry-banners"
	statusDialog = "#nbferry-dialog[open]"
)

// A statusTab is a tab as a student uses nbferry's part of it.
type statusTab struct{ *testbed.Tab }

func (p statusTab) reads(selector, text string) {
	p.Wait(fmt.Sprintf("%s to read %q", selector, text), fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

func (p statusTab) hasNoBanner() {
	p.Wait("no banner", fmt.Sprintf("document.querySelector(%q)?.childElementCount === 0 && document.querySelector(%q).offsetHeight == 0", banners, statusPanel))
}

// hasKernel waits for a kernel that has answered. Jupyter shows an error for one whose job ends while it starts.
func (p statusTab) hasKernel() {
	p.Rejoin()
	p.Wait("an idle kernel", `(kernel => kernel.connectionStatus == "connected" && kernel.status == "idle" && kernel.info)(
		jupyterapp.shell.currentWidget.sessionContext.session.kernel)`)
}

func (p statusTab) press(verb tab.Verb) { p.Click(fmt.Sprintf(".nbferry button[name=%s]", verb), 1) }

func (p statusTab) choose(verb tab.Verb) {
	if testbed.Eval[bool](p.Tab, fmt.Sprintf("document.querySelector(%q).hidden", statusPanel)) {
		p.Click(statusItem, 1)
	}
	p.press(verb)
}

func (p statusTab) confirm() { p.Click(statusDialog+" [name=confirm]", 1) }

// saveProfile gives the broker settings, in which the profile Thesis asks for that.
func (r *rig) saveProfile(request notebook.Request) {
	r.Helper()
	if r.config.Settings == nil {
		r.config.Settings = settings.NewFile(filepath.Join(r.TempDir(), "config.toml"))
		r.restart()
	}
	r.must(r.config.Settings.Update(func(s *settings.Settings) error {
		*s = settings.Settings{Clusters: []settings.Cluster{r.cluster}, Profiles: []settings.Profile{{Name: "Thesis", Cluster: r.cluster.Name, Request: request}}}
		return nil
	}))
}

func (r *rig) openProfile(request notebook.Request) (session.Opened, *testbed.Chromium, statusTab) {
	r.Helper()
	r.saveProfile(request)
	opened, err := r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: r.cluster, Profile: "Thesis", Request: request})
	r.must(err)
	browser := testbed.Browser(r)
	page := statusTab{browser.Open(opened.BrowserURL)}
	page.Resize()
	page.OpenNotebook("work.ipynb")
	return opened, browser, page
}

// awaitOnly returns the one session that is listed, once that is another than the one before, and ready.
func (r *rig) awaitOnly(before session.ID) session.Session {
	r.Helper()
	var sessions []session.Session
	testbed.Eventually(r, "one new session", func() bool {
		sessions = r.broker.snapshot().Sessions
		return len(sessions) == 1 && sessions[0].ID != before
	})
	return r.await(sessions[0].ID, session.Ready)
}

func (r *rig) awaitSaved(text string) {
	r.Helper()
	testbed.Eventually(r, "the file to have "+text, func() bool {
		saved, _ := os.ReadFile(r.user.Path("work.ipynb"))
		return strings.Contains(string(saved), text)
	})
}

func TestStartAgainInATabSavesItsEditsAfterAnEndingAndARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	opened, browser, page := r.openProfile(labRequest())
	page.reads("#jp-main-statusbar "+statusItem, " min left")
	page.hasNoBanner()
	page.Shoot("lab-ready")

	// The profile has since been given more memory, and a folder that the tab could not save to.
	today := labRequest()
	today.Memory, today.Dir = 1536, "elsewhere"
	r.saveProfile(today)
	r.user.Run(t, "scancel "+opened.Session.JobID)
	page.reads(banners, "cancelled from outside")
	page.SetSource(0, "a year of work")
	page.reads(banners, "edits that are not saved")
	page.Shoot("lab-ended")
	require.Empty(t, page.Dialog())

	// The first tab's kernel waits for its handshake, which this one's must get past.
	second := statusTab{browser.Open(strings.Split(opened.URL, "?")[0])}
	second.Resize()
	second.reads("main button", "Start again")
	second.Shoot("page-ended")

	r.must(r.closeBroker())
	second.reads("main", "cannot reach nbferry")
	second.Close()
	page.reads(banners, "cannot reach nbferry")
	page.Shoot("lab-offline")
	r.restart()
	page.reads(banners, "cancelled from outside")

	allow := r.user.RefuseJobs(t, "<b>Not today</b>")
	page.press(tab.StartAgain)
	page.reads(statusPanel, "<b>Not today</b>")
	page.Shoot("lab-refused")
	allow()
	release := r.user.HoldJobs(t)
	page.Click(".nbferry button[name=start-again]", 2)
	page.reads(statusItem, "Waiting in the queue")
	page.Shoot("lab-queued")
	release()
	s := r.awaitOnly(opened.Session.ID)
	r.wantJobs(s.JobID)
	require.Equal(t, opened.URL, r.open(s.ID).URL)
	require.Equal(t, []any{today.Memory, ""}, []any{s.Request.Memory, s.Request.Dir})
	r.awaitSaved("a year of work")
	page.hasNoBanner()
	page.Shoot("lab-revived")
	require.Empty(t, page.Dialog())

	// The cookie is as good as the token.
	statusTab{browser.Open(strings.Split(opened.URL, "?")[0])}.reads(statusItem, " min left")
}

func TestMoreTimeSwitchAndStopInATab(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.TimeLow = time.Hour - time.Second
	r.user.WriteFile(t, ".jupyter/lab/user-settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings", `{"theme": "JupyterLab Dark"}`)
	opened, browser, page := r.openProfile(notebook7Request())
	id, today := opened.Session.ID, notebook7Request()
	today.Time = scheduler.Duration(90 * time.Minute)
	r.saveProfile(today)
	page.reads(banners, "Less than 59 min 59 s left")
	page.Shoot("notebook7-time-low")

	page.press(tab.MoreTime)
	page.reads(statusDialog, "Ask for more time")
	require.Equal(t, []string{"1 h 30 min", "1 GB"}, testbed.Eval[[]string](page.Tab, `[...document.querySelectorAll("dialog input")].map(input => input.value)`))
	page.Type("3\r")
	page.reads(statusDialog, "3 needs a unit")
	page.Shoot("notebook7-more-time")
	release := r.user.HoldJobs(t)
	page.Type("3 h\r")
	s := r.until(id, "a renewal", func(s session.Session) bool { return s.Renewal != nil && s.Renewal.State == session.Queued })
	require.Equal(t, scheduler.Duration(3*time.Hour), s.Renewal.Request.Time)
	page.reads(statusPanel, "New job:")
	page.Shoot("notebook7-renewing")
	page.press(tab.CancelRenewal)
	testbed.Eventually(t, "the renewal to go", func() bool { return len(r.liveJobs()) == 1 })
	release()

	page.choose(tab.MoreTime)
	page.confirm()
	s = r.awaitAlert(id, session.AlertRenewalReady)
	page.Click(statusItem, 1)
	page.reads(banners, "The new job is ready")
	page.Shoot("notebook7-renewal-ready")
	page.press(tab.Switch)
	page.confirm()
	r.until(id, "the switch", func(now session.Session) bool { return now.JobID == s.Renewal.JobID && now.State == session.Ready })
	page.reads(statusItem, "test · 1 h 2")
	page.hasKernel()

	// Enter at the question keeps the job.
	page.choose(tab.Stop)
	page.reads(statusDialog, "Stop this notebook?")
	page.Shoot("notebook7-stop")
	page.Type("\r")
	page.choose(tab.Stop)
	page.reads(statusDialog, "Stop this notebook?")
	require.False(t, r.session(id).StopWanted)
	page.confirm()
	r.awaitEnding(id, session.Stopped)
	page.reads(banners, "Stopped by you")
	require.Empty(t, page.Dialog())

	// A dismissed session keeps its port for the tab, and Start again in the window leaves that tab the only one.
	r.must(r.broker.Dismiss(t.Context(), id))
	page.SetSource(0, "after the stop")
	again, err := r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: r.cluster, Profile: "Thesis", Request: today, LocalPort: opened.Session.LocalPort})
	r.must(err)
	require.Equal(t, []any{opened.URL, true}, []any{again.URL, again.TabOpen})
	r.awaitSaved("after the stop")
	page.hasKernel()

	// A clean-up takes the token. The new link then signs this tab in too.
	r.stopAndClose(again.Session.ID)
	r.user.Run(t, "rm -r ~/.nbferry/sessions/*")
	page.SetSource(0, "after the clean-up")
	page.press(tab.StartAgain)
	page.reads(statusItem, "out of date")
	browser.Open(r.open(r.awaitOnly(again.Session.ID).ID).BrowserURL)
	r.awaitSaved("after the clean-up")
	page.hasKernel()
	require.Empty(t, page.Dialog())
}

func TestSignInFromATabAsksInTheWindowOrSaysWhatToDo(t *testing.T) {
	t.Parallel()
	r := newSecondFactorRig(t)
	opened, browser, page := r.openProfile(smallRequest())
	id := opened.Session.ID
	page.reads(statusItem, " min left")

	// These letters are Notebook 6's shortcuts, to add cells and cut them.
	page.choose(tab.MoreTime)
	page.reads(statusDialog, "Ask for more time")
	page.Type("abba\r")
	page.reads(statusDialog, "is not a length of time")
	page.Shoot("notebook6-more-time")
	page.Click(statusDialog+" button[type=button]", 1)
	require.Equal(t, 1, testbed.Eval[int](page.Tab, "Jupyter.notebook.ncells()"))

	r.user.Run(t, fmt.Sprintf("echo 'output-kept=<i>kept</i>.ipynb' >>~/.nbferry/sessions/%s/1/notes", id))
	page.reads(banners, "<i>kept</i>.ipynb")
	page.Shoot("notebook6-note")
	page.Click(".nbferry-close", 1)
	tree := statusTab{browser.Open(opened.URL)}
	tree.reads(statusItem, " min left")
	tree.hasNoBanner()

	r.sshd.Reset()
	page.reads(statusItem, "Sign in to resume")
	page.press(tab.SignIn)
	page.reads(banners, "Open the nbferry app, and try again.")
	page.Shoot("notebook6-sign-in")

	ctx, closeWindow := context.WithCancel(t.Context())
	var window sync.WaitGroup
	defer window.Wait()
	defer closeWindow()
	window.Go(func() { _ = r.broker.Attend(ctx, r.caller()) })
	testbed.Eventually(t, "the window", r.broker.tabs.HasWindow)
	asked := r.person.prompts()
	page.press(tab.SignIn)
	r.await(id, session.Ready)
	require.Equal(t, asked+1, r.person.prompts())
	page.hasNoBanner()

	r.stop(id)
	testbed.Eval[bool](page.Tab, `(Jupyter.notebook.get_cell(0).set_text("after the stop"), Jupyter.notebook.set_dirty(true), true)`)
	page.press(tab.StartAgain)
	r.awaitSaved("after the stop")
	require.Equal(t, session.Ended, r.session(id).State, "the session whose note tells where output is stays on the list")
	page.Shoot("notebook6-revived")
	require.Empty(t, page.Dialog())
}

// It cannot be parallel, as it changes the language.
func TestATabOfLab3SpeaksFrenchAndOutlastsANewLink(t *testing.T) {
	defer i18n.SpeakInTest(i18n.French)()
	r := newRig(t)
	request := smallRequest()
	request.Modules = []string{"python/3.6"}
	opened := r.start(request)
	browser := testbed.Browser(t)
	page := statusTab{browser.Open(opened.BrowserURL)}
	page.Resize()
	page.reads("#jp-main-statusbar "+statusItem, "test · encore ")
	page.Click(statusItem, 1)
	page.reads(statusPanel, "Plus de temps")
	page.Shoot("lab3-french")
	r.stop(opened.Session.ID)
	page.reads(statusPanel, "Relancer")

	again, err := r.broker.Start(r.patience(), r.caller(), session.StartRequest{Cluster: r.cluster, Request: request, NewLink: true})
	r.must(err)
	require.NotEqual(t, opened.URL, again.URL)
	require.False(t, again.TabOpen)
	require.FileExists(t, r.user.Path(".nbferry/sessions/"+string(opened.Session.ID)+"/retired"))
	require.NoFileExists(t, r.user.Path(".nbferry/sessions/"+string(again.Session.ID)+"/retired"))
	page.reads(statusItem, "périmé")
	page.Shoot("lab3-out-of-date")
	require.NotContains(t, page.Text(), "Arrêter")
	statusTab{browser.Open(again.BrowserURL)}.reads(statusItem, "encore ")
	page.reads(statusItem, "encore ")
	require.Equal(t, 201, testbed.Eval[int](page.Tab, `fetch("/api/contents/mine.txt", {method: "PUT", body: '{"type": "file", "format": "text", "content": ""}', headers: {
		Authorization: "token " + JSON.parse(document.getElementById("jupyter-config-data").textContent).token,
		"X-XSRFToken": document.cookie.match(/\b_xsrf=([^;]*)/)[1]}}).then(reply => reply.status)`), "a save with the old token and the new cookie")
}
