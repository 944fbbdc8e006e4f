package clusters

import (
	"strings"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
)

// siteChoice is the presets' part of the cluster form: a list of them, and what is known of the host that was typed.
type siteChoice struct {
	f      *clusterForm
	picker *ui.Select
	about  frame.Slot
	shown  string
}

func newSiteChoice(f *clusterForm) *siteChoice {
	c := &siteChoice{f: f, picker: ui.NewSelect(nil), about: frame.NewSlot()}
	for _, site := range settings.Sites() {
		c.picker.Options = append(c.picker.Options, site.Title+" ("+site.Organisation+")")
	}
	c.picker.PlaceHolder, c.picker.Hidden = msg.Text("site.pick"), f.old.Name != ""
	c.picker.OnChanged = func(string) {
		if i := c.picker.SelectedIndex(); i >= 0 {
			f.host.SetText(settings.Sites()[i].Host)
			f.Win.Focus(f.user.Entry)
		}
	}
	clearNote := f.host.OnChanged
	f.host.OnChanged = func(text string) {
		clearNote(text)
		c.update()
	}
	c.update()
	return c
}

func (c *siteChoice) update() {
	address, _ := settings.ParseAddress(strings.TrimPrefix(c.f.host.Value(), "ssh "))
	typed := settings.Cluster{Host: address.Host}
	if typed.Host == c.f.old.Host {
		typed = c.f.old
	}
	successor, retired := settings.Successor(typed.Host)
	site := typed.Preset()
	if c.shown == site.Name+" "+successor.Name {
		return
	}
	if c.shown = site.Name + " " + successor.Name; site.Name == "" {
		c.picker.ClearSelected()
	}
	switch {
	case retired:
		text := msg.With("site.retired", i18n.Args{"Old": typed.Host, "Title": successor.Title})
		c.about.Set(ui.WarningPanel(ui.Body(text), ui.NewButton(msg.WithValue("site.use", successor.Title), nil, func() {
			address.Host = successor.Host
			c.f.host.SetText(address.String())
		})))
	case site.Name != "":
		links := ui.Row(8)
		for _, link := range []string{site.StatusLink, site.AccountLink} {
			if link != "" {
				links.Add(forms.LinkButton(c.f.Win, link))
			}
		}
		c.about.Set(ui.NotePanel(ui.Column(6, ui.Small(strings.Join(site.Rules, " ")).Coloured(ui.Plain), links)))
	default:
		c.about.Set()
	}
}
