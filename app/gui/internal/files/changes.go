package files

import (
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

func (v *screen) askForFolder() {
	v.askForName(msg.Text("folder.new"), "folder.create", "", session.FileChange{Kind: session.MakeFolder, Path: v.browser.folder.Path})
}

func (v *screen) askToRename() {
	name := v.browser.selection()[0].Name
	v.askForName(msg.WithValue("folder.rename-title", forms.ShortName(string(name), 30)), "folder.rename", name,
		session.FileChange{Kind: session.RenameFile, Path: notebook.Path(v.browser.inFolder(name))})
}

// askForName makes a change once it has its Name. The question stays until that has worked, so that nothing typed is lost.
func (v *screen) askForName(title string, label i18n.ID, old notebook.Path, change session.FileChange) {
	dialog, failure := &ui.Dialog{Title: title}, frame.NewSlot()
	var name *forms.Input
	var confirm *ui.Button
	send := func() {
		switch change.Name = name.Value(); {
		case confirm.Disabled():
			return
		case change.Name == "":
			name.Field.Note(msg.Text("folder.name.missing"), ui.Bad)
			return
		case change.Name == string(old):
			v.Win.Dialogs.Close(dialog)
			return
		}
		confirm.Disable()
		cluster, asked := v.saved(), change
		v.Win.Background(func() error { return v.Broker.ChangeFiles(v.Win.Ctx, v.Broker.Caller(), cluster, asked) }, func(err error) {
			confirm.Enable()
			if failure.Fail(err); err == nil {
				v.Win.Dialogs.Close(dialog)
				delete(v.browser.ticked, old)
				v.browser.reread(v.node(true))
			} else if !v.Win.Dialogs.AnyOpen() {
				v.Win.Report(title, err)
			}
		})
	}
	name = forms.NewInput("folder.name", forms.ShownName(string(old)), send)
	confirm = ui.NewButton(msg.Text(label), nil, send).Primary()
	dialog.Body, dialog.Focus = ui.Column(10, name.Field.Container, failure.Container), name.Entry
	dialog.Buttons = []fyne.CanvasObject{ui.NewButton(msg.Text("cancel"), nil, func() { v.Win.Dialogs.Close(dialog) }), confirm}
	v.Win.Dialogs.Show(dialog)
}

func (v *screen) askToDelete() {
	entries, paths := v.browser.selection(), v.browser.selectedPaths()
	var lines []string
	for _, e := range entries[:min(len(entries), session.MostListed)] {
		name := forms.ShownName(string(e.Name))
		if e.IsLink {
			name = msg.WithValue("folder.delete-link", name)
		} else if e.IsFolder {
			name = msg.WithValue("folder.delete-folder", name)
		}
		lines = append(lines, name)
	}
	body := ui.Column(10, ui.Body(msg.WithValue("folder.delete-explain", v.shownFolder())), forms.NameList(lines, len(entries)))
	v.Win.Confirm(msg.Count("folder.delete-title", len(entries)), body, "folder.delete-confirm", func() { v.delete(paths) })
}

// delete stops at the first that cannot be deleted, and leaves that and the rest ticked.
func (v *screen) delete(paths []notebook.Path) {
	cluster := v.saved()
	var gone []notebook.Path
	v.browser.notice.Note(msg.Count("folder.deleting", len(paths)))
	v.Win.Background(func() error {
		for _, at := range paths {
			if err := v.Broker.ChangeFiles(v.Win.Ctx, v.Broker.Caller(), cluster, session.FileChange{Kind: session.DeleteFile, Path: at}); err != nil {
				return err
			}
			gone = append(gone, at[strings.LastIndex(string(at), "/")+1:])
		}
		return nil
	}, func(err error) {
		for _, name := range gone {
			delete(v.browser.ticked, name)
		}
		v.browser.notice.Set()
		v.browser.reread(v.node(true))
		v.Win.Report(msg.Text("folder.delete-failed"), err)
	})
}
