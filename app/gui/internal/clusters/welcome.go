package clusters

import (
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/settings"
)

// Welcome is the first run. It gives way to the main screen once there is a cluster.
type Welcome struct {
	Page *frame.Page
	form *clusterForm
}

func NewWelcome(fr frame.Frame, importFile func(path string)) *Welcome {
	w := &Welcome{form: newClusterForm(fr, settings.Cluster{}, fr.Win.Redraw)}
	heading := ui.Row(16, ui.Logo(),
		ui.Grow(ui.Column(4, ui.Headline(msg.Text("welcome.title")), ui.Body(msg.Text("welcome.explain")).Coloured(ui.Quiet))))
	class := ui.NewButton(msg.Text("welcome.class"), theme.FolderOpenIcon(), func() { forms.ChooseFile(fr.Win, importFile) }).Flat()
	body := ui.Column(14, heading, ui.Card(ui.Column(12, w.form.box, w.form.buttons())), ui.Row(0, ui.Grow(), class, ui.Grow()))
	w.Page = &frame.Page{Content: container.NewVScroll(ui.Pad(ui.PageMargin, ui.PageMargin, ui.Centred(620, body))), Focus: w.form.host.Entry}
	return w
}

func (w *Welcome) SigningIn() bool { return w.form.busy() }
