package notebook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// offered returns the kernels of the launcher, as each one's name and the name that it shows without its version.
func offered(t *testing.T, server *testbed.Server) map[string]string {
	t.Helper()
	_, body, err := server.Request(t.Context(), http.MethodGet, "api/kernelspecs", "")
	check(t, err)
	var listing struct {
		Kernelspecs map[string]struct {
			Spec struct {
				Shown string `json:"display_name"`
			}
		}
	}
	check(t, json.Unmarshal(body, &listing))
	names := map[string]string{}
	for name, kernel := range listing.Kernelspecs {
		names[rVersion.ReplaceAllString(name, "4.x")] = rVersion.ReplaceAllString(kernel.Spec.Shown, "4.x")
	}
	delete(names, "python3")
	return names
}

var rVersion = regexp.MustCompile(`\b[45]\.\d+$`)

// addModule gives the user a module of their own.
func (a *account) addModule(name string, lines ...string) {
	a.WriteFile(a.t, "modules/"+name+".lua", strings.Join(lines, "\n"))
	a.WriteFile(a.t, ".bash_profile", "module use ~/modules")
}

// addR makes a module that only puts R on PATH, and registers no kernel.
func (a *account) addR() {
	a.addModule("r/4", fmt.Sprintf(`prepend_path("PATH", %q)`, testbed.Software("r")+"/bin"))
}

// addJulia makes a module with a stand-in, whose IJulia is in the site's depot. The user's own project for that version hides the site's.
func (a *account) addJulia() {
	standIn, err := os.ReadFile("testdata/julia.py")
	check(a.t, err)
	a.WriteFile(a.t, "site/julia/bin/julia", "#!"+testbed.Software("jupyterlab")+"/bin/python3\n"+string(standIn))
	a.WriteFile(a.t, "site/julia/include/julia/julia_version.h", `#define JULIA_VERSION_STRING "1.10.4"`)
	a.WriteFile(a.t, "site/depot/packages/IJulia/abcde/src/IJulia.jl", "")
	a.WriteFile(a.t, ".julia/environments/v1.10/Project.toml", "[deps]\n")
	a.WriteFile(a.t, ".julia/environments/v1.9/Project.toml", ijuliaProject)
	a.addModule("julia/1.10", fmt.Sprintf(`prepend_path("PATH", %q) setenv("JULIA_DEPOT_PATH", %q)`, a.Home+"/site/julia/bin", ":"+a.Home+"/site/depot"))
}

const (
	ijuliaProject = "[deps]\nIJulia = \"7073ff75-c697-5162-941a-fcdaad2a7d2a\"\n"
	// rTransport is R that prints its kernel's transport.
	rTransport = `cat(jsonlite::fromJSON(tail(commandArgs(), 1))$transport)`
)

func rSpec(program string) string {
	return fmt.Sprintf(`{"argv": [%q, "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"], "display_name": "Mine", "language": "R"}`, program)
}

func TestRAndJuliaFromModulesAreOfferedAndRun(t *testing.T) {
	t.Parallel()
	for _, v := range versions(notebook6) {
		t.Run(v.name, func(t *testing.T) {
			a := newAccount(t)
			a.addR()
			a.addJulia()
			a.addModule("kernels/1", fmt.Sprintf(`prepend_path("JUPYTER_PATH", %q)`, a.Home+"/site/jupyter"))
			request := v.with(testbed.QuickSupervisor)
			request.Modules = append(request.Modules, "r/4", "julia/1.10", "kernels/1")
			j := a.launch(request)
			server := j.connect()
			equal(t, "with an IJulia for another Julia", offered(t, server), map[string]string{"ir": "R 4.x"})
			a.WriteFile(t, "site/depot/environments/v1.10/Project.toml", ijuliaProject)
			equal(t, "the kernels", offered(t, server), map[string]string{"ir": "R 4.x", "julia-1.10": "Julia 1.10"})
			status, _, err := server.Request(t.Context(), http.MethodGet, "kernelspecs/ir/logo-64x64.png", "")
			check(t, err)
			equal(t, "R's logo", status, http.StatusOK)
			equal(t, "a cell of the stand-in", server.NewKernelNamed("julia-1.10").Run("6 * 7"), "42")

			r := server.NewKernelNamed("ir")
			equal(t, "R's transport", r.Run(rTransport), "ipc")
			r.Start("x <- 42; Sys.sleep(3600)")
			j.await("a busy kernel", "busy=1", func(r notebook.Report) bool { return r.Status.Busy })
			equal(t, "how long a sleeping cell has been idle", j.beats(2).Idle, 0)
			_, _, err = server.Request(t.Context(), http.MethodPost, "api/kernels/"+r.ID+"/interrupt", "")
			check(t, err)
			j.idleFor(time.Second)
			equal(t, "after the interrupt", r.Run("cat(x)"), "42")
			equal(t, "the user's own kernels", a.Run(t, "ls .local/share/jupyter/kernels 2>/dev/null || true"), "")

			const own = ".local/share/jupyter/kernels/ir/kernel.json"
			a.WriteFile(t, own, rSpec("/gone/R"))
			equal(t, "with one of the user's that is gone", offered(t, server)["ir"], "R 4.x")
			equal(t, "its cell", server.NewKernelNamed("ir").Run("cat(6 * 7)"), "42")
			a.WriteFile(t, own, rSpec("/bin/true"))
			equal(t, "with one for another R", offered(t, server), map[string]string{"ir": "Mine", "ir-4.x": "R 4.x", "julia-1.10": "Julia 1.10"})
			a.Run(t, "rm "+own)
			a.WriteFile(t, "site/jupyter/kernels/site-r/kernel.json", rSpec(testbed.Software("r")+"/lib/R/bin/R"))
			equal(t, "with a module's own for this R", offered(t, server), map[string]string{"site-r": "Mine", "julia-1.10": "Julia 1.10"})
		})
	}
}

func TestACondaEnvironmentWithRAndNoPythonHasItsKernel(t *testing.T) {
	a := newAccount(t)
	request := notebook6.request()
	request.Conda = testbed.Software("r")
	server := a.launch(request).connect()
	equal(t, "the kernels", offered(t, server), map[string]string{"ir": "R"})
	equal(t, "R's transport", server.NewKernelNamed("ir").Run(rTransport), "ipc")
}

func TestAnRNotebookRunsAsABatchJob(t *testing.T) {
	a := newAccount(t)
	a.addR()
	a.WriteNotebook(t, "fit.ipynb", "6 * 7", rTransport, `stop("no fit")`, `cat("after")`)
	// It names the kernel of its author's laptop.
	a.Run(t, `sed -i 's/"python3"/"ir-laptop"/; s/"python"/"R"/' fit.ipynb`)
	request := notebook6.request()
	request.Modules = append(request.Modules, "r/4")
	j := a.launchWork(request, &notebook.Work{Kind: notebook.WorkNotebook, File: "fit.ipynb", Text: a.Run(t, "cat fit.ipynb")}, notebook.BindAll)
	result := j.ended().Status.Files.Result
	contains(t, j.output(), "no kernel named ir-laptop here, so ir runs", "[1] 42", "no fit")
	var outputs []string
	for _, cell := range a.ReadNotebook(t, strings.TrimPrefix(result, a.Home+"/")) {
		outputs = append(outputs, cell.Output)
	}
	equal(t, "the copy's output", outputs, []string{"display_data: [1] 42\n", "stdout: ipc", "error: ERROR\n", ""})
}
