package testbed

import (
	"context"
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// jupyterApp holds the CSS selectors of one generation of Jupyter's pages.
type jupyterApp struct{ kernelIdle, cell, editor, prompt, output, dialog string }

var (
	// Notebook 7 is built from JupyterLab's parts.
	labApp = jupyterApp{
		kernelIdle: ".jp-Notebook-ExecutionIndicator[data-status=idle]",
		cell:       ".jp-NotebookPanel:not(.lm-mod-hidden) .jp-CodeCell", editor: ".cm-content",
		prompt: ".jp-InputPrompt", output: ".jp-OutputArea-output", dialog: ".jp-Dialog",
	}
	classicApp = jupyterApp{
		kernelIdle: "#kernel_indicator_icon.kernel_idle_icon",
		cell:       ".code_cell", editor: ".CodeMirror textarea",
		prompt: ".input_prompt", output: ".output_subarea", dialog: ".modal.in",
	}
)

// asThePage holds the options of a fetch that is signed in by the page's cookies.
const asThePage = `{cache: "no-store", headers: {"X-XSRFToken": document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? ""}}`

// OpenNotebook goes from any signed-in page of JupyterLab 4, Notebook 7 or Notebook 6 to a notebook
// in the same interface, and waits for its kernel. It makes the file if there is none.
func (tab *Tab) OpenNotebook(name string) {
	tab.t.Helper()
	tab.Wait("a signed-in Jupyter page", `document.readyState == "complete" && !location.pathname.endsWith("/login") &&
		(document.getElementById("jupyter-config-data") || document.body.dataset.baseUrl)`)
	found := Eval[struct {
		Base    string `json:"base"`
		File    string `json:"file"`
		URL     string `json:"url"`
		Classic bool   `json:"classic"`
		// Restoring is set where Lab may be opening the notebook by itself.
		Restoring bool `json:"restoring"`
		// Exposed is set for a Lab whose application scripts can reach, as in nbferry's pages.
		Exposed bool `json:"exposed"`
	}](tab, fmt.Sprintf(`(async name => {
		const config = JSON.parse(document.getElementById("jupyter-config-data")?.textContent ?? "{}");
		const base = location.origin + (config.baseUrl ?? decodeURIComponent(document.body.dataset.baseUrl));
		const file = base + "api/contents/" + name;
		const {headers} = %s;
		let reply = await fetch(file, {headers});
		const existed = reply.status != 404;
		if (!existed) {
			const kernelspec = {name: "python3", display_name: "Python 3"};
			const content = {nbformat: 4, nbformat_minor: 4, cells: [], metadata: {kernelspec}};
			reply = await fetch(file, {method: "PUT", headers, body: JSON.stringify({type: "notebook", content})});
		}
		if (!reply.ok) throw new Error(reply.status + " " + await reply.text());
		const lab = location.href.startsWith(base + "lab");
		return {base, file, url: base + (lab ? "lab/tree/" : "notebooks/") + name, classic: !config.baseUrl, restoring: lab && existed,
			exposed: lab && Boolean(window.nbferry) && config.appVersion.startsWith("4.")};
	})(encodeURI(%q))`, asThePage, name))

	tab.app, tab.file = &labApp, found.File
	if found.Classic {
		tab.app = &classicApp
	}
	// A page that is left halfway through opening a notebook may start a second kernel for it.
	if found.Restoring {
		tab.Wait("Lab to restore its tabs", `document.querySelector(".jp-Launcher, .jp-NotebookPanel") && !document.getElementById("jupyterlab-splash")`)
	}
	switch {
	case found.Restoring && Eval[bool](tab, `Boolean(document.querySelector(".jp-NotebookPanel"))`):
	case found.Exposed:
		// This spares a second load of Lab.
		tab.Wait("Lab's launcher", `document.querySelector(".jp-Launcher") && !document.getElementById("jupyterlab-splash")`)
		Eval[bool](tab, fmt.Sprintf(`jupyterapp.commands.execute("filebrowser:open-path", {path: %q}).then(() => true)`, name))
	default:
		tab.Load(found.URL)
	}
	// Lab shows an idle kernel before it has one, and drops a cell that is run then.
	tab.Wait("the page to connect to a kernel", fmt.Sprintf(`(await (await fetch(%q, %s)).json())
		.some(session => session.path == %q && session.kernel.connections > 0)`, found.Base+"api/sessions", asThePage, name))
	tab.Wait("the notebook and an idle kernel", fmt.Sprintf("document.querySelector(%q) && document.querySelector(%q)",
		tab.app.kernelIdle, tab.app.cell+" "+tab.app.editor))
}

func (tab *Tab) cells() string {
	tab.t.Helper()
	if tab.app == nil {
		tab.t.Fatal("this tab has no notebook: call OpenNotebook first")
	}
	return fmt.Sprintf("[...document.querySelectorAll(%q)]", tab.app.cell)
}

// StartCell types code into the notebook's last cell and presses Shift-Enter. It returns the cell's index.
func (tab *Tab) StartCell(code string) int {
	tab.t.Helper()
	tab.do(send(page.BringToFront, cdp.Empty{}))
	tab.Wait("the last cell to take the keyboard", fmt.Sprintf(
		"(editor => (editor.focus(), document.activeElement == editor))(%s.at(-1).querySelector(%q))", tab.cells(), tab.app.editor))
	index := Eval[int](tab, tab.cells()+".length - 1")
	tab.do(send(input.InsertText, input.InsertTextParams{Text: code}))
	tab.Wait("the code to show", fmt.Sprintf("%s[%d].innerText.includes(%q)", tab.cells(), index, firstWord(code)))
	tab.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierShift)))
	tab.Wait("a new cell", fmt.Sprintf("%s.length > %d", tab.cells(), index+1))
	return index
}

func firstWord(code string) string { return append(strings.Fields(code), "")[0] }

func send[Params, Result any](command cdp.Command[Params, Result], params Params) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, command, params)
		return err
	})
}

// RunCell runs code in a new cell, waits for its end, and returns the output as the page shows it.
func (tab *Tab) RunCell(code string) string {
	tab.t.Helper()
	index := tab.StartCell(code)
	tab.WaitCell(index)
	return tab.Output(index)
}

// WaitCell waits until a cell has its number and the kernel is idle, so that all its output is in.
func (tab *Tab) WaitCell(index int) {
	tab.t.Helper()
	tab.Wait("the cell to finish", fmt.Sprintf(`/\d/.test(%s[%d].querySelector(%q).textContent) && document.querySelector(%q)`,
		tab.cells(), index, tab.app.prompt, tab.app.kernelIdle))
}

// Output returns the trimmed output of a code cell so far.
func (tab *Tab) Output(index int) string {
	tab.t.Helper()
	// The page draws output over the next frames.
	return Eval[string](tab, fmt.Sprintf(`(async () => {
		for (let i = 0; i < 3 && !document.hidden; i++) await new Promise(requestAnimationFrame);
		return [...%s[%d].querySelectorAll(%q)].map(e => e.textContent).join("").trim();
	})()`, tab.cells(), index, tab.app.output))
}

// Save presses Ctrl-S, and waits until the server has written the notebook. A dialog fails the test.
func (tab *Tab) Save() {
	tab.t.Helper()
	// After a change of server, the cookie is no longer good, but the token that the page holds is.
	modified := fmt.Sprintf(`fetch(%q, {cache: "no-store", headers: {Authorization: "token " +
		(document.body.dataset.jupyterApiToken ?? JSON.parse(document.getElementById("jupyter-config-data").textContent).token)}})
		.then(reply => reply.json()).then(file => file.size > 0 ? file.last_modified : "")`, tab.file+"?content=0")
	before := Eval[string](tab, modified)
	tab.do(send(page.BringToFront, cdp.Empty{}), chromedp.KeyEvent("s", chromedp.KeyModifiers(kb.ModifierCtrl)))
	Eventually(tab.t, "the notebook to be saved", func() bool {
		if dialog := tab.Dialog(); dialog != "" {
			tab.t.Fatalf("saving showed a dialog: %s", dialog)
		}
		// The server empties the file before it writes, which already changes its time.
		now := Eval[string](tab, modified)
		return now != "" && now != before
	})
}

// Dialog returns the text of the dialog that Jupyter shows over a notebook, or "" if there is none.
func (tab *Tab) Dialog() string {
	tab.t.Helper()
	return Eval[string](tab, fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", labApp.dialog+", "+classicApp.dialog))
}
