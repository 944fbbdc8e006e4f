package batch

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// A location is where a notebook is. A path on the cluster means the same from any folder.
type location struct {
	onCluster bool
	path      string
}

// locationOf is that of the notebook which a batch job runs.
func locationOf(s *session.Session) location {
	file, folder := s.Work.File, s.Request.Dir
	if s.Work.Source != "" {
		return location{path: s.Work.Source}
	}
	if strings.Contains(folder, "$") {
		folder = cmp.Or(s.Dir, folder)
	}
	for _, from := range []string{folder, "~"} {
		if profileio.IsRelative(file) {
			file = path.Join(from, file)
		}
	}
	return location{onCluster: true, path: file}
}

func (l location) name() string { return path.Base(filepath.ToSlash(l.path)) }

// A shortlist is the notebooks of one computer, of which one may be picked. It only grows at its end, so that nothing moves under the pointer.
type shortlist struct {
	*fyne.Container
	// home is that computer's. It is empty until a cluster has told.
	home   notebook.Path
	browse *ui.Button
	// foot follows the rows: that more are being looked for, or why there are none.
	foot frame.Slot

	pick func(location)
	list *fyne.Container
	rows []shortlistRow
}

// nameWidth keeps a long name from widening its list in the smallest window. nameIndent is where a name begins on its button.
const nameWidth, nameIndent = 240, 36

type shortlistRow struct {
	location
	button *ui.Button
}

func newShortlist(title string, pick func(location), browse func()) *shortlist {
	l := &shortlist{pick: pick, list: ui.Column(8), foot: frame.NewSlot(), browse: ui.NewButton(msg.Text("browse.label"), theme.FolderOpenIcon(), browse)}
	l.Container = ui.Card(ui.Column(8, ui.Row(8, ui.Grow(ui.Strong(title).Truncated()), l.browse), l.list, l.foot.Container))
	return l
}

func (l *shortlist) same(a, b location) bool {
	return a.onCluster == b.onCluster && notebook.Path(a.path).FromHome(l.home) == notebook.Path(b.path).FromHome(l.home)
}

func (l *shortlist) has(at location) bool {
	return slices.ContainsFunc(l.rows, func(row shortlistRow) bool { return l.same(row.location, at) })
}

// add puts a notebook at the end, unless it is listed.
func (l *shortlist) add(at location, note string) { l.insert(len(l.rows), at, note) }

func (l *shortlist) insert(i int, at location, note string) {
	if l.has(at) {
		return
	}
	button := ui.NewButton(forms.FitName(at.name(), nameWidth), theme.RadioButtonIcon(), func() { l.pick(at) }).Flat()
	button.Alignment = widget.ButtonAlignLeading
	folder := path.Dir(string(notebook.Path(filepath.ToSlash(at.path)).FromHome(notebook.Path(filepath.ToSlash(string(l.home))))))
	under := ui.Pad(0, nameIndent, ui.Small(i18n.Join(msg.Dot, note, i18n.When(folder != "~", forms.ShortName(folder, 32)))))
	l.rows = slices.Insert(l.rows, i, shortlistRow{at, button})
	l.list.Objects = slices.Insert(l.list.Objects, i, fyne.CanvasObject(ui.Column(0, button, under)))
}

// mark shows which row is picked, if one is.
func (l *shortlist) mark(picked location) {
	for _, row := range l.rows {
		icon, importance := theme.RadioButtonIcon(), widget.LowImportance
		if l.same(row.location, picked) {
			icon, importance = theme.ConfirmIcon(), widget.MediumImportance
		}
		if row.button.Importance != importance {
			row.button.Importance = importance
			row.button.SetIcon(icon)
		}
	}
}

// found adds what a search gave, which is named from folder.
func (l *shortlist) found(onCluster bool, folder notebook.Path, entries []notebook.Entry, none string) {
	for _, e := range entries {
		at := location{onCluster, string(e.Name)}
		if onCluster {
			at.path = string(notebook.Path(path.Join(string(folder), at.path)).FromHome(l.home))
		}
		l.add(at, msg.WithValue("overnight.changed", i18n.Moment(e.ModifiedAt)))
	}
	l.foot.Set(ui.Small(i18n.When(len(l.rows) == 0, none)))
}
