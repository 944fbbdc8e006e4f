package gui

import (
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
)

// flashTime is how long a button shows that it has done its work.
const flashTime = 2 * time.Second

// copyButton copies what text gives when it is pressed. The icon may be nil.
func (u *ui) copyButton(label string, icon fyne.Resource, text func() string) *look.Button {
	button := look.NewButton(label, icon, nil)
	button.OnTapped = func() { u.copyText(text(), button) }
	return button
}

// copyText fills the clipboard, and has the button that was pressed say so for a moment.
func (u *ui) copyText(text string, button *look.Button) {
	u.app.Clipboard().SetContent(text)
	label, icon := button.Text, button.Icon
	if label == say("copied") {
		return
	}
	button.Text = say("copied")
	button.SetIcon(theme.ConfirmIcon())
	u.after(flashTime, func() {
		button.Text = label
		button.SetIcon(icon)
	})
}
