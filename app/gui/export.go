package gui

import (
	"errors"
	"os"
	"regexp"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/profileio"
)

// export shows the class profile that the fields would make, to be saved or copied.
func (e *editor) export() {
	profile, valid := e.read()
	cluster, found := e.u.config.Cluster(profile.Cluster)
	if valid && !found {
		e.failure.fail(errors.New(say("launcher.no-cluster")))
	}
	if !valid || !found {
		return
	}
	u := e.u
	var export profileio.Export
	e.failure.note(say("export.making"))
	u.background(func() error {
		request, err := withLocalFiles(cluster, profile)
		if err == nil {
			export, err = u.service.Export(e.ctx, u.caller(), request)
		}
		return err
	}, func(err error) {
		if e.failure.fail(err); err == nil && u.window.top() == e.page {
			u.window.push(exportPage(u, profile.Name, export))
		}
	})
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

func exportPage(u *ui, name string, export profileio.Export) *page {
	outcome := newSlot()
	copyText := u.copyButton(say("export.copy"), theme.ContentCopyIcon(), func() string { return export.Text })
	save := look.NewButton(say("export.save"), theme.DocumentSaveIcon(), func() {
		u.chooseFileToSave(unsafeInFileName.ReplaceAllString(name, "-")+".nbferry", func(path string) {
			u.background(func() error { return os.WriteFile(path, []byte(export.Text), 0o644) }, func(err error) { //nolint:gosec // It is made to be handed out.
				if outcome.fail(fileProblem("files.unwritable", path, err)); err == nil {
					outcome.note(sayOf("files.saved", path))
				}
			})
		})
	}).Primary()
	body := look.Card(look.Column(12, look.Body(say("export.explain")), remarkList(say("export.remarks"), export.Remarks),
		look.Panel(look.Well, look.Code(export.Text))))
	return u.window.frame(&page{focus: save}, sayOf("export.title", name), scrolled(body), outcome.Container, look.Row(8, look.Grow(), copyText, save))
}
