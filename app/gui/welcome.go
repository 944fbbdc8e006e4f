package gui

import (
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/settings"
	"nbferry/assets"
)

// welcome is the first run. It gives way to the main screen once there is a cluster.
type welcome struct {
	page *page
	form *clusterForm
}

func newWelcome(u *ui) *welcome {
	w := &welcome{form: newClusterForm(u, settings.Cluster{}, u.redraw)}
	heading := look.Row(16, look.Picture("nbferry.png", assets.Icon, 64),
		look.Grow(look.Column(4, look.Headline(say("welcome.title")), look.Body(say("welcome.explain")).In(look.Quiet))))
	class := look.NewButton(say("welcome.class"), theme.FolderOpenIcon(), func() { u.chooseFile(u.importFile) }).Flat()
	body := look.Column(14, heading, look.Card(look.Column(12, w.form.box, w.form.buttons())), look.Row(0, look.Grow(), class, look.Grow()))
	w.page = &page{content: container.NewVScroll(look.Pad(pageMargin, pageMargin, look.Centred(620, body))), focus: w.form.host.Entry}
	return w
}
