package notebook_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// visit follows the token link as a browser does, and returns the path and text of the page that it ends on.
func visit(t *testing.T, server *testbed.Server) (path, text string) {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar, Timeout: testbed.Patience}
	response, err := client.Get(server.Base + "?token=" + server.Token)
	check(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	check(t, err)
	return response.Request.URL.Path, string(page)
}

// A tab of the address's last link goes on sending its cookie, and the answer may arrive after a new tab has signed in.
func signsOutOnlyOnRequest(t *testing.T, server *testbed.Server) {
	t.Helper()
	client := http.Client{Timeout: testbed.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	loginCookies := func(path, sent string) []*http.Cookie {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.Base+path, nil)
		check(t, err)
		request.Header.Set("Cookie", sent)
		response, err := client.Do(request)
		check(t, err)
		defer response.Body.Close()
		return slices.DeleteFunc(response.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, "username-") })
	}
	login := loginCookies("api/contents?token="+server.Token, "")[0]
	equal(t, "login cookies that a refusal sets", len(loginCookies("api/contents", login.Name+"=stale")), 0)
	equal(t, "the login cookie after logging out", loginCookies("logout", login.Name+"="+login.Value)[0].Value, "")
}

// Jupyter can buffer a cell's output only once it has given the client up.
func noticesASilentClient(t *testing.T, server *testbed.Server, kernel testbed.Kernel) {
	t.Helper()
	connections := func(n int) func() bool { return func() bool { return server.Kernel().Connections == n } }
	testbed.Eventually(t, "no client", connections(0))
	// A server that has stalled starts its count anew, so a busy test machine may need another try.
	testbed.Eventually(t, "Jupyter to give a client up within 4 s", func() bool {
		dial(t, server, channels(kernel), websocket.DialOptions{})
		began := time.Now()
		testbed.Eventually(t, "the client", connections(1))
		testbed.Eventually(t, "Jupyter to give the client up", connections(0))
		return time.Since(began) < 4*time.Second
	})
}

func TestEachJupyterFromStartToShutdown(t *testing.T) {
	t.Parallel()
	for i, v := range versions(lab4, notebook7, notebook6, notebook3) {
		t.Run(v.name, func(t *testing.T) {
			a := newAccount(t)
			if v == lab4 {
				a.watchLabsTunings()
			}
			request := v.with(testbed.QuickPings, testbed.QuickClose)
			request.Submit = submits[i%2]
			j := a.launch(request)
			server, r := j.connect(), j.report()
			equal(t, "interactive", r.Interactive, request.Submit == scheduler.SubmitInteractive)
			equal(t, "job", r.Status.JobID, r.Submission.ID)
			equal(t, "folder", r.Status.Dir, a.Home)
			equal(t, "host keys", strings.Join(r.Server.HostKeys, "\n"), a.cluster.Root(t, testbed.C1, "cat /etc/ssh/*.pub"))
			path, page := visit(t, server)
			equal(t, "page", path, v.page)
			contains(t, page, v.app)
			signsOutOnlyOnRequest(t, server)

			lacks(t, j.output(), "Traceback")

			kernel := server.Kernel()
			equal(t, "kernel", shell(kernel, "echo $(hostname) $SLURM_JOB_ID $PWD $(umask)"), "c1 "+r.Submission.ID+" "+a.Home+" 0022")
			if v.module == lab3.module {
				contains(t, a.cluster.Root(t, testbed.C1, "for pid in $(pgrep -u "+a.Name+" -f supervisor.py); do readlink /proc/$pid/exe; done"), "python3.6")
			}
			noticesASilentClient(t, server, kernel)
			// After that, as large output puts off the time-out.
			j.step("the launcher's tunings change no answer", func(t *testing.T, j *run) { tuningsChangeNoAnswer(t, j, v) })

			status, _, err := server.Request(t.Context(), http.MethodPost, "api/shutdown", "")
			check(t, err)
			equal(t, "shutdown", status, http.StatusOK)
			r = j.ended()
			equal(t, "exit", r.Status.Exit, notebook.ExitShutdown)
			// Jupyter has races of its own when a kernel starts or ends, but no traceback may pass through the job's files.
			lacks(t, j.output(), j.token, "Warning", `File "`+a.Home, "deprecated", "Forbidden", "login cookie", "ping_timeout", "CANCELLED", "srun:")
			lacks(t, r.SubmitLog, "cpu binding")
		})
	}
}

// Each of these is somebody's advice for running Jupyter, and is given under every name that a version reads.
var userConfigs = []struct {
	name, settings string
}{
	{"no token", `token = ""; password = ""; hashed_password = ""; allow_unauthenticated_access = True; disable_check_xsrf = True`},
	{"own token", `token = "mine"`},
	{"password", `password = hashed_password = "sha1:6c2164fc2b22:ed55ecf07fc0f985ab46561483c0e888e8964ae6"; password_required = True`},
	{"base_url", `base_url = "/mine/"`},
	{"certificate", `certfile = home + "/gone.pem"; keyfile = home + "/gone.key"; client_ca = home + "/gone.ca"; ssl_options = {"certfile": certfile}`},
	{"busy port", `port = 22; port_retries = 0; ip = "localhost"; allow_remote_access = False`},
	{"socket", `sock = home + "/jupyter.sock"`},
	{"folder", `notebook_dir = root_dir = preferred_dir = "/gone/with/the/old/laptop"`},
	{"other folder", `notebook_dir = root_dir = "/usr"`},
	{"browser", `open_browser = True; tornado_settings = {"ws_ping_interval": 0}; log_level = 50`},
	{"own sign-in", `login_handler_class = "site_login.Handler"; identity_provider_class = "site_login.Provider"`},
}

func writeConfig(a *account, settings string) {
	config := fmt.Sprintf(`import os
settings = {}
exec(%q, {"home": os.environ["HOME"]}, settings)
for app in "NotebookApp ServerApp LabApp JupyterNotebookApp IdentityProvider PasswordIdentityProvider FileContentsManager".split():
    c[app].update(settings)
open(os.environ["HOME"] + "/config-was-read", "w").close()
`, settings)
	for _, name := range []string{"jupyter", "jupyter_notebook", "jupyter_server", "jupyter_lab"} {
		a.WriteFile(a.t, ".jupyter/"+name+"_config.py", config)
	}
}

func staysGuarded(t *testing.T, v version, settings string) {
	a := newAccount(t)
	writeConfig(a, settings)
	a.WriteFile(t, ".jupyter/jupyter_server_config.json", `{"IdentityProvider": {"token": ""}, "ServerApp": {"token": ""}}`)
	a.WriteFile(t, ".jupyter/jupyter_notebook_config.json", `{"NotebookApp": {"token": ""}}`)
	a.WriteFile(t, ".bash_profile", "export JUPYTER_TOKEN= JUPYTER_PORT=22 JUPYTER_PORT_RETRIES=0 XDG_RUNTIME_DIR=/run/user/0")
	a.WriteFile(t, "mine.txt", "")
	server := a.launch(v.request()).connect()
	a.Run(t, "test -e config-was-read")
	path, _ := visit(t, server)
	equal(t, "page", path, v.page)
	for token, want := range map[string]int{"": http.StatusForbidden, "mine": http.StatusForbidden, server.Token: http.StatusOK} {
		status, _, err := testbed.Jupyter(t, server.Base+"?token="+token).Request(t.Context(), http.MethodGet, "api/contents/mine.txt", "")
		check(t, err)
		equal(t, fmt.Sprintf("a file with the token %.4q", token), status, want)
	}
}

func TestTheUsersConfigCannotOpenOrHideJupyter(t *testing.T) {
	t.Parallel()
	var all []string
	for _, config := range userConfigs {
		all = append(all, config.settings)
	}
	for _, v := range versions(lab4, notebook7, notebook6) {
		t.Run(v.name+"/all at once", func(t *testing.T) { staysGuarded(t, v, strings.Join(all, "\n")) })
	}
	for _, v := range versions() {
		for _, config := range userConfigs {
			t.Run(v.name+"/"+config.name, func(t *testing.T) { staysGuarded(t, v, config.settings) })
		}
	}
}

func TestAJupyterThatIgnoresItsTokenIsEnded(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".jupyter/jupyter_notebook_config.py", `from notebook.base.handlers import AuthenticatedHandler
AuthenticatedHandler.get_current_user = lambda self: "anyone"`)
	r := a.launch(notebook6.request()).ended()
	equal(t, "exit", r.Status.Exit, notebook.ExitUnguarded)
	equal(t, "server", r.Server, nil)
}

func TestAJupyterThatAnswersStrangersIsEnded(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".jupyter/jupyter_notebook_config.py", `from tornado import http1connection, httpserver
def handle_stream(self, stream, address):
    context = httpserver._HTTPRequestContext(stream, address, self.protocol)
    self._connections.add(connection := http1connection.HTTP1ServerConnection(stream, self.conn_params, context))
    connection.start_serving(self)
httpserver.HTTPServer.handle_stream = handle_stream`)
	equal(t, "exit", a.launch(notebook6.request()).ended().Status.Exit, notebook.ExitUnguarded)
}

func TestLoopbackOnly(t *testing.T) {
	t.Parallel()
	for _, v := range versions(notebook6) {
		t.Run(v.name, func(t *testing.T) {
			a := newAccount(t)
			writeConfig(a, `ip = "0.0.0.0"`)
			j := a.launchOn(v.request(), notebook.BindLoopback)
			r := j.serving()
			equal(t, "bind", r.Status.Bind, notebook.BindLoopback)
			equal(t, "kernel", j.connectFrom(testbed.C1, "127.0.0.1", r).Kernel().Run("6 * 7"), "42")
			equal(t, "addresses", a.cluster.Root(t, testbed.C1, fmt.Sprintf(
				`ss -Hltnep | grep -w uid:%d | grep -v slurmstepd | awk '{print $4}' | sed 's/:[0-9]*$//' | sort -u`, a.UID)), "127.0.0.1")
			if _, err := a.Try(testbed.Login, fmt.Sprintf(": </dev/tcp/c1/%d || : </dev/tcp/c1/%d", r.Agent.Port, r.Server.Port)); err == nil {
				t.Error("the login node reached a job that is bound to loopback")
			}
		})
	}
}

// anotherUserCannotReadTheToken needs a kernel to be running.
func anotherUserCannotReadTheToken(t *testing.T, j *run) {
	j.Run(t, "echo found-me >readable; chmod 644 readable")
	id := j.report().Submission.ID
	neighbour := j.cluster.NewUser(t, testbed.UserOptions{})
	for _, host := range []testbed.Host{testbed.Login, testbed.C1} {
		seen, err := neighbour.Try(host, fmt.Sprintf(`exec 2>/dev/null; ps -u %[1]s eww; ps -u %[1]s -ww -o args
			scontrol -dd show job %[2]s; scontrol show step %[2]s; scontrol write batch_script %[2]s -; squeue -o %%all
			find %[3]s /tmp /var/tmp /var/spool /dev/shm -user %[1]s -print -type f -readable -exec cat {} +; true`, j.Name, id, j.Home))
		check(t, err)
		contains(t, seen, "found-me", j.job.Name())
		if host == testbed.C1 {
			contains(t, seen, "launcher.py", "ipykernel_launcher")
		}
		lacks(t, seen, j.token, strings.Split(string(j.report().Agent.Key), "\n")[1])
	}
	// Nor is the token of any use to them.
	ask := fmt.Sprintf(`exec 3<>/dev/tcp/127.0.0.1/%d; trap '' PIPE; printf 'GET /api/status?token=%s HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3 2>/dev/null
		head -c 12 <&3 2>/dev/null; true`, j.report().Server.Port, j.token)
	equal(t, "the user's own answer", j.On(t, testbed.C1, ask), "HTTP/1.1 200")
	equal(t, "the neighbour's answer", neighbour.On(t, testbed.C1, ask), "")
	lacks(t, j.cluster.Root(t, testbed.C1, "cat /run/cluster/log/slurm*"), j.token)
}
