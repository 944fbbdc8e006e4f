package notebook_test

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// The config file runs inside the server. Where jsonschema checks IRIs, it must still do so.
const insideTheServer = `import gc, sys
put_off = "rfc3987_syntax.syntax_helpers" not in sys.modules
import jsonschema
checker = jsonschema.FormatChecker()
checks = "iri" in checker.checkers and checker.conforms("http://caf\u00e9.test/", "iri") and not checker.conforms("no iri", "iri")
print("inside: collects", gc.isenabled(), "put off", put_off, "checks", checks, flush=True)
`

// watchLabsTunings leaves what tuningsChangeNoAnswer needs to see inside JupyterLab 4.
func (a *account) watchLabsTunings() {
	a.WriteFile(a.t, ".jupyter/jupyter_lab_config.py", insideTheServer)
	a.WriteFile(a.t, "bin/node", "#!/bin/sh\necho \"$@\" >>~/node-calls\n")
	a.WriteFile(a.t, "node-calls", "")
	a.WriteFile(a.t, ".bash_profile", "PATH=~/bin:$PATH\n")
}

func tuningsChangeNoAnswer(t *testing.T, j *run, v version) {
	server := j.connect()
	_, page := visit(t, server)
	compressesOnlyWhatGains(t, j.account, server, page)
	if v == lab4 {
		lacks(t, j.Run(t, "cat node-calls"), "yarn")
		contains(t, j.output(), "inside: collects True put off True checks True")
		equal(t, "a large output on the websocket", len(server.Kernel().Run("print('x' * 900_000)")), 900_000)
	}
}

// compressesOnlyWhatGains asks as a browser does. Go's client takes gzip, and says whether it got that.
func compressesOnlyWhatGains(t *testing.T, a *account, server *testbed.Server, page string) {
	t.Helper()
	fetch := func(path, byteRange string) (compressed bool, size int64, text string) {
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.Base+path, nil)
		check(t, err)
		request.Header.Set("Authorization", "token "+server.Token)
		if byteRange != "" {
			request.Header.Set("Range", "bytes="+byteRange)
			request.Header.Set("Accept-Encoding", "gzip")
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(t, err)
		equal(t, path, response.StatusCode/100, 2)
		return response.Uncompressed, response.ContentLength, string(body)
	}
	compressed, _, _ := fetch(regexp.MustCompile(`static/[\w/.-]*main[\w.-]*\.js`).FindString(page), "")
	equal(t, "the page's script is compressed", compressed, true)

	small, large := strings.Repeat("1,2,3\n", 30_000), strings.Repeat("1,2,3\n", 300_000)
	a.WriteFile(t, "small.txt", small)
	a.WriteFile(t, "large.txt", large)
	compressed, _, text := fetch("files/small.txt", "")
	equal(t, "a small file is compressed and whole", compressed && text == small, true)
	_, size, text := fetch("files/large.txt", "")
	equal(t, "a large file keeps its size and is whole", size == int64(len(large)) && text == large, true)
	compressed, _, _ = fetch("api/contents/large.txt", "")
	equal(t, "a large document is compressed", compressed, false)
	_, _, text = fetch("files/small.txt", "6-6005")
	equal(t, "a range is as it was asked for", text == small[6:6006], true)
}

// A script that was announced under another address than the page then asks for would come twice.
func fetchesLabsCoreOnceAndUnasked(t *testing.T, tab *testbed.Tab) {
	tab.Wait("the core to run", `!!document.getElementById("main")`)
	equal(t, "who fetched the core", testbed.Eval[string](tab,
		`performance.getEntriesByType("resource").filter(e => e.name.includes("jlab_core")).map(e => e.initiatorType).join()`), "link")
}
