package testbed

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Chromium is a headless browser with a new profile. Its tabs share cookies.
type Chromium struct {
	t    testing.TB
	ctx  context.Context
	stop func()
	// stock is for benchmarks, whose pages are run and drawn as a user's are.
	stock bool
}

// headlessShell is Debian's Chromium without a user interface, which starts in a third of the time.
// Its script in /usr/bin would leave it running when killed.
const headlessShell = "/usr/lib/chromium/chromium-headless-shell"

// shortLived are the options that spare work for pages that last only seconds.
var shortLived = []chromedp.ExecAllocatorOption{
	chromedp.Flag("single-process", true), chromedp.Flag("no-zygote", true), chromedp.Flag("disable-software-rasterizer", true),
	chromedp.Flag("js-flags", "--no-opt --no-maglev --min-semi-space-size=32 --initial-old-space-size=512 --single-threaded-gc --no-memory-reducer"),
}

// undrawn keeps a page from being painted, which is done in software. It is still laid out, and takes clicks and keys.
const undrawn = `{
	const sheet = new CSSStyleSheet();
	sheet.replaceSync("html, dialog, ::backdrop {opacity: 0 !important} *, ::before, ::after {animation: none !important; transition: none !important}");
	document.adoptedStyleSheets.push(sheet);
}`

// Browser starts the headless shell, or else the Chromium on PATH. It skips the test under -short.
func Browser(t testing.TB) *Chromium {
	t.Helper()
	return startBrowser(t)
}

func startBrowser(t testing.TB, more ...chromedp.ExecAllocatorOption) *Chromium {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	dir := shortTempDir(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1280, 2000), chromedp.UserDataDir(dir+"/profile"),
		chromedp.StartTimeout(Patience), chromedp.WSURLReadTimeout(Patience),
		chromedp.Env("HOME="+dir, "TMPDIR="+dir, "XDG_CONFIG_HOME=", "XDG_CACHE_HOME=", "DBUS_SESSION_BUS_ADDRESS=disabled:"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE "+LoginIP))
	if _, err := os.Stat(headlessShell); err == nil {
		// Browsers keep a page for the Back button, which the shell does only if asked.
		options = append(options, chromedp.ExecPath(headlessShell), chromedp.Flag("enable-bfcache", true))
	}
	_, stock := t.(*testing.B)
	if !stock {
		options = append(options, shortLived...)
	}
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stopProcess)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf(`starting Chromium, which "make test" installs: %v`, err)
	}
	return &Chromium{t: t, ctx: ctx, stock: stock, stop: func() { stop(); stopProcess() }}
}

// Close ends the browser before the test does.
func (c *Chromium) Close() { c.stop() }

// Tab is a page in the browser. Its methods fail the test that made the browser.
type Tab struct {
	// Context is for chromedp actions that the methods do not cover.
	Context context.Context

	t     testing.TB
	close context.CancelFunc
	app   *jupyterApp
	file  string // the notebook's address in the contents API
}

// Open loads a URL in a new tab, following redirects.
func (c *Chromium) Open(url string) *Tab {
	c.t.Helper()
	ctx, cancel := chromedp.NewContext(c.ctx)
	must(c.t, chromedp.Do(ctx))
	tab := &Tab{Context: ctx, t: c.t, close: cancel}
	// chromedp asks for an event for each request, websocket frame, node and style sheet, and no test reads them.
	var none cdp.Empty
	tab.do(send(network.Disable, none), send(css.Disable, none), send(dom.Disable, none), send(log.Disable, none), send(runtime.Disable, none))
	if !c.stock && shotsFolder() == "" {
		tab.do(send(page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: undrawn}))
	}
	tab.Load(url)
	return tab
}

// Load loads a URL in this tab.
func (tab *Tab) Load(url string) {
	tab.t.Helper()
	tab.do(chromedp.Navigate(url))
}

// Close closes the tab.
func (tab *Tab) Close() { tab.close() }

func attempt[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.Context, Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (tab *Tab) do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	_, err := attempt(tab, chromedp.Steps(steps...))
	must(tab.t, err)
}

// Eval returns the value of a JavaScript expression, awaited if it is a promise.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := attempt(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(tab.t, err)
	return value
}

// Wait waits until a JavaScript expression, which may use await, is true. The page may reload meanwhile.
func (tab *Tab) Wait(what, expression string) {
	tab.t.Helper()
	var err error
	if !poll(func() (done bool) {
		done, err = attempt(tab, chromedp.Evaluate[bool]("(async () => Boolean(await ("+expression+")))()", chromedp.EvalAwaitPromise))
		return done
	}) {
		tab.t.Fatalf("gave up waiting for %s (last error: %v); the page shows:\n%s", what, err, tab.Text())
	}
}

// WaitText waits until the page shows the text.
func (tab *Tab) WaitText(text string) {
	tab.t.Helper()
	tab.Wait(fmt.Sprintf("the text %q", text), fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// Text returns all the text that the page shows.
func (tab *Tab) Text() string {
	tab.t.Helper()
	return Eval[string](tab, "document.body?.innerText ?? ''")
}

// URL returns the page's address.
func (tab *Tab) URL() string {
	tab.t.Helper()
	return Eval[string](tab, "location.href")
}
