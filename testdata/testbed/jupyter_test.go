package testbed_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// startJupyter starts a server on the login node, where the laptop can reach it, and returns its token URL.
func startJupyter(t *testing.T, u *testbed.User, module, command string) string {
	t.Helper()
	u.Run(t, "module load "+module+"; : >log; setsid jupyter "+command+" --no-browser --ip "+testbed.LoginIP+" >log 2>&1 & echo $! >pid")
	var url string
	testbed.Eventually(t, "Jupyter to answer", func() bool {
		url = regexp.MustCompile(`http://` + testbed.LoginIP + `\S+token=\w{48}`).FindString(u.Run(t, "cat log"))
		if url == "" {
			return false
		}
		status, _, _ := testbed.Jupyter(t, url).Request(t.Context(), http.MethodGet, "api/status", "")
		return status == http.StatusOK
	})
	return url
}

func TestJupyterInBrowserAndClient(t *testing.T) {
	for _, app := range []struct{ name, module, command, page string }{
		{"lab4", "jupyterlab/4", "lab --port 8100 --ServerApp.base_url=/site/", "/site/lab/"},
		{"notebook7", "jupyterlab/4", "notebook --port 8200", "/notebooks/"},
		{"notebook6", "notebook/6", "notebook --port 8300", "/notebooks/"},
	} {
		if app.name != "notebook6" && !testbed.All() {
			continue // Other packages' tests drive Lab.
		}
		t.Run(app.name, func(t *testing.T) {
			_, u := newUser(t, testbed.UserOptions{})
			url := startJupyter(t, u, app.module, app.command)

			tab := testbed.Browser(t).Open(url)
			tab.OpenNotebook("my notes.ipynb")
			if !strings.Contains(tab.URL(), app.page) {
				t.Errorf("the notebook opened at %s, want %s", tab.URL(), app.page)
			}
			equal(t, tab.RunCell("import os\nfor x in (6, 7):\n    print(os.environ['USER'], x)"), u.Name+" 6\n"+u.Name+" 7")
			equal(t, tab.RunCell("x * 6"), "42")
			tab.Save()
			equal(t, u.Run(t, `grep -o 'x \* 6' 'my notes.ipynb'`), "x * 6")
			equal(t, tab.Dialog(), "")

			server := testbed.Jupyter(t, url)
			kernel := server.Kernel()
			equal(t, kernel.Run("print('x is'); x"), "x is\n7")
			if _, err := kernel.Try(t.Context(), "1/0"); err == nil || !strings.Contains(err.Error(), "ZeroDivisionError") {
				t.Errorf("1/0 gave %v", err)
			}
			// A bare Notebook 6 calls the kernel idle for the rest of a cell that began before its own greeting was answered.
			testbed.Eventually(t, "a busy kernel", func() bool {
				kernel.Start("import time; time.sleep(3)")
				return server.Kernel().State == "busy"
			})
			equal(t, server.NewKernel().Run("'x' in dir()"), "False")

			if app.name == "lab4" {
				u.Run(t, "kill -KILL $(cat pid)")
				testbed.Eventually(t, "Lab's error dialog", func() bool { return strings.Contains(tab.Dialog(), "Error") })
			}
			tab.Close()
		})
	}
}
