package notebook_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"nbferry/notebook/internal/job"
	"nbferry/testdata/testbed"
)

// neverSavesAWorkspace leaves that request unanswered, which a stock JupyterLab waits for before it shows anything.
const neverSavesAWorkspace = `{
	const usual = fetch;
	window.fetch = (request, ...rest) => request.method == "PUT" && request.url.includes("/api/workspaces/") ? new Promise(() => {}) : usual(request, ...rest);
}`

func TestLabsFirstLoadWaitsForNoChainOfRequests(t *testing.T) {
	server := newAccount(t).launch(lab4.request()).connect()
	tab := testbed.Browser(t).Open("about:blank")
	_, err := chromedp.Call(tab.Context, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: neverSavesAWorkspace})
	check(t, err)
	tab.Load(server.Base + "?token=" + server.Token)
	tab.Wait("the launcher", `!!document.querySelector(".jp-LauncherCard")`)

	fetched := func(filter, field string) string {
		return testbed.Eval[string](tab, `[...new Set(performance.getEntriesByType("resource").filter(e => `+filter+`).map(e => e.`+field+`))].join()`)
	}
	equal(t, "who fetched the first scripts", fetched(`/\/(main\.|jlab_core\.|extensions\/)/.test(e.name)`, "initiatorType"), "link")
	equal(t, "their answers", fetched(`e.initiatorType == "link"`, "responseStatus"), "200")
	// Lab's own requests end with the time.
	equal(t, "the answers to the early questions", fetched(`e.initiatorType == "fetch" && !/\d{13}$/.test(e.name)`, "responseStatus"), "200")
}

func TestAnEarlyAnswerIsUsedOnlyWhileItCanStillBeTrue(t *testing.T) {
	t.Parallel()
	var kernelLists atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<script id="jupyter-config-data" type="application/json">{"appName": "JupyterLab", "appVersion": "4.0", "baseUrl": "/"}</script>
			<script>let now = 0; Date.now = () => now; window.nbferry = {neverThrows: action => action}</script>
			<script>%s</script><script src="/jlab_core.0.js"></script>`, job.Text(job.Folder("jupyter"), "tab_head_start.js"))
	})
	mux.HandleFunc("/jlab_core.0.js", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/kernels" && kernelLists.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, map[bool]string{true: "early", false: "own"}[r.URL.RawQuery == ""])
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	tab := testbed.Browser(t).Open(server.URL)
	answer := func(method, path string) string {
		return testbed.Eval[string](tab, fmt.Sprintf(`fetch(new Request("/%s?123", {method: %q})).then(r => r.text())`, path, method))
	}
	equal(t, "a first question", answer("GET", "api/sessions"), "early")
	equal(t, "the same again", answer("GET", "api/sessions"), "own")
	equal(t, "one that failed early", answer("GET", "api/kernels"), "own")
	equal(t, "a fresh one", answer("GET", "api/me"), "early")
	testbed.Eval[int](tab, "now = 3000")
	equal(t, "an old one", answer("GET", "api/me"), "own")

	tab.Load(server.URL)
	equal(t, "a change", answer("PUT", "lab/api/settings"), "own")
	equal(t, "a question after it", answer("GET", "lab/api/workspaces"), "own")
}
