package broker

import (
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
	tab.WaitText("nbferry's window asks for any password or code.")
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

func TestStopIsDeliveredOnceTheRealControllerIsBack(t *testing.T) {
	r := newRig(t)
	r.config.Timing.StopWait = time.Second
	r.restart()
	kept, stopped := r.settingUp(sleeper("")), r.settingUp(sleeper(""))
	r.user.Impatient(t)
	r.site.StopController(t)
	_, err := r.broker.Stop(r.patience(), r.caller(), stopped.ID)
	expect.Problem(t, err, session.StopUnconfirmed)
	r.until(stopped.ID, "the reason", func(s session.Session) bool {
		return s.State == session.Stopping && s.Problem != nil && s.Problem.Code == session.SchedulerDown
	})

	r.site.StartController(t)
	r.until(stopped.ID, "its ending", func(s session.Session) bool { return s.Ending == session.Stopped })
	r.wantJobs(kept.JobID)
	r.await(kept.ID, session.Starting)
}

// It counts all of this process's goroutines and descriptors, so it runs alone.
func TestReconnectsLeakNothing(t *testing.T) {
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
	before, rounds := held(), 21
	if testbed.All() {
		rounds = 200
	}
	for i := range rounds {
		if i%20 == 0 {
			signIns := r.signIns()
			r.sshd.Reset()
			testbed.Eventually(t, "a new sign-in", func() bool { return r.signIns() > signIns && r.session(opened.Session.ID).State == session.Ready })
		} else {
			reconnect()
		}
	}
	testbed.Eventually(t, "goroutines and descriptors to be as few as before", func() bool { return held() <= before })
	if r.signIns() != rounds+2 {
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
