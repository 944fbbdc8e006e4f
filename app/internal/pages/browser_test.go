package pages

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

// A neighbour stands for Jupyter: another port of the same host, with a cookie. It notes what it is asked for.
type neighbour struct {
	mu    sync.Mutex
	asked []string
}

func (n *neighbour) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.URL.Path == "/login" {
		http.SetCookie(w, &http.Cookie{Name: "_xsrf", Value: "secret", Path: "/"})
	} else if r.URL.Path != "/favicon.ico" {
		n.asked = append(n.asked, r.URL.Path)
	}
	_, _ = w.Write([]byte("Jupyter"))
}

func (n *neighbour) requests() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.asked
}

const (
	activeScript = `document.title='ran';fetch('PORT/script')`
	activeSVG    = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="` + activeScript + `"><script>` + activeScript +
		`</script><image href="PORT/svg"/></svg>`
	activeHTML = `<p>kept</p><script>` + activeScript + `</script><script src="PORT/file"></script>` +
		`<img src="PORT/picture" onerror="` + activeScript + `"><details open ontoggle="` + activeScript + `">x</details>` +
		`<link rel="stylesheet" href="PORT/sheet"><style>@import "PORT/import"; p {background: url(PORT/css)}</style>` +
		`<p style="background: url(PORT/style)">x</p><iframe src="PORT/frame"></iframe><object data="PORT/object"></object>` +
		`<video src="PORT/video" autoplay></video><meta http-equiv="refresh" content="0;url=PORT/refresh">` +
		`<form action="PORT/form" method="post"><button>send</button></form><a href="javascript:` + activeScript + `">click</a>` + activeSVG
)

func TestNothingInAResultRunsOrLoadsInABrowser(t *testing.T) {
	browser, server, jupyter := testbed.Browser(t), newServer(t), new(neighbour)
	other := httptest.NewServer(jupyter)
	defer other.Close()
	aimed := strings.NewReplacer("PORT", other.URL).Replace
	active, tab := aimed(activeHTML), browser.Open(other.URL+"/login")
	load := func(page []byte) {
		link, err := server.ResultLink(page)
		require.NoError(t, err)
		tab.Load(link)
		tab.WaitText("kept")
	}
	wantInert := func() {
		t.Helper()
		// A refresh or a late request would have come by the time that another tab has loaded.
		browser.Open(other.URL + "/login").Close()
		require.Contains(t, tab.URL(), "/result?key=")
		require.NotEqual(t, "ran", testbed.Eval[string](tab, "document.title"))
		require.Equal(t, "SecurityError", testbed.Eval[string](tab, "(() => { try { return document.cookie } catch (e) { return e.name } })()"))
		require.Equal(t, "TypeError", testbed.Eval[string](tab, aimed("fetch('PORT/fetch', {mode: 'no-cors'}).then(() => 'sent', e => e.name)")))
		require.Empty(t, jupyter.requests())
	}

	s := jobThat(session.WorkFailed)
	s.Profile, s.Status, s.Work.Result = active, active, "/home/ada/<img src=x onerror=alert()>.ipynb"
	attached := `{"cell_type": "markdown", "source": "![](attachment:a)", "attachments": {"a": {"image/svg+xml": "` +
		base64.StdEncoding.EncodeToString([]byte(aimed(activeSVG))) + `"}}}`
	page, err := Notebook(notebookOf(
		markdownCell(active+aimed("\n\n![a](PORT/markdown) [b](PORT/link) [c](javascript:alert()) $</code><script>alert()</script>$")), attached,
		`{"cell_type": "raw", "source": `+quoted(active)+`}`,
		codeCell("1", active, stream("stdout", active), stream("stderr", active), display("text/html", active), display("text/markdown", active),
			display("text/plain", active), display("text/latex", active), display(svgType, aimed(activeSVG)), display("image/png", `"`+active),
			display("image/png", onePixel, "text/plain", `">`+active), display("application/javascript", aimed(activeScript)), raised(active, active)),
	), s)
	require.NoError(t, err)
	load(page)
	wantInert()
	require.Empty(t, testbed.Eval[[]string](tab, `[...document.body.querySelectorAll("*")].filter(node =>
		node.matches("script, style, link, meta, iframe, object, video, form, button, svg, a[href]:not([href^='#']), img:not([src^='data:'])") ||
		node.getAttributeNames().some(name => name.startsWith("on"))).map(node => node.outerHTML)`))
	require.True(t, testbed.Eval[bool](tab, "document.images.length > 3 && [...document.images].every(img => img.naturalWidth > 0)"))
	tab.Load(tab.URL())
	tab.WaitText("Error in cell 1 of 1")

	// The headers alone must hold, for whatever a sanitiser might let through.
	load([]byte("<!doctype html>" + active))
	tab.Click("button", 1)
	tab.Click("a", 1)
	wantInert()

	// With neither, the same text does all that.
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(active)) }))
	defer bare.Close()
	tab.Load(bare.URL)
	tab.Wait("the refresh", "location.pathname == '/refresh'")
	require.Subset(t, jupyter.requests(), []string{"/script", "/picture", "/frame", "/refresh"})
}

func TestTheGuideShowsItsPicturesInABrowser(t *testing.T) {
	browser := testbed.Browser(t)
	link, err := newServer(t).GuideLink("problems.md#asking-for-help")
	require.NoError(t, err)
	tab := browser.Open(link)
	require.Equal(t, "Asking for help", testbed.Eval[string](tab, "document.querySelector(':target').innerText"))
	tab.Click("nav a[href$='first-notebook.md']", 1)
	tab.Wait("the pictures", "location.pathname.endsWith('first-notebook.md') && document.images.length && [...document.images].every(img => img.naturalWidth)")
	tab.Shoot("guide")
}
