package preferences

import (
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
)

// includeCard adds the line that editors need to the user's ssh config, and takes it out.
func includeCard(fr frame.Frame) fyne.CanvasObject {
	computer, explain := fr.Win.Computer.Editors(), ui.Body("")
	button := ui.NewButton("", nil, nil)
	button.Hide()
	card := ui.Card(ui.Column(8, ui.Strong(msg.Text("include.title")), explain, frame.OutputPanel(editors.Line, 1), ui.Row(0, button)))

	var after func(change func() error)
	after = func(change func() error) {
		var files []string
		var usual string
		button.OnTapped = func() {}
		fr.Win.Background(func() error {
			err := change()
			files, usual = computer.WithLine(), computer.ConfigFor("")
			return err
		}, func(err error) {
			text, label, next := "include.present", "include.remove", func() error { return frame.ErrorOf(computer.RemoveLine()) }
			if len(files) == 0 {
				target := editors.TargetOf("", &fr.State.Settings, fr.State.Snapshot)
				files, text, label = []string{usual}, "include.absent", "include.add"
				next = func() error { return frame.ErrorOf(computer.AddLineFor(fr.Win.Ctx, "", target)) }
			}
			explain.Set(msg.WithValue(i18n.ID(text), msg.Printable(strings.Join(files, ", "))))
			button.OnTapped = func() { after(next) }
			button.Offer(msg.Text(i18n.ID(label)))
			card.Refresh()
			fr.Win.Report(msg.Text("include.failed"), err)
		})
	}
	after(func() error { return nil })
	return card
}
