package testbed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Click waits for an element that nothing covers, and clicks it with the mouse, twice for a double click.
func (tab *Tab) Click(selector string, times int) {
	tab.t.Helper()
	tab.do(send(page.BringToFront, cdp.Empty{}))
	find := fmt.Sprintf(`[...document.querySelectorAll(%q)].map(node => {
		const box = node.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
		return !node.disabled && node.contains(document.elementFromPoint(...at)) && at;
	}).find(Boolean)`, selector)
	tab.Wait(selector+" to click on", "window.clickAt = "+find)
	at := Eval[[2]float64](tab, "clickAt")
	for count := range times {
		tab.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count+1)))
	}
}

// Type presses a key for each letter. "\r" is Enter.
func (tab *Tab) Type(text string) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(text))
}

// Insert enters text with no key, as an input method does. A terminal takes each key of Type twice.
func (tab *Tab) Insert(text string) {
	tab.t.Helper()
	tab.do(send(input.InsertText, input.InsertTextParams{Text: text}))
}

// TypeWithControl presses a key with Ctrl held.
func (tab *Tab) TypeWithControl(key string) {
	tab.t.Helper()
	tab.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(kb.ModifierCtrl)))
}

// Resize gives the page the size of a small laptop's window.
func (tab *Tab) Resize() {
	tab.t.Helper()
	tab.do(chromedp.EmulateViewport(1280, 680))
}

func shotsFolder() string { return os.Getenv("NBFERRY_TEST_SHOTS") }

// Shoot saves a picture of the page as NAME.png, if NBFERRY_TEST_SHOTS names a folder.
func (tab *Tab) Shoot(name string) {
	tab.t.Helper()
	if folder := shotsFolder(); folder != "" {
		tab.do(send(page.BringToFront, cdp.Empty{}))
		picture, err := attempt(tab, chromedp.CaptureScreenshot())
		must(tab.t, err)
		must(tab.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}

// Print returns the page as a PDF, on paper of that many inches.
func (tab *Tab) Print(width, height float64) []byte {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.Context, Patience)
	defer cancel()
	printed, err := chromedp.Call(ctx, page.PrintToPDF, page.PrintToPDFParams{PaperWidth: width, PaperHeight: height})
	must(tab.t, err)
	return printed.Data
}
