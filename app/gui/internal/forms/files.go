package forms

import (
	"cmp"
	"errors"
	"image/color"
	"io/fs"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Want is what a file chooser is to give.
type Want int

// What can be chosen.
const (
	WantFile Want = iota
	WantFolder
	wantNotebook
	wantFileToSave
)

// entriesShown is how many rows are drawn at a time.
const entriesShown = 60

// fileChooser is a page that chooses a file or a folder, on this computer or on a cluster. Fyne's
// own dialog is in part English in any language, and Escape does not leave it.
type fileChooser struct {
	win    *frame.Window
	page   *frame.Page
	want   Want
	chosen func(path string)

	on     Computer
	folder notebook.Listing
	// visits counts what has been asked for, so that a slow answer to an earlier click is dropped.
	visits int
	// waiting is set while a cluster is asked, which may take a sign-in.
	waiting bool
	// matches are the entries that the search leaves, of which limit are drawn.
	matches []notebook.Entry
	limit   int
	// onListed, if set, runs once a cluster has answered, and so is signed in to.
	onListed func()

	places        *fyne.Container
	where         *ui.Text
	up            *ui.Button
	hidden        *ui.Check
	name          *Input
	scroll        *container.Scroll
	list, failure frame.Slot
}

// ChooseFile asks for a file that is on this computer.
func ChooseFile(win *frame.Window, chosen func(path string)) {
	f := newFileChooser(win, WantFile, msg.Text("files.open-title"), chosen)
	f.open(f.addLaptop(), win.LastFolder)
}

// ChooseFolder asks for one on this computer. It begins at start, or else where a file was last looked for.
func ChooseFolder(win *frame.Window, title, start string, chosen func(path string)) {
	f := newFileChooser(win, WantFolder, title, chosen)
	f.open(f.addLaptop(), cmp.Or(start, win.LastFolder))
}

// ChooseFileToSave asks where to save, and before a file is replaced.
func ChooseFileToSave(win *frame.Window, name string, chosen func(path string)) {
	f := newFileChooser(win, wantFileToSave, msg.Text("files.save-title"), chosen)
	f.name = NewInput("files.name", name, f.send)
	f.open(f.addLaptop(), win.LastFolder)
}

// ChooseOnCluster signs in if need be, and begins at start, or at home if nothing is there. A path in home is given with ~.
func ChooseOnCluster(fr frame.Frame, cluster settings.Cluster, want Want, start string, chosen func(path string)) {
	title := msg.IfElse(want == WantFolder, msg.WithValue("browse.folder-title", cluster.Name), msg.WithValue("browse.file-title", cluster.Name))
	f := newFileChooser(fr.Win, want, title, chosen)
	f.open(f.addCluster(loginNode{fr.Broker, AsSaved(fr.State, cluster), ""}), strings.TrimPrefix(start, notebook.OnCluster))
}

// ChooseOnEither asks for a file on this computer or on the cluster, and gives the latter as cluster:PATH.
func ChooseOnEither(fr frame.Frame, cluster settings.Cluster, chosen func(path string)) {
	f := newFileChooser(fr.Win, WantFile, msg.Text("browse.either-title"), chosen)
	here := f.addLaptop()
	f.addCluster(loginNode{fr.Broker, AsSaved(fr.State, cluster), notebook.OnCluster})
	f.open(here, fr.Win.LastFolder)
}

// ChooseNotebook is ChooseOnEither for a notebook. It begins in a folder on the cluster, unless onCluster is false.
func ChooseNotebook(fr frame.Frame, cluster settings.Cluster, folder string, onCluster bool, chosen func(path string)) {
	f := newFileChooser(fr.Win, wantNotebook, msg.Text("browse.notebook-title"), chosen)
	here := f.addLaptop()
	if there := f.addCluster(loginNode{fr.Broker, AsSaved(fr.State, cluster), notebook.OnCluster}); onCluster {
		f.open(there, folder)
	} else {
		f.open(here, fr.Win.LastFolder)
	}
}

func newFileChooser(win *frame.Window, want Want, title string, chosen func(string)) *fileChooser {
	f := &fileChooser{
		win: win, page: win.NewPage(title), want: want, chosen: chosen, limit: entriesShown,
		places: ui.Column(2), where: ui.Body(""), hidden: ui.NewCheck(msg.Text("browse.hidden")), list: frame.Slot{Container: ui.Column(2)}, failure: frame.NewSlot(),
	}
	f.name = NewInput("files.search", "", f.send)
	f.name.OnChanged = func(string) {
		f.name.Field.Note("", ui.Quiet)
		f.draw()
	}
	f.hidden.OnChanged = func(bool) { f.draw() }
	f.up = ui.NewButton(msg.Text("files.up"), theme.MoveUpIcon(), func() { f.visit(f.on, f.inFolder("..")) })
	f.up.Disable()
	return f
}

func (f *fileChooser) addLaptop() Computer {
	here := laptop{f.win.Computer.Env().Home}
	f.addComputer(here)
	f.addPlaces(here, append(UsualFolders(here.home), OtherDrives(here.home)...))
	f.page.OnDrop = func(paths []string) bool {
		f.visit(here, paths[0])
		return true
	}
	return here
}

// addCluster comes last, so that the places which a survey finds move no other.
func (f *fileChooser) addCluster(node loginNode) Computer {
	f.addComputer(node)
	var known []string
	survey := func(effort session.Effort) {
		frame.Call(f.win, func() (session.Offerings, error) {
			return node.broker.Survey(f.page.Ctx, node.broker.Caller(), node.cluster, effort)
		}, func(found session.Offerings, _ error) {
			added := slices.DeleteFunc(slices.Clone(found.Folders), func(folder string) bool { return slices.Contains(known, folder) })
			known = append(known, added...)
			f.addPlaces(node, ClusterPlaces(node.cluster, added))
		})
	}
	survey(session.Remembered)
	f.onListed = func() { survey(session.Quiet) }
	return node
}

func (f *fileChooser) addComputer(on Computer) {
	f.places.Add(ui.Pad(5, 8, ui.Small(i18n.Clip(on.Title(), 22))))
	f.places.Add(f.row(msg.Text("browse.home"), theme.HomeIcon(), func() { f.visit(on, Home(on)) }))
}

func (f *fileChooser) addPlaces(on Computer, places []Place) {
	for _, place := range places {
		f.places.Add(f.row(i18n.Clip(ShownName(place.Label), 15), theme.FolderIcon(), func() { f.visit(on, place.Path) }))
	}
}

// row moves the keyboard to the field first, as the button itself may be gone in a moment.
func (f *fileChooser) row(label string, icon fyne.Resource, tapped func()) *ui.Button {
	button := ui.NewButton(label, icon, func() {
		f.win.Focus(f.name.Entry)
		tapped()
	}).Flat()
	button.Alignment = widget.ButtonAlignLeading
	return button
}

func (f *fileChooser) open(on Computer, start string) {
	const placesWidth = 180
	strut := canvas.NewRectangle(color.Transparent)
	strut.SetMinSize(fyne.NewSize(placesWidth, 0))
	side := container.NewStack(strut, container.NewVScroll(ui.Pad(2, 8, f.places)))
	f.scroll = ui.Scrolled(ui.Card(f.list.Container))
	head := ui.Pad(4, ui.PageMargin, ui.Column(8, ui.Row(12, f.up, ui.Grow(f.where), f.hidden), f.name.Field.Container))
	entries := ui.Border(head, f.scroll, ui.Column(0))
	body := container.NewBorder(nil, nil, side, nil, entries)
	body.Objects = []fyne.CanvasObject{side, entries}
	action := cmp.Or(map[Want]i18n.ID{WantFolder: "browse.choose-folder", wantFileToSave: "save"}[f.want], "files.open")
	f.page.Open(f.name.Entry, body, f.failure.Container, ui.Row(0, ui.Grow(), ui.NewButton(msg.Text(action), nil, f.send).Primary()))

	f.on = on
	f.look(on, func() (notebook.Listing, error) {
		found, err := on.Browse(f.page.Ctx, cmp.Or(start, Home(on)))
		switch {
		case start != "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
			return on.Browse(f.page.Ctx, Home(on))
		case err == nil && found.Kind == notebook.PathFile:
			return on.Browse(f.page.Ctx, on.Join(string(found.Path), ".."))
		}
		return found, err
	})
}

func (f *fileChooser) inFolder(name string) string { return f.on.Join(string(f.folder.Path), name) }

func (f *fileChooser) visit(on Computer, at string) {
	f.look(on, func() (notebook.Listing, error) { return on.Browse(f.page.Ctx, at) })
}

// look enters the folder that browse finds, or takes the file.
func (f *fileChooser) look(on Computer, browse func() (notebook.Listing, error)) {
	f.visits++
	visit := f.visits
	_, remote := on.(loginNode)
	if f.waiting = remote; remote {
		f.matches = nil
		f.list.Set(ui.Small(msg.WithValue("browse.reading", on.Title())))
	}
	frame.Call(f.win, browse, func(found notebook.Listing, err error) {
		if visit != f.visits || f.page.Ctx.Err() != nil {
			return
		}
		f.waiting = false
		switch f.failure.Set(); {
		case f.want == wantFileToSave && errors.Is(err, fs.ErrNotExist):
			f.take(on, found)
		case err != nil:
			f.failure.Fail(err)
		case found.Kind == notebook.PathFolder:
			f.enter(on, found)
		case f.want == WantFolder:
			f.name.Reject(f.win, msg.Text("browse.not-folder"))
		case f.want == wantNotebook && !found.Path.IsNotebook():
			f.name.Reject(f.win, msg.Text("browse.not-notebook"))
		case f.want == wantFileToSave:
			f.win.Confirm(msg.Text("files.replace-title"), ui.Body(msg.WithValue("files.replace-explain", string(found.Path))), "files.replace", func() { f.take(on, found) })
		default:
			f.take(on, found)
		}
		if remote && err == nil && f.onListed != nil {
			f.onListed()
			f.onListed = nil
		}
		f.draw()
	})
}

// enter sorts the folders by name and then the files, newest first, since the one that is wanted has often just arrived.
func (f *fileChooser) enter(on Computer, folder notebook.Listing) {
	slices.SortStableFunc(folder.Entries, func(a, b notebook.Entry) int {
		byName := cmp.Compare(strings.ToLower(string(a.Name)), strings.ToLower(string(b.Name)))
		switch {
		case a.IsFolder && b.IsFolder:
			return byName
		case a.IsFolder:
			return -1
		case b.IsFolder:
			return 1
		}
		return cmp.Or(b.ModifiedAt.Compare(a.ModifiedAt), byName)
	})
	f.on, f.folder, f.limit = on, folder, entriesShown
	where := ShownName(string(folder.Path))
	if _, here := on.(laptop); here {
		f.win.LastFolder = string(folder.Path)
	} else {
		where = msg.OnCluster(where, on.Title())
	}
	f.where.Set(where)
	f.up.SetEnabled(f.inFolder("..") != string(folder.Path))
	if f.want != wantFileToSave {
		f.name.SetText("")
	}
	f.scroll.ScrollToTop()
}

func (f *fileChooser) draw() {
	if f.waiting {
		return
	}
	search := i18n.When(f.want != wantFileToSave, f.name.Value())
	f.matches = slices.DeleteFunc(slices.Clone(f.folder.Entries), func(e notebook.Entry) bool {
		unwanted := !e.IsFolder && (f.want == WantFolder || f.want == wantNotebook && !e.Name.IsNotebook())
		return unwanted || !Listed(e, search, f.hidden.Checked)
	})
	rows := ui.Each(f.matches[:min(len(f.matches), f.limit)], func(e notebook.Entry) fyne.CanvasObject {
		icon := theme.FileIcon()
		if e.IsFolder {
			icon = theme.FolderIcon()
		}
		return f.row(FitName(string(e.Name), 400), icon, func() { f.visit(f.on, f.inFolder(string(e.Name))) })
	})
	switch more := len(f.matches) - f.limit; {
	case more > 0:
		rows = append(rows, ui.NewButton(msg.WithValue("browse.more", i18n.Number(float64(more), 0)), nil, f.showMore))
	case f.folder.Kind == "":
		rows = append(rows, ui.Small(msg.Text("browse.unread")))
	case f.folder.Partial:
		rows = append(rows, ui.Small(msg.Text("browse.partial")))
	case len(rows) > 0:
	case search != "":
		rows = append(rows, ui.Small(msg.Text("files.none")))
	default:
		rows = append(rows, ui.Small(msg.Text(cmp.Or(map[Want]i18n.ID{WantFolder: "browse.no-folders", wantNotebook: "browse.no-notebooks"}[f.want], "files.empty"))))
	}
	f.list.Set(rows...)
	f.scroll.Refresh()
}

// Listed reports whether a search leaves an entry in its list. A hidden one must be asked for, if only by its dot.
func Listed(e notebook.Entry, search string, showHidden bool) bool {
	hidden := strings.HasPrefix(string(e.Name), ".") && !showHidden && !strings.HasPrefix(search, ".")
	return !hidden && strings.Contains(strings.ToLower(ui.Composed(string(e.Name))), strings.ToLower(ui.Composed(search)))
}

func (f *fileChooser) showMore() {
	next := f.limit
	f.limit += entriesShown
	f.draw()
	f.win.Focus(f.list.Objects[next].(fyne.Focusable))
}

// ShortName cuts a file's name to that many letters. It keeps the end, which often tells two files apart.
func ShortName(name string, most int) string {
	end := most / 2
	if letters := []rune(ShownName(name)); len(letters) > most {
		return string(letters[:most-end-1]) + "…" + string(letters[len(letters)-end:])
	}
	return ShownName(name)
}

// FitName cuts a file's name to a width on a button, which would otherwise widen the window.
func FitName(name string, width float32) string {
	for most := 60; ; most -= 2 {
		if short := ShortName(name, most); most <= 8 || fyne.MeasureText(short, theme.TextSize(), fyne.TextStyle{Bold: true}).Width <= width {
			return short
		}
	}
}

// Unquoted is a typed path without the quotes in which Windows copies one.
func Unquoted(typed string) string { return strings.Trim(strings.TrimSpace(typed), `"`) }

// send takes what was typed as a name or a path. To open, part of a name will do.
func (f *fileChooser) send() {
	typed := Unquoted(f.name.Value())
	at, whole := f.on.Resolve(string(f.folder.Path), typed)
	switch {
	case typed == "" && f.want == WantFolder && f.folder.Kind != "" && !f.waiting:
		f.take(f.on, f.folder)
	case typed == "":
		f.name.Field.Note(msg.Text("files.missing"), ui.Bad)
	case !whole && f.want != wantFileToSave && len(f.matches) > 0 && !slices.ContainsFunc(f.folder.Entries, func(e notebook.Entry) bool { return string(e.Name) == typed }):
		f.visit(f.on, f.inFolder(string(f.matches[0].Name)))
	default:
		f.visit(f.on, at)
	}
}

func (f *fileChooser) take(on Computer, found notebook.Listing) {
	if _, remote := on.(loginNode); remote && !found.Path.Typable() {
		f.failure.Fail(&session.Problem{Message: msg.WithValue("browse.odd-name", ShownName(string(found.Path))), Hint: msg.Text("browse.odd-name-hint")})
	} else if f.page.OnTop() {
		f.page.Leave()
		f.chosen(on.spell(found))
	}
}
