// Command empty is a Fyne app with nothing in it: a window of nbferry's size, which hides in the tray when it is closed.
package main

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"
)

func main() {
	empty := app.NewWithID("io.nbferry.empty")
	window := empty.NewWindow("empty")
	window.SetContent(widget.NewLabel("empty"))
	window.Resize(fyne.NewSize(820, 650))
	window.SetCloseIntercept(window.Hide)
	empty.(desktop.App).SetSystemTrayMenu(fyne.NewMenu("empty", fyne.NewMenuItem("Show window", window.Show)))
	window.ShowAndRun()
}
