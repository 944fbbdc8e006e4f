package forms

import (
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

// AskUserName asks for the user's name on a saved cluster and on its jump hosts. When saved runs, the State has the change.
func AskUserName(fr frame.Frame, cluster settings.Cluster, saved func()) {
	d := newClusterDialog(fr, cluster, saved)
	user, hops := NewInput("cluster.user", d.old.User, d.send), d.old.JumpHosts()
	inputs := []*Input{user}
	for _, hop := range hops {
		inputs = append(inputs, jumpHostUser(hop, user, d.send))
	}
	d.read = func() func(*settings.Cluster) {
		if user.Value() == "" {
			d.reject(user, msg.Text("cluster.user.missing"))
			return nil
		}
		for _, in := range inputs {
			if err := (settings.Cluster{Name: d.old.Name, Host: d.old.Host, User: in.Value()}).Check(); err != nil {
				d.reject(in, err.Error())
				return nil
			}
		}
		name, renamed := user.Value(), slices.Clone(hops)
		for i := range renamed {
			renamed[i].User = inputs[1+i].Value()
		}
		return func(c *settings.Cluster) { c.User, c.Jump = name, d.old.WithJumpHosts(renamed).Jump }
	}
	d.show(msg.WithValue("user.title", d.old.Name), user, ui.Each(inputs, func(in *Input) fyne.CanvasObject { return in.Field.Container })...)
}

// jumpHostUser makes a field that follows the cluster's own, if it began with the same name and until it is typed into.
func jumpHostUser(hop settings.Address, own *Input, submit func()) *Input {
	in := NewInput("cluster.user", hop.User, submit)
	in.Help, in.Field = "", ui.NewField(msg.WithValue("user.on-jump-host", hop.Host), in.Entry, "")
	if followed, before := hop.User, own.OnChanged; followed != "" && followed == own.Text {
		own.OnChanged = func(text string) {
			if before(text); in.Text == followed {
				followed = text
				in.Fill(text)
			}
		}
	}
	return in
}

// ForgetUnusedPasswords follows a change to a cluster that was once old. It drops those of its passwords that no saved cluster would send now.
func ForgetUnusedPasswords(fr frame.Frame, old settings.Cluster) {
	clusters, env := fr.State.Settings.Clusters, fr.Win.Computer.Env()
	if slices.ContainsFunc(clusters, func(c settings.Cluster) bool { return c.Address() == old.Address() && c.Jump == old.Jump }) {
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
