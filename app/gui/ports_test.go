package gui

import (
	"context"
	"fmt"
	"testing"

	"fyne.io/fyne/v2"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/app/internal/wsl"
	"nbferry/notebook"
)

var somePorts = []notebook.Port{{Number: 6006, Name: "TensorBoard"}, {Number: 40213, Name: "Dask"}, {Number: 5000, Name: "MLflow"}, {Number: 8000, Name: "app.py"}}

func (w *world) Forward(ctx context.Context, _ session.Caller, id session.ID, port int) (session.Forward, error) {
	return session.Forward{URL: fmt.Sprint("http://127.0.0.1:2", port, "/")}, w.simple(ctx, "forward %s", fmt.Sprint(id, " ", port))
}

func (w *world) StopForward(ctx context.Context, id session.ID, port int) error {
	return w.simple(ctx, "close %s", fmt.Sprint(id, " ", port))
}

func (w *world) Proxy(ctx context.Context, _ session.Caller, cluster settings.Cluster, _ int) (session.Proxy, error) {
	return session.Proxy{}, w.simple(ctx, "proxy %s", cluster.Name)
}

func (w *world) StopProxy(ctx context.Context, cluster string) error {
	return w.simple(ctx, "stop proxy %s", cluster)
}

func TestAPortIsOffUntilAskedForAndThenCanBeOpenedCopiedAndClosed(t *testing.T) {
	laterRun(t, func(s *student) {
		const private = "Only your account can use"
		s.shown(notebookIn(session.Queued))
		s.click("⋯")
		s.seesNo("Ports")
		s.press(fyne.KeyEscape)
		job := notebookIn(session.Running)
		s.shown(job)
		s.seesNo(private)
		s.click("⋯", "Ports")
		s.called("logs a -32768")
		s.sees(private, "appears here by itself")
		for _, bad := range []string{"", "0", "65536", "web"} {
			s.fill("Port number", bad)
			s.click("Add port")
			s.sees("from 1 to 65535")
		}
		s.called()
		s.fill("Port number", " 8501 ")
		s.click("Add port")
		s.end(s.called("forward a 8501"), &session.Problem{Message: "The site forbids that."})
		s.sees("The site forbids that.")
		s.click("Close")
		s.fill("Port number", "6006")
		s.click("Add port")
		s.end(s.called("forward a 6006"), nil)

		const url = "http://127.0.0.1:20001/"
		job.Forwards = []session.Forward{{Port: 6006, Address: "127.0.0.1:20001", URL: url, Status: "Nothing listens yet."}}
		s.shown(job)
		s.sees("Port 6006", "127.0.0.1:20001", "Nothing listens yet.", private)
		s.click("Open", "Copy", "Close")
		s.browserGot(url)
		if copied := s.app.Clipboard().Content(); copied != url {
			t.Errorf("copied %q", copied)
		}
		s.end(s.called("close a 6006"), nil)
		s.shown(notebookIn(session.Running))
		s.seesNo("127.0.0.1:20001")
	})
}

func TestAJobsProgramsAreOnItsRowAndOpenInOneClick(t *testing.T) {
	laterRun(t, func(s *student) {
		job := notebookIn(session.Running)
		job.Work, job.Ports = &session.Work{}, []notebook.Port{{Number: 6007, Name: "TensorBoard"}}
		s.shown(job)
		s.sees("TensorBoard is running on port 6007.")
		s.click("Open")
		s.end(s.called("forward a 6007"), &session.Problem{Message: "The site forbids that."})
		s.sees("The site forbids that.")
		s.click("Close", "Open")
		s.end(s.called("forward a 6007"), nil)
		s.browserGot("http://127.0.0.1:26007/")

		for _, name := range []string{"Dask", "MLflow", "app.py"} {
			job.Ports = append(job.Ports, notebook.Port{Number: 8000 + len(job.Ports), Name: name})
		}
		s.shown(job)
		s.sees("MLflow is running on port 8002.")
		s.seesNo("app.py")
		s.click("All ports")
		s.called("logs a -32768")
		s.sees("app.py", "Running on port 8003.")
		s.seesNo("Copy")
		job.Ports = nil
		s.shown(job)
		s.seesNo("app.py")
	})
}

func TestUnderWSLTheWindowSaysWhoElseGetsIn(t *testing.T) {
	for _, distribution := range []string{"", "Ubuntu"} {
		t.Setenv("WSL_DISTRO_NAME", distribution)
		laterRun(t, func(s *student) {
			s.click("Clusters", "Proxy")
			if wsl.Inside() {
				s.sees("every Windows account")
			} else {
				s.seesNo("Windows")
			}
		})
	}
}

func TestAProxyIsShownForAsLongAsItIsOn(t *testing.T) {
	laterRun(t, func(s *student) {
		show := func(state session.State) {
			s.snapshots <- session.Snapshot{Proxies: []session.Proxy{{Cluster: "rorqual", Address: "127.0.0.1:20002", State: state}}}
			s.settle()
		}
		s.click("Clusters", "Proxy")
		s.sees("Only your account can use")
		s.called()
		s.click("Switch on")
		s.end(s.called("proxy rorqual"), nil)
		show(session.Ready)
		s.sees("The proxy into rorqual is on", "127.0.0.1:20002", "Only your account can use")
		show(session.NeedsSignIn)
		s.click("Sign in")
		s.end(s.called("proxy rorqual"), nil)

		s.u.actions.Quit()
		s.sees("Quitting switches off the proxy into rorqual.")
		s.click("Cancel", "Switch off")
		s.end(s.called("stop proxy rorqual"), nil)
		s.shown()
		s.seesNo("is on")
	})
}
