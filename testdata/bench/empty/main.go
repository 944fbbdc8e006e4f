// Command empty is the least that a Fyne app can be: a window that hides when it is closed.
package main

import (
	"fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/widget"
)

func main() {
	window := app.NewWithID("io.nbferry.empty").NewWindow("empty")
	window.SetContent(widget.NewLabel("empty"))
	window.SetCloseIntercept(window.Hide)
	window.ShowAndRun()
}
