package files

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

// mostPlaces fit beside Home in the smallest window. Any more are in a menu.
const mostPlaces = 2

// A browser goes through one computer's folders, and lets entries be ticked.
type browser struct {
	win *frame.Window
	ctx context.Context
	box *fyne.Container
	// on is the computer as the user's own clicks reach it.
	on func() forms.Computer
	// failed shows why a folder could not be read, and changed follows all else.
	failed  func(err error, again func())
	changed func()

	// folder has no Kind until one has been read.
	folder notebook.Listing
	// shown are the entries that the search leaves. Only those count as ticked.
	shown  []notebook.Entry
	ticked map[notebook.Path]bool
	order  order
	// visits counts what has been asked for, so that a slow answer to an earlier click is dropped.
	visits int
	// waiting is set while another folder is read.
	waiting bool
	// opened is the row that last led into a folder, at openedAt.
	opened   int
	openedAt time.Time

	up            *ui.Button
	path, search  *ui.Entry
	hidden, all   *ui.Check
	places        *fyne.Container
	count, remark *ui.Text
	notice        frame.Slot
	list          *ui.LongList
	card          *fyne.Container
}

// newBrowser puts the tools, which act on what is ticked, over the list.
func newBrowser(ctx context.Context, win *frame.Window, on func() forms.Computer, changed func(), tools ...fyne.CanvasObject) *browser {
	b := &browser{
		win: win, ctx: ctx, on: on, changed: changed, ticked: map[notebook.Path]bool{}, order: byName,
		path: ui.NewEntry(msg.Text("folder.path")), search: ui.NewEntry(msg.Text("folder.search")), hidden: ui.NewCheck(msg.Text("browse.hidden")), all: ui.NewCheck(""),
		places: ui.Row(0), count: ui.Small(""), remark: ui.Small(""), notice: frame.NewSlot(),
	}
	b.failed = func(err error, _ func()) { b.notice.Fail(err) }
	b.up = ui.NewIconButton(msg.Text("files.up"), theme.MoveUpIcon(), func() { b.visit(b.inFolder("..")) })
	b.path.OnSubmitted = b.goToTyped
	b.search.OnChanged = func(string) {
		b.draw()
		b.list.ScrollToRow(0)
	}
	b.hidden.OnChanged = func(bool) { b.draw() }
	b.all.Name, b.all.OnChanged = msg.Text("folder.select-all"), b.tickAll
	b.list = ui.NewLongList(rowHeight, b.newRow)
	b.setPlaces(nil)

	refresh := ui.NewIconButton(msg.Text("folder.refresh"), theme.ViewRefreshIcon(), func() { b.reread(b.on()) })
	search := container.NewGridWrap(fyne.NewSize(130, b.search.MinSize().Height), b.search)
	head := ui.Column(2, ui.Row(6, b.up, ui.Grow(b.path), refresh, search), ui.Row(0, b.places, ui.Grow(), b.hidden), b.notice.Container, ui.Strut(fyne.Size{}))
	bar := ui.Row(6, append([]fyne.CanvasObject{b.all, ui.Grow(b.count)}, tools...)...)
	b.card = ui.TightCard(ui.Border(ui.Column(5, bar, ui.Rule(), b.remark), b.list.Container, ui.Column(0)))
	b.box = ui.Pad(2, ui.PageMargin, ui.Border(head, b.card, ui.Column(0)))
	return b
}

// setPlaces offers Home and these.
func (b *browser) setPlaces(places []forms.Place) {
	link := func(p forms.Place) *ui.Button {
		return ui.NewButton(i18n.Clip(forms.ShownName(p.Label), 15), nil, func() { b.visit(p.Path) })
	}
	b.places.Objects = []fyne.CanvasObject{ui.NewButton(msg.Text("browse.home"), nil, func() { b.visit(forms.Home(b.on())) }).Link()}
	for _, place := range places[:min(len(places), mostPlaces)] {
		b.places.Add(link(place).Link())
	}
	if len(places) > mostPlaces {
		more := ui.NewButton(msg.Text("folder.more-places"), nil, nil).Link()
		more.OnTapped = func() {
			var items []*ui.Button
			for _, place := range places[mostPlaces:] {
				items = append(items, link(place))
			}
			b.win.Dialogs.ShowMenu(more, items)
		}
		b.places.Add(more)
	}
	b.places.Refresh()
}

// ready reports whether a folder is on the screen.
func (b *browser) ready() bool { return b.folder.Kind != "" && !b.waiting }

func (b *browser) inFolder(name notebook.Path) string {
	return b.on().Join(string(b.folder.Path), string(name))
}

func (b *browser) goToTyped(typed string) {
	if typed = forms.Unquoted(typed); typed == forms.ShownName(string(b.folder.Path)) || typed == "" {
		b.reread(b.on())
		return
	}
	at, _ := b.on().Resolve(string(b.folder.Path), typed)
	b.visit(at)
}

// visit goes to a folder, or to a file's with that file ticked.
func (b *browser) visit(at string) { b.visitOn(b.on(), at) }

// visitOn takes the first of the paths that can be read.
func (b *browser) visitOn(on forms.Computer, paths ...string) {
	var file notebook.Path
	b.waiting = true
	b.notice.Set()
	b.draw()
	b.look(func() (found notebook.Listing, err error) {
		for _, at := range paths {
			if found, file, err = folderOf(b.ctx, on, at); !isNoFolder(err) {
				break
			}
		}
		return found, err
	}, func(found notebook.Listing) {
		b.enter(found, file)
	}, func() { b.visitOn(b.on(), paths...) })
}

// reread lists the folder again, and keeps the ticks and the place in it.
func (b *browser) reread(on forms.Computer) {
	at := string(b.folder.Path)
	if !b.ready() {
		if !b.waiting {
			b.visitOn(on, forms.Home(on))
		}
		return
	}
	b.look(func() (notebook.Listing, error) {
		found, _, err := folderOf(b.ctx, on, at)
		return found, err
	}, func(found notebook.Listing) {
		if found.Path != b.folder.Path {
			b.enter(found, "")
			return
		}
		b.folder = found
		b.sort(b.order)
	}, func() { b.reread(b.on()) })
}

func (b *browser) look(read func() (notebook.Listing, error), take func(notebook.Listing), again func()) {
	b.visits++
	visit := b.visits
	frame.Call(b.win, read, func(found notebook.Listing, err error) {
		if visit != b.visits || b.ctx.Err() != nil {
			return
		}
		b.waiting = false
		if b.notice.Set(); err == nil {
			take(found)
		} else {
			b.failed(err, again)
			b.draw()
		}
		b.box.Refresh()
	})
}

func (b *browser) enter(folder notebook.Listing, file notebook.Path) {
	b.folder, b.ticked = folder, map[notebook.Path]bool{}
	named := func(e notebook.Entry) bool { return e.Name == file }
	if file != "" {
		b.ticked[file] = true
		if !slices.ContainsFunc(folder.Entries, named) { // The listing was cut short.
			b.folder.Entries = append(b.folder.Entries, notebook.Entry{Name: file})
		}
		b.hidden.SetChecked(b.hidden.Checked || strings.HasPrefix(string(file), "."))
	}
	b.path.Fill(forms.ShownName(string(folder.Path)))
	b.search.SetText("")
	b.sort(b.order)
	b.list.ScrollToRow(slices.IndexFunc(b.shown, named))
}

func (b *browser) sort(by order) {
	b.order = by
	by.sort(b.folder.Entries)
	b.draw()
}

func (b *browser) draw() {
	search := strings.TrimSpace(b.search.Text)
	b.shown = nil
	if b.ready() {
		b.shown = slices.DeleteFunc(slices.Clone(b.folder.Entries), func(e notebook.Entry) bool { return !forms.Listed(e, search, b.hidden.Checked) })
	}
	var remark string
	switch {
	case b.waiting:
		remark = msg.Text("folder.reading")
	case b.folder.Kind == "":
	case b.folder.Partial:
		remark = msg.Text("folder.partial")
	case len(b.shown) > 0:
	case search != "":
		remark = msg.Text("files.none")
	case len(b.folder.Entries) > 0:
		remark = msg.Text("folder.only-hidden")
	default:
		remark = msg.Text("files.empty")
	}
	b.remark.Set(remark)
	b.up.SetEnabled(b.folder.Kind != "" && b.inFolder("..") != string(b.folder.Path))
	b.drawTicks()
}

func (b *browser) drawTicks() {
	ticked := len(b.selection())
	setTick(b.all, ticked > 0 && ticked == len(b.shown))
	b.count.Set(cmp.Or(i18n.When(ticked > 0, msg.Count("folder.selected", ticked)), i18n.When(len(b.shown) > 0, msg.Count("folder.items", len(b.shown)))))
	b.list.SetCount(len(b.shown))
	b.changed()
}

// setTick changes a box without its OnChanged.
func setTick(box *ui.Check, ticked bool) {
	if box.Checked != ticked {
		box.Checked = ticked
		box.Refresh()
	}
}

func (b *browser) tick(name notebook.Path, ticked bool) {
	b.ticked[name] = ticked
	b.drawTicks()
}

func (b *browser) tickAll(ticked bool) {
	for _, e := range b.shown {
		b.ticked[e.Name] = ticked
	}
	b.drawTicks()
}

func (b *browser) untick() {
	clear(b.ticked)
	b.drawTicks()
}

func (b *browser) selection() []notebook.Entry {
	return slices.DeleteFunc(slices.Clone(b.shown), func(e notebook.Entry) bool { return !b.ticked[e.Name] })
}

// selectedPaths are whole.
func (b *browser) selectedPaths() (paths []notebook.Path) {
	for _, e := range b.selection() {
		paths = append(paths, notebook.Path(b.inFolder(e.Name)))
	}
	return paths
}
