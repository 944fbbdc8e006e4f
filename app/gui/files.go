package gui

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// files is a page that chooses a file on this computer, to open or to save. Fyne's own
// dialog is in part English in any language, and Escape does not leave it.
type files struct {
	u      *ui
	page   *page
	saving bool
	chosen func(path string)

	folder  string
	entries []choice
	where   *look.Text
	up      *look.Button
	name    *input
	list    *choiceList
	failure slot
}

// chooseFile asks for a file that is there.
func (u *ui) chooseFile(chosen func(path string)) {
	f := &files{u: u, chosen: chosen, name: newInput("files.search", "")}
	f.name.OnChanged = func(string) { f.draw() }
	f.open("files.open-title", "files.open")
}

// chooseFileToSave asks where to save, and before a file is replaced.
func (u *ui) chooseFileToSave(name string, chosen func(path string)) {
	f := &files{u: u, chosen: chosen, saving: true, name: newInput("files.name", name)}
	f.open("files.save-title", "save")
}

func (f *files) open(title, action i18n.ID) {
	f.where, f.failure = look.Body(""), newSlot()
	f.list = &choiceList{slot: newSlot(), taken: func() { f.u.window.focus(f.name.Entry) }}
	f.up = look.NewButton(say("files.up"), theme.MoveUpIcon(), func() { f.enter(filepath.Dir(f.folder)) })
	f.name.OnSubmitted = func(string) { f.send() }
	head := look.Pad(4, pageMargin, look.Column(10, look.Row(12, f.up, look.Grow(f.where)), f.name.field.Container))
	f.page = f.u.window.frame(&page{focus: f.name.Entry}, say(title), edges(head, scrolled(look.Card(f.list.Container)), look.Column(0)),
		f.failure.Container, look.Row(0, look.Grow(), look.NewButton(say(action), nil, f.send).Primary()))
	f.u.window.push(f.page)
	f.folder = f.u.local.Env().Home
	f.enter(cmp.Or(f.u.lastFolder, f.folder))
}

func (f *files) enter(folder string) {
	var listed []fs.FileInfo
	f.u.background(func() (err error) {
		listed, err = listFolder(folder)
		return err
	}, func(err error) {
		if f.failure.fail(fileProblem("files.unreadable", folder, err)); err != nil {
			f.u.lastFolder = ""
			f.draw()
			return
		}
		f.folder, f.u.lastFolder, f.entries = folder, folder, nil
		for _, info := range listed {
			path := filepath.Join(folder, info.Name())
			row := choice{label: info.Name(), icon: theme.FileIcon(), take: func() { f.take(path) }}
			if info.IsDir() {
				row.icon = theme.FolderIcon()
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

func (f *files) draw() {
	f.where.Set(printable(f.folder))
	f.up.Allow(filepath.Dir(f.folder) != f.folder)
	search := when(!f.saving, f.name.value())
	f.list.show(f.entries, search, either(search == "", say("files.empty"), say("files.none")))
}

// send takes what was typed as a name or a path. To open, part of a name will do.
func (f *files) send() {
	// Windows copies a path in quotes.
	typed := strings.Trim(f.name.value(), `"`)
	switch rest, inHome := strings.CutPrefix(typed, "~/"); {
	case typed == "":
		f.name.field.Note(say("files.missing"), look.Bad)
	case inHome:
		f.take(filepath.Join(f.u.local.Env().Home, rest))
	case filepath.IsAbs(typed):
		f.take(filepath.Clean(typed))
	case !f.saving && f.list.first != nil && !slices.ContainsFunc(f.entries, func(c choice) bool { return c.label == typed }):
		f.list.takeFirst()
	default:
		f.take(filepath.Join(f.folder, typed))
	}
}

func (f *files) take(path string) {
	done := func() {
		if f.u.window.top() == f.page {
			f.u.window.leave(f.page)
			f.chosen(path)
		}
	}
	var info fs.FileInfo
	f.u.background(func() (err error) {
		info, err = os.Stat(path)
		return err
	}, func(err error) {
		switch {
		case f.saving && errors.Is(err, fs.ErrNotExist):
			done()
		case err != nil:
			f.failure.fail(fileProblem("files.unreadable", path, err))
		case info.IsDir():
			f.enter(path)
		case f.saving:
			f.u.ask(say("files.replace-title"), look.Body(sayOf("files.replace-explain", path)), say("cancel"),
				look.NewButton(say("files.replace"), nil, done).Danger())
		default:
			done()
		}
	})
}

// fileProblem keeps the system's own words, which are English, under a sentence in the user's language.
func fileProblem(message i18n.ID, path string, err error) error {
	if err == nil {
		return nil
	}
	return &session.Problem{Message: sayOf(message, printable(path)), Hint: say("files.hint"), Detail: err.Error()}
}
