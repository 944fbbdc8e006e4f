package gui

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// importer takes a pasted line or script, or a file.
type importer struct {
	page *page
}

func newImporter(u *ui) *importer {
	i, pasted, failure := &importer{}, look.NewLines(say("import.example"), 9), newSlot()
	done := func(err error) {
		if failure.fail(err); err == nil {
			u.window.leave(i.page)
		}
	}
	open := look.NewButton(say("import.open"), theme.FolderOpenIcon(), func() {
		u.chooseFile(func(path string) { u.readImport(path, func() ([]byte, error) { return settings.ReadFile(path) }, done) })
	})
	next := look.NewButton(say("prompt.continue"), nil, func() {
		text := pasted.Text
		u.readImport("", func() ([]byte, error) { return []byte(text), nil }, done)
	}).Primary()
	body := look.Card(look.Column(12, look.Body(say("import.explain")), look.NewField(say("import.field"), pasted, "").Container))
	i.page = u.window.frame(&page{focus: pasted}, say("import.title"), scrolled(body), failure.Container, look.Row(8, open, look.Grow(), next))
	return i
}

// importFile takes a file that was dropped on the window, or opened with the app.
func (u *ui) importFile(path string) {
	u.window.raise()
	u.readImport(path, func() ([]byte, error) { return settings.ReadFile(path) }, func(err error) { u.report(say("failed.import"), err) })
}

// readImport calls done, and then shows what was read for the user to agree to.
func (u *ui) readImport(path string, read func() ([]byte, error), done func(error)) {
	var found profileio.Import
	config := u.config
	u.background(func() error {
		data, err := read()
		if err == nil {
			found, err = profileio.Read(data, path)
		}
		if err == nil && found.Shared {
			found, err = found.Place(u.ctx, config, u.local.Env())
		}
		return err
	}, func(err error) {
		cluster, hasCluster := u.home.launcher.cluster()
		switch _, unreadable := errors.AsType[*fs.PathError](err); {
		case unreadable:
			done(err)
			return
		case err != nil:
			done(&session.Problem{Message: sentence(join(", ", when(path != "", filepath.Base(path)), err.Error())), Hint: say("import.unchanged")})
			return
		case !found.Shared && !hasCluster:
			done(errors.New(say("import.needs-cluster")))
			return
		case !found.Shared:
			found = found.Use(cluster)
		}
		found.Profile.Name = cmp.Or(found.Profile.Name, say("import.unnamed"))
		done(nil)
		u.window.push(newConsent(u, found).page)
	})
}

// consent shows all that a profile from outside would do, and adds it on the user's yes.
type consent struct {
	u       *ui
	page    *page
	found   profileio.Import
	user    *input
	failure slot
	add     *look.Button
}

func newConsent(u *ui, found profileio.Import) *consent {
	c := &consent{u: u, found: found, user: newInput("cluster.user", ""), failure: newSlot()}
	c.user.OnSubmitted = func(string) { c.save() }
	c.add = look.NewButton(say("import.add"), nil, c.save).Primary()
	cluster := found.Cluster
	where := sayWith("import.known", i18n.Args{"Name": cluster.Name, "Host": cluster.Address().String()})
	if !found.Known {
		where = join("\n", sayOf("import.new", cluster.Address().String()), sayIf("import.jump", cluster.Jump), sayIf("import.key", cluster.HostKey),
			sayIf("import.folders", join(", ", cluster.StateDir, cluster.SubmitDir)))
	}
	body := look.Column(12, look.Body(where), look.Body(session.SpellResources(found.Profile.Request)).In(look.Quiet),
		look.Strong(say("import.runs")), look.Panel(look.Well, look.Code(strings.Join(found.Commands(), "\n"))), remarkList(say("import.remarks"), found.Remarks))
	footer := []fyne.CanvasObject{c.failure.Container}
	c.page = &page{}
	if found.Shared {
		c.add.Text = say("import.agree")
		footer = append(footer, look.Small(say("import.trust")))
	}
	if !found.Known {
		footer, c.page.focus = append(footer, c.user.field.Container), c.user.Entry
	}
	footer = append(footer, look.Row(8, look.Grow(), look.NewButton(say("cancel"), nil, func() { u.window.leave(c.page) }), c.add))
	u.window.frame(c.page, sayOf("import.consent", found.Profile.Name), scrolled(look.Card(body)), footer...)
	return c
}

// remarksShown bounds the rows for a long script, whose last lines are its own work anyway.
const remarksShown = 200

func remarkList(heading string, remarks []profileio.Remark) fyne.CanvasObject {
	list := look.Column(6, look.Strong(heading))
	for _, remark := range remarks[:min(len(remarks), remarksShown)] {
		why := i18n.Text(i18n.ID("remark." + remark.Why))
		if remark.Line > 0 {
			why = sayWith("import.line", i18n.Args{"Line": strconv.Itoa(remark.Line), "Why": why})
		}
		list.Add(look.Column(1, look.Code(i18n.Clip(printable(remark.Text), 400)), look.Small(sentence(why))))
	}
	if more := len(remarks) - remarksShown; more > 0 {
		list.Add(look.Small(quoteCommands(sayCount("import.more", more))))
	}
	list.Hidden = len(remarks) == 0
	return list
}

func (c *consent) save() {
	user := c.user.value()
	if c.add.Disabled() {
		return
	}
	if !c.found.Known && user == "" {
		c.user.field.Note(say("cluster.user.missing"), look.Bad)
		c.u.window.focus(c.user.Entry)
		return
	}
	c.add.Disable()
	var profile settings.Profile
	c.u.save(func(s *settings.Settings) (err error) {
		profile, err = c.found.Save(s, user)
		return err
	}, func(err error) {
		c.add.Enable()
		if c.failure.fail(err); err == nil {
			c.u.home.launcher.choose(profile.Name)
			c.u.window.leave(c.page)
		}
	})
}
