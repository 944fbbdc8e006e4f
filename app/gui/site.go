package gui

import (
	"strings"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
)

// siteChoice is the presets' part of the cluster form: a list of them, and what is known of the host that was typed.
type siteChoice struct {
	f      *clusterForm
	picker *look.Select
	about  slot
	shown  string
}

func newSiteChoice(f *clusterForm) *siteChoice {
	c := &siteChoice{f: f, picker: look.NewSelect(nil), about: newSlot()}
	for _, site := range settings.Sites() {
		c.picker.Options = append(c.picker.Options, site.Title+" ("+site.Organisation+")")
	}
	c.picker.PlaceHolder, c.picker.Hidden = say("site.pick"), f.old.Name != ""
	c.picker.OnChanged = func(string) {
		if i := c.picker.SelectedIndex(); i >= 0 {
			f.host.SetText(settings.Sites()[i].Host)
			f.u.window.focus(f.user.Entry)
		}
	}
	clearNote := f.host.OnChanged
	f.host.OnChanged = func(text string) {
		clearNote(text)
		c.follow()
	}
	c.follow()
	return c
}

func (c *siteChoice) follow() {
	address, _ := settings.ParseAddress(strings.TrimPrefix(c.f.host.value(), "ssh "))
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
		text := sayWith("site.retired", i18n.Args{"Old": typed.Host, "Title": successor.Title})
		c.about.set(warningPanel(look.Body(text), look.NewButton(sayOf("site.use", successor.Title), nil, func() {
			address.Host = successor.Host
			c.f.host.SetText(address.String())
		})))
	case site.Name != "":
		links := look.Row(8)
		for _, link := range []string{site.StatusLink, site.AccountLink} {
			if link != "" {
				links.Add(c.f.u.linkButton(link))
			}
		}
		c.about.set(notePanel(look.Column(6, look.Small(strings.Join(site.Rules, " ")).In(look.Plain), links)))
	default:
		c.about.set()
	}
}
