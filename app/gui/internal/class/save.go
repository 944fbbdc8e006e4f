package class

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/instructions"
	"nbferry/app/internal/profileio"
	"nbferry/notebook/disk"
)

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

func (e *exportPage) askWhereToSave() {
	export := e.export
	forms.ChooseFileToSave(e.Win, unsafeInFileName.ReplaceAllString(e.profile.Name, "-")+profileio.Extension, func(file string) {
		e.write(file, []byte(export.Text), func() {
			e.sayWhatIsSaved(export, file, "")
			e.saveInstructions(export, file)
		})
	})
}

func (e *exportPage) write(file string, data []byte, done func()) {
	e.Win.Background(func() error { return disk.WriteFile(file, data, 0o644) }, func(err error) {
		if e.outcome.Fail(msg.FileProblem("files.unwritable", file, err)); err == nil {
			done()
		}
	})
}

// saveInstructions puts it beside the class's file. It asks before it replaces another, which the teacher may have added to.
func (e *exportPage) saveInstructions(export profileio.Export, classFile string) {
	file := msg.WithValue("export.instructions-file", strings.TrimSuffix(classFile, profileio.Extension))
	page, err := instructions.Page(export)
	if err != nil {
		e.outcome.Fail(msg.FileProblem("files.unwritable", file, err))
		return
	}
	save := func() { e.write(file, page, func() { e.sayWhatIsSaved(export, classFile, file) }) }
	frame.Call(e.Win, func() ([]byte, error) { return disk.ReadFile(file) }, func(old []byte, err error) {
		if errors.Is(err, fs.ErrNotExist) || bytes.Equal(old, page) {
			save()
			return
		}
		e.Win.Confirm(msg.Text("export.replace-instructions"), ui.Body(msg.WithValue("files.replace-explain", file)), "files.replace", save)
	})
}

func (e *exportPage) sayWhatIsSaved(export profileio.Export, classFile, instructionsFile string) {
	open := ui.NewButton(msg.Text("export.show-instructions"), nil, func() { e.Win.Browse(frame.FileLink(instructionsFile), "failed.link", nil) })
	open.Hidden = instructionsFile == ""
	text := ui.Column(4, ui.Body(msg.WithValue("files.saved", classFile)))
	if instructionsFile != "" {
		text.Add(ui.Body(msg.WithValue("export.instructions-saved", filepath.Base(instructionsFile))))
	}
	if slices.ContainsFunc(export.Paths, func(p profileio.Path) bool { return p.Access.Blocks() }) {
		text.Add(ui.Strong(msg.Text("export.blocked")))
		e.outcome.Set(ui.WarningPanel(text, open))
		return
	}
	e.outcome.Set(ui.NotePanel(text, open))
}
