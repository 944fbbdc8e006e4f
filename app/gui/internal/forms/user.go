package forms

import (
	"cmp"
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// MendsUser reports whether another user name may be the cure. A server never says whether the name or the password was wrong.
func MendsUser(p session.Problem) bool { return p.Code == session.Code(tunnel.Denied) }

// UserButton opens AskUserName. It takes no room under a problem that another name would not mend.
func UserButton(fr frame.Frame, p session.Problem, cluster settings.Cluster, saved func()) fyne.CanvasObject {
	row := ui.Row(0, ui.NewButton(msg.Text("user.change"), nil, func() { AskUserName(fr, cluster, saved) }))
	row.Hidden = !MendsUser(p)
	return row
}

// ReportSignIn is Window.Report for a call that may have signed in to cluster. It calls again once the user name is mended.
func ReportSignIn(fr frame.Frame, title string, cluster settings.Cluster, err error, again func()) {
	if err == nil || !MendsUser(msg.ProblemOf(err)) {
		fr.Win.Report(title, err)
		return
	}
	change := ui.NewButton(msg.Text("user.change"), nil, func() { AskUserName(fr, cluster, again) })
	fr.Win.Ask(title, frame.ProblemPanel(msg.ProblemOf(err)), msg.Text("close"), change)
}

// AsSaved is the cluster as the settings now have it, for a page that has been open while it was changed.
func AsSaved(state *frame.State, cluster settings.Cluster) settings.Cluster {
	saved, _ := state.Settings.Cluster(cluster.Name)
	return cmp.Or(saved, cluster)
}

// AskUserName asks for the user's name on a saved cluster and on its jump hosts. When saved runs, the State has the change.
func AskUserName(fr frame.Frame, cluster settings.Cluster, saved func()) {
	d := &userDialog{Frame: fr, old: AsSaved(fr.State, cluster), saved: saved, failure: frame.NewSlot()}
	d.user = NewInput("cluster.user", d.old.User, d.send)
	body := ui.Column(10, d.user.Field.Container)
	for _, hop := range d.old.JumpHosts() {
		body.Add(d.addJumpHost(hop))
	}
	body.Add(d.failure.Container)
	d.save = ui.NewButton(msg.Text("user.save"), nil, d.send).Primary()
	cancel := ui.NewButton(msg.Text("cancel"), nil, func() { fr.Win.Dialogs.Close(&d.dialog) })
	d.dialog = ui.Dialog{Title: msg.WithValue("user.title", d.old.Name), Body: body, Buttons: []fyne.CanvasObject{cancel, d.save}, Focus: d.user.Entry}
	fr.Win.Raise()
	fr.Win.Dialogs.Show(&d.dialog)
}

type userDialog struct {
	frame.Frame
	old   settings.Cluster
	saved func()

	dialog    ui.Dialog
	user      *Input
	jumpUsers []*Input
	failure   frame.Slot
	save      *ui.Button
}

// addJumpHost makes a field that follows the cluster's own, if it began with the same name and until it is typed into.
func (d *userDialog) addJumpHost(hop settings.Address) fyne.CanvasObject {
	in := NewInput("cluster.user", hop.User, d.send)
	in.Help, in.Field = "", ui.NewField(msg.WithValue("user.on-jump-host", hop.Host), in.Entry, "")
	d.jumpUsers = append(d.jumpUsers, in)
	if followed, before := hop.User, d.user.OnChanged; followed != "" && followed == d.old.User {
		d.user.OnChanged = func(text string) {
			if before(text); in.Text == followed {
				followed = text
				in.Fill(text)
			}
		}
	}
	return in.Field.Container
}

// read gives the changed cluster, or says at the first wrong field why there is none.
func (d *userDialog) read() (changed settings.Cluster, valid bool) {
	changed = d.old
	if changed.User = d.user.Value(); changed.User == "" {
		d.user.Reject(d.Win, msg.Text("cluster.user.missing"))
		return changed, false
	}
	accepts := func(in *Input) bool {
		err := settings.Cluster{Name: changed.Name, Host: changed.Host, User: in.Value()}.Check()
		if err != nil {
			in.Reject(d.Win, msg.Sentence(err.Error()))
			ui.Focus(d.Win.Canvas(), in.Entry)
		}
		return err == nil
	}
	if !accepts(d.user) {
		return changed, false
	}
	hops := d.old.JumpHosts()
	for i, in := range d.jumpUsers {
		if hops[i].User = in.Value(); !accepts(in) {
			return changed, false
		}
	}
	return changed.WithJumpHosts(hops), true
}

func (d *userDialog) send() {
	changed, valid := d.read()
	if !valid || d.save.Disabled() {
		return
	}
	d.save.Disable()
	d.State.Save(func(s *settings.Settings) error {
		current, _ := s.Cluster(changed.Name)
		current = cmp.Or(current, changed)
		current.User, current.Jump = changed.User, changed.Jump
		return s.PutCluster(current)
	}, func(err error) {
		d.save.Enable()
		if d.failure.Fail(err); err != nil {
			return
		}
		ForgetUnusedPasswords(d.Frame, d.old)
		if d.Win.Dialogs.Close(&d.dialog) {
			d.saved()
		}
	})
}

// ForgetUnusedPasswords follows a change to a cluster that was once old. It drops those of its passwords that no saved cluster would send now.
func ForgetUnusedPasswords(fr frame.Frame, old settings.Cluster) {
	clusters, env := fr.State.Settings.Clusters, fr.Win.Computer.Env()
	if slices.ContainsFunc(clusters, func(c settings.Cluster) bool { return c.Target() == old.Target() }) {
		return
	}
	fr.Win.Go(func() {
		// A cluster that cannot be resolved cannot sign in either.
		unused, _ := tunnel.SecretNames(fr.Win.Ctx, old.Target(), env)
		for _, cluster := range clusters {
			used, _ := tunnel.SecretNames(fr.Win.Ctx, cluster.Target(), env)
			unused = slices.DeleteFunc(unused, func(name tunnel.SecretName) bool { return slices.Contains(used, name) })
		}
		for _, name := range unused {
			if fr.Win.Ctx.Err() == nil && strings.HasPrefix(string(name), "password:") {
				_ = fr.Broker.ForgetSecret(fr.Win.Ctx, name) // Settings lists one that a locked keyring has kept.
			}
		}
	})
}
