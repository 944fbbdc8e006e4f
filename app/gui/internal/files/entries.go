package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

// folderOf lists the folder at a path, or the one that holds the file there, which it then names. It blocks.
func folderOf(ctx context.Context, on forms.Computer, at string) (folder notebook.Listing, file notebook.Path, err error) {
	folder, err = on.Browse(ctx, at)
	clean := on.Join(string(folder.Path), "")
	switch {
	case err != nil:
	case folder.Kind == notebook.PathFile:
		file = notebook.Path(path.Base(filepath.ToSlash(clean)))
		folder, err = on.Browse(ctx, on.Join(clean, ".."))
	case slices.Contains(strings.Split(at, "/"), ".."):
		// After a link, .. leads elsewhere than the path reads, and the entries would be taken for another folder's.
		folder, err = on.Browse(ctx, clean)
	}
	folder.Path = notebook.Path(on.Join(string(folder.Path), ""))
	return folder, file, err
}

func isNoFolder(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// An order is how entries are sorted, by the id of its words. Folders come first in each.
type order i18n.ID

const (
	byName order = "folder.by-name"
	byDate order = "folder.by-date"
	bySize order = "folder.by-size"
)

var number = regexp.MustCompile(`[0-9]+`)

func (o order) sort(entries []notebook.Entry) {
	// Numbers are padded, so that run-2 comes before run-10. The collator's own Numeric misplaces 0.
	pad := func(digits string) string { return strings.Repeat("0", max(0, 20-len(digits))) + digits }
	collator, keys := collate.New(language.Und), make(map[notebook.Path][]byte, len(entries))
	var buffer collate.Buffer
	for _, e := range entries {
		keys[e.Name] = collator.KeyFromString(&buffer, number.ReplaceAllStringFunc(string(e.Name), pad))
	}
	slices.SortFunc(entries, func(a, b notebook.Entry) int {
		var first int
		switch {
		case a.IsFolder && !b.IsFolder:
			return -1
		case b.IsFolder && !a.IsFolder:
			return 1
		case o == byDate:
			first = b.ModifiedAt.Compare(a.ModifiedAt)
		case o == bySize:
			first = cmp.Compare(b.Size, a.Size)
		}
		return cmp.Or(first, bytes.Compare(keys[a.Name], keys[b.Name]), cmp.Compare(a.Name, b.Name))
	})
}

const (
	rowHeight = 34
	// sizeWidth and dateWidth are those of the columns, and besideName is all of a row that is not its name.
	sizeWidth, dateWidth = 60, 122
	besideName           = sizeWidth + dateWidth + 100
	// doubleClickTime is shorter than elsewhere, as going down several folders is one click after another in the same place.
	doubleClickTime = 400 * time.Millisecond
)

// newRow has a box to tick, and a name that opens a folder or ticks a file.
func (b *browser) newRow() ui.ListRow {
	var entry notebook.Entry
	var index int
	box, size, date := ui.NewCheck(""), ui.Small("").NoWrap(), ui.Small("").NoWrap()
	box.OnChanged = func(ticked bool) { b.tick(entry.Name, ticked) }
	name := ui.NewButton("", nil, func() { b.open(index, entry) }).Flat().Leading()
	row := ui.Row(0, box, ui.Grow(name), column(sizeWidth, size), column(dateWidth, date))
	var fitted float32
	return ui.ListRow{Box: row, Show: func(i int, width float32) {
		before := entry
		index, entry = i, b.shown[i]
		if setTick(box, b.ticked[entry.Name]); entry == before && width == fitted {
			return
		}
		fitted, name.Text = width, forms.FitName(string(entry.Name), width-besideName)
		box.Name = msg.WithValue("folder.select", name.Text)
		icon := theme.FileIcon()
		if entry.IsFolder {
			icon = theme.NewPrimaryThemedResource(theme.FolderIcon())
		}
		name.SetIcon(icon)
		size.Set(sizeOf(entry))
		date.Set(i18n.Moment(entry.ModifiedAt))
		ui.Arrange(row)
	}}
}

// column keeps a text at the right of its width.
func column(width float32, text *ui.Text) fyne.CanvasObject {
	return ui.MinWidth(width, ui.Row(0, ui.Grow(), text))
}

func sizeOf(e notebook.Entry) string {
	if e.IsLink {
		return msg.Text("folder.link")
	}
	return i18n.When(!e.IsFolder && !e.ModifiedAt.IsZero(), i18n.FileSize(e.Size))
}

// open ignores the second half of a double click, which would land in the folder that the first has opened.
func (b *browser) open(row int, e notebook.Entry) {
	switch {
	case row == b.opened && time.Since(b.openedAt) < doubleClickTime:
	case e.IsFolder:
		b.opened, b.openedAt = row, time.Now()
		b.win.Focus(b.search)
		b.visit(b.inFolder(e.Name))
	default:
		b.tick(e.Name, !b.ticked[e.Name])
	}
}
