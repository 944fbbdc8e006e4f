package class

import (
	"os"
	"regexp"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
)

// ShowExport shows the class profile that a profile makes, to be saved or copied.
func ShowExport(fr frame.Frame, profile settings.Profile) {
	cluster, _ := fr.State.ClusterOf(profile)
	frame.Call(fr.Win, func() (profileio.Export, error) {
		request, err := forms.WithLocalFiles(cluster, profile)
		if err != nil {
			return profileio.Export{}, err
		}
		return fr.Broker.Export(fr.Win.Ctx, fr.Broker.Caller(), request)
	}, func(export profileio.Export, err error) {
		if fr.Win.Report(msg.Text("export.label"), err); err == nil {
			showExport(fr.Win, profile.Name, export)
		}
	})
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

func showExport(win *frame.Window, name string, export profileio.Export) {
	outcome := frame.NewSlot()
	copyText := win.CopyButton(msg.Text("export.copy"), theme.ContentCopyIcon(), func() string { return export.Text })
	save := ui.NewButton(msg.Text("export.save"), theme.DocumentSaveIcon(), func() {
		forms.ChooseFileToSave(win, unsafeInFileName.ReplaceAllString(name, "-")+".nbferry", func(path string) {
			win.Background(func() error { return os.WriteFile(path, []byte(export.Text), 0o644) }, func(err error) { //nolint:gosec // It is made to be handed out.
				if outcome.Fail(msg.FileProblem("files.unwritable", path, err)); err == nil {
					outcome.Note(msg.WithValue("files.saved", path))
				}
			})
		})
	}).Primary()
	body := ui.Card(ui.Column(12, ui.Body(msg.Text("export.explain")), remarkList(msg.Text("export.remarks"), export.Remarks),
		ui.Strong(msg.Text("export.holds")), ui.Panel(ui.Inset, ui.Code(export.Text))))
	win.NewPage(msg.WithValue("export.title", name)).Open(save, ui.Scrolled(body), outcome.Container, ui.Row(8, ui.Grow(), copyText, save))
}
