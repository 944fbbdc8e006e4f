package broker

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/expect"

	"go.uber.org/goleak"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

// loadPage asks for a URL as a browser's address bar does.
func loadPage(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Accept", "text/html")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

func newSecondFactorRig(t *testing.T) *rig {
	t.Helper()
	r := newRigWith(t, testbed.UserOptions{TOTP: true}, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode})
	r.cluster.Identity = ""
	return r
}

func (r *rig) connections() int {
	return strings.Count(r.sshd.Log(), "Connection from "+testbed.LaptopIP+" ")
}

func TestSecondFactorWaitsForTheUserWithoutDialling(t *testing.T) {
	t.Parallel()
	r := newSecondFactorRig(t)
	opened := r.start(smallRequest())
	id := opened.Session.ID
	r.sshd.Reset()
	r.awaitAlert(id, session.AlertSignIn)
	r.restart()
	r.await(id, session.NeedsSignIn)
	browser := testbed.Browser(t)
	tab := browser.Open(opened.URL)
	statusTab{tab}.reads("main button", "Sign in")
	tab.WaitText("nbferry open " + string(id))
	// A page without the token has no buttons. It has reloaded itself twice by the time that this mark is twice gone.
	bare := browser.Open("http://" + port.Address(opened.Session.LocalPort))
	for range 2 {
		bare.Wait("the mark", "window.mark = true")
		bare.Wait("the page to reload", "!window.mark && document.readyState == 'complete' && !document.querySelector('button')")
	}
	bare.Close()
	if r.connections() != 1 {
		t.Fatalf("dialled with nobody there:\n%s", r.sshd.Log())
	}

	asked := r.person.prompts()
	if again := r.open(id); again.URL != opened.URL || r.person.prompts() != asked+1 {
		t.Errorf("resumed at %s after %+v", again.URL, r.person.asked[asked:])
	}
	tab.Wait("Jupyter", "document.body?.dataset.baseUrl && !location.pathname.endsWith('/login')")
}

func TestUndeliveredStopSaysSoAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	r := newSecondFactorRig(t)
	id, _ := r.holdAt(session.Queued)
	job := r.session(id).JobID
	r.sshd.Reset()
	r.await(id, session.NeedsSignIn)
	r.person.answer = func(context.Context, tunnel.Prompt) (tunnel.Answer, error) {
		return tunnel.Answer{}, errors.New("no phone at hand")
	}
	_, err := r.broker.Stop(r.patience(), r.caller(), id)
	expect.Problem(t, err, session.SignInCancelled)

	r.restart()
	if s := r.session(id); s.Status != "Still running: sign in to stop it." || !s.StopWanted {
		t.Errorf("the session is %s: %q", s.State, s.Status)
	}
	r.wantJobs(job)
	r.person.answer = nil
	r.must(r.broker.SignIn(r.patience(), r.caller(), r.cluster))
	r.awaitEnding(id, session.Stopped)
}

func TestFollowingAJobThatHasPrintedNothingNeverSignsIn(t *testing.T) {
	t.Parallel()
	r := newSecondFactorRig(t)
	id, _ := r.holdAt(session.Queued)
	chunk, err := r.broker.Logs(r.patience(), r.caller(), id, 0)
	r.must(err)
	r.sshd.Reset()
	r.await(id, session.NeedsSignIn)
	_, err = r.broker.Logs(r.patience(), r.caller(), id, chunk.Next)
	if expect.Problem(t, err, session.SignInNeeded); r.connections() != 1 {
		t.Errorf("dialled with nobody there:\n%s", r.sshd.Log())
	}
}

// borrowMaster has the broker find a ControlMaster of the student's own.
func (r *rig) borrowMaster() *exec.Cmd {
	r.Helper()
	folder := filepath.Join(r.config.Env.Home, ".ssh")
	socket := filepath.Join(r.site.NewDisk(r).Dir, "master")
	r.must(errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(folder+"/config", []byte("ControlPath "+socket+"\n"), 0o600),
		os.WriteFile(folder+"/known_hosts", []byte(r.sshd.KnownHosts()), 0o600)))
	master := exec.CommandContext(r.Context(), "ssh", "-MN", "-F", folder+"/config", "-i", r.user.KeyFile,
		"-o", "UserKnownHostsFile="+folder+"/known_hosts", "-p", strconv.Itoa(r.sshd.Port), r.user.Name+"@"+testbed.LoginName)
	r.must(master.Start())
	r.Cleanup(func() { _ = master.Wait() })
	testbed.Eventually(r, "the master", func() bool { _, err := os.Stat(socket); return err == nil })
	r.config.Timing.Tunnel.Master = testbed.Patience
	r.restart()
	return master
}

func TestControlMasterThatHasEndedIsNotReplacedUnasked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	master := r.borrowMaster()
	opened := r.start(smallRequest())
	r.restart()
	r.await(opened.Session.ID, session.Ready)

	r.must(master.Process.Kill())
	_ = master.Wait()
	if r.await(opened.Session.ID, session.NeedsSignIn); r.connections() != 1 {
		t.Errorf("dialled with nobody there:\n%s", r.sshd.Log())
	}
	testbed.Jupyter(t, r.open(opened.Session.ID).URL).Kernels()
}

func TestSavedPasswordReconnectsUntilItIsRejectedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cluster.Identity = ""
	id, _ := r.holdAt(session.Queued)
	r.sshd.Reset()
	testbed.Eventually(t, "a new sign-in", func() bool { return r.signIns() == 2 })
	if r.await(id, session.Queued); r.person.prompts() != 1 {
		t.Errorf("asked %+v", r.person.asked)
	}

	r.user.SetPassword(t, "changed on the server")
	r.sshd.Reset()
	r.await(id, session.NeedsSignIn)
	r.restart()
	r.await(id, session.NeedsSignIn)
	r.stop(id)
	if failed := strings.Count(r.sshd.Log(), "Failed password"); failed != 1 {
		t.Errorf("%d failed tries:\n%s", failed, r.sshd.Log())
	}
}

func TestStopIsDeliveredOnceTheRealControllerIsBack(t *testing.T) {
	r := newRig(t)
	r.config.Timing.StopWait = time.Second
	r.restart()
	kept, stopped := r.start(smallRequest()), r.start(smallRequest()).Session
	r.site.StopController(t)
	_, err := r.broker.Stop(r.patience(), r.caller(), stopped.ID)
	expect.Problem(t, err, session.StopUnconfirmed)
	r.until(stopped.ID, "the reason", func(s session.Session) bool {
		return s.State == session.Stopping && s.Problem != nil && s.Problem.Code == session.SchedulerDown
	})
	testbed.Jupyter(t, kept.URL).Kernel().Run("1")

	r.site.StartController(t)
	r.until(stopped.ID, "its ending", func(s session.Session) bool { return s.Ending == session.Stopped })
	r.wantJobs(kept.Session.JobID)
	r.await(kept.Session.ID, session.Ready)
}

// It counts all of this process's goroutines and descriptors, so it runs alone.
func TestTwoHundredReconnectsLeakNothing(t *testing.T) {
	r := newRig(t)
	r.config.Timing.StableConnection = 0
	_ = r.broker.Close()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	r.restart()
	defer r.broker.Close()
	opened := r.start(smallRequest())
	run, err := r.broker.runner(opened.Session.ID)
	r.must(err)
	reconnect := func() {
		// A reset costs the test several processes, so most losses are made from this side.
		before := run.remote().Conn()
		_ = before.Close()
		testbed.Eventually(t, "a new connection", func() bool { c := run.remote().Conn(); return c != nil && c != before })
		if page := loadPage(t, opened.URL); page == "" {
			t.Fatal("no page")
		}
		r.await(opened.Session.ID, session.Ready)
	}
	held := func() int {
		descriptors, err := os.ReadDir("/proc/self/fd")
		r.must(err)
		return len(descriptors) + runtime.NumGoroutine()
	}
	reconnect()
	before := held()
	for i := range 200 {
		if i%20 == 0 {
			signIns := r.signIns()
			r.sshd.Reset()
			testbed.Eventually(t, "a new sign-in", func() bool { return r.signIns() > signIns && r.session(opened.Session.ID).State == session.Ready })
		} else {
			reconnect()
		}
	}
	testbed.Eventually(t, "goroutines and descriptors to be as few as before", func() bool { return held() <= before })
	if r.signIns() != 202 {
		t.Errorf("%d sign-ins", r.signIns())
	}
}

// BenchmarkOutage reports how long a silent loss takes to notice, and the way back to Jupyter after it.
func BenchmarkOutage(b *testing.B) {
	r := newRig(b)
	*r.config.Timing = timing.Default()
	r.restart()
	opened := r.start(smallRequest())
	var noticed, back time.Duration
	for b.Loop() {
		began := time.Now()
		r.sshd.Drop()
		r.await(opened.Session.ID, session.Reconnecting)
		noticed = max(noticed, time.Since(began))
		// The outage goes on for as long again, and ends at any point of a retry.
		time.Sleep(time.Since(began))
		r.sshd.Restore()
		began = time.Now()
		testbed.Jupyter(b, opened.URL).Kernels()
		back = max(back, time.Since(began))
	}
	b.ReportMetric(noticed.Seconds(), "worst-s-to-notice")
	b.ReportMetric(back.Seconds(), "worst-s-to-return")
}
