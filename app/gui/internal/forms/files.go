package forms

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
)

// fileChooser is a page that chooses a file on this computer, to open or to save. Fyne's own
// dialog is in part English in any language, and Escape does not leave it.
type fileChooser struct {
	win    *frame.Window
	page   *frame.Page
	saving bool
	chosen func(path string)

	folder  string
	entries []Choice
	where   *ui.Text
	up      *ui.Button
	name    *Input
	list    *choiceList
	failure frame.Slot
}

// ChooseFile asks for a file that is there.
func ChooseFile(win *frame.Window, chosen func(path string)) {
	f := &fileChooser{win: win, chosen: chosen}
	f.name = NewInput("files.search", "", f.send)
	f.name.OnChanged = func(string) { f.draw() }
	f.open("files.open-title", "files.open")
}

// ChooseFileToSave asks where to save, and before a file is replaced.
func ChooseFileToSave(win *frame.Window, name string, chosen func(path string)) {
	f := &fileChooser{win: win, chosen: chosen, saving: true}
	f.name = NewInput("files.name", name, f.send)
	f.open("files.save-title", "save")
}

func (f *fileChooser) open(title, action i18n.ID) {
	f.where, f.failure = ui.Body(""), frame.NewSlot()
	f.list = &choiceList{Slot: frame.NewSlot(), beforeTake: func() { f.win.Focus(f.name.Entry) }}
	f.up = ui.NewButton(msg.Text("files.up"), theme.MoveUpIcon(), func() { f.enter(filepath.Dir(f.folder)) })
	head := ui.Pad(4, ui.PageMargin, ui.Column(10, ui.Row(12, f.up, ui.Grow(f.where)), f.name.Field.Container))
	f.page = f.win.NewPage(msg.Text(title))
	f.page.Open(f.name.Entry, ui.Border(head, ui.Scrolled(ui.Card(f.list.Container)), ui.Column(0)),
		f.failure.Container, ui.Row(0, ui.Grow(), ui.NewButton(msg.Text(action), nil, f.send).Primary()))
	f.folder = f.win.Computer.Env().Home
	f.enter(cmp.Or(f.win.LastFolder, f.folder))
}

func (f *fileChooser) enter(folder string) {
	frame.Call(f.win, func() ([]fs.FileInfo, error) { return listFolder(folder) }, func(listed []fs.FileInfo, err error) {
		if f.failure.Fail(msg.FileProblem("files.unreadable", folder, err)); err != nil {
			f.win.LastFolder = ""
			f.draw()
			return
		}
		f.folder, f.win.LastFolder, f.entries = folder, folder, nil
		for _, info := range listed {
			path := filepath.Join(folder, info.Name())
			row := Choice{Label: info.Name(), Icon: theme.FileIcon(), Take: func() { f.take(path) }}
			if info.IsDir() {
				row.Icon = theme.FolderIcon()
			}
			f.entries = append(f.entries, row)
		}
		if !f.saving {
			f.name.SetText("")
		}
		f.draw()
	})
}

// listFolder gives the folders by name and then the files, newest first, since the one that is wanted has often just arrived.
func listFolder(folder string) (listed []fs.FileInfo, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			listed = append(listed, info)
		}
	}
	slices.SortStableFunc(listed, func(a, b fs.FileInfo) int {
		switch {
		case a.IsDir() && b.IsDir():
			return cmp.Compare(strings.ToLower(a.Name()), strings.ToLower(b.Name()))
		case a.IsDir():
			return -1
		case b.IsDir():
			return 1
		}
		return b.ModTime().Compare(a.ModTime())
	})
	return listed, err
}

func (f *fileChooser) draw() {
	f.where.Set(msg.Printable(f.folder))
	f.up.SetEnabled(filepath.Dir(f.folder) != f.folder)
	search := i18n.When(!f.saving, f.name.Value())
	f.list.show(f.entries, search, msg.IfElse(search == "", msg.Text("files.empty"), msg.Text("files.none")))
}

// send takes what was typed as a name or a path. To open, part of a name will do.
func (f *fileChooser) send() {
	// Windows copies a path in quotes.
	typed := strings.Trim(f.name.Value(), `"`)
	switch rest, inHome := strings.CutPrefix(typed, "~/"); {
	case typed == "":
		f.name.Field.Note(msg.Text("files.missing"), ui.Bad)
	case inHome:
		f.take(filepath.Join(f.win.Computer.Env().Home, rest))
	case filepath.IsAbs(typed):
		f.take(filepath.Clean(typed))
	case !f.saving && f.list.first != nil && !slices.ContainsFunc(f.entries, func(c Choice) bool { return c.Label == typed }):
		f.list.takeFirst()
	default:
		f.take(filepath.Join(f.folder, typed))
	}
}

func (f *fileChooser) take(path string) {
	done := func() {
		if f.page.OnTop() {
			f.page.Leave()
			f.chosen(path)
		}
	}
	frame.Call(f.win, func() (fs.FileInfo, error) { return os.Stat(path) }, func(info fs.FileInfo, err error) {
		switch {
		case f.saving && errors.Is(err, fs.ErrNotExist):
			done()
		case err != nil:
			f.failure.Fail(msg.FileProblem("files.unreadable", path, err))
		case info.IsDir():
			f.enter(path)
		case f.saving:
			f.win.Confirm(msg.Text("files.replace-title"), ui.Body(msg.WithValue("files.replace-explain", path)), "files.replace", done)
		default:
			done()
		}
	})
}
