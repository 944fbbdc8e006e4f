package gui

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

var routes = []settings.Route{settings.RouteAuto, settings.RouteDirect, settings.RouteNode}

// clusterForm asks where and how to sign in. The first run and the cluster page share it.
type clusterForm struct {
	u   *ui
	box *fyne.Container
	// old is the cluster that is being changed, or has no name for a new one.
	old   settings.Cluster
	saved func()

	host, user, port, identity, jump, hostKey, name *input
	stateDir, submitDir, expires                    *input
	scheduler                                       *schedulerChoice
	site                                            *siteChoice
	route                                           *look.Select
	advanced                                        *look.Fold
	aliases                                         []string

	status                slot
	submit, cancel, check *look.Button
	abort                 context.CancelFunc
}

func newClusterForm(u *ui, old settings.Cluster, saved func()) *clusterForm {
	f := &clusterForm{u: u, old: old, saved: saved, status: newSlot()}
	var port string
	if old.Port != 0 {
		port = strconv.Itoa(old.Port)
	}
	f.host, f.user, f.port = newInput("cluster.host", old.Host), newInput("cluster.user", old.User), newInput("cluster.port", port)
	f.identity, f.jump = newInput("cluster.identity", old.Identity), newInput("cluster.jump", old.Jump)
	f.hostKey, f.name = newInput("cluster.host-key", old.HostKey), newInput("cluster.name", old.Name)
	f.stateDir, f.submitDir = newInput("cluster.state-dir", old.StateDir), newInput("cluster.submit-dir", old.SubmitDir)
	f.expires, f.site = newInput("cluster.expires", string(old.Expires)), newSiteChoice(f)
	for _, in := range []*input{f.host, f.user, f.port, f.identity, f.jump, f.hostKey, f.name, f.stateDir, f.submitDir, f.expires} {
		in.OnSubmitted = func(string) { f.send() }
	}
	f.scheduler, f.route = newSchedulerChoice(old), look.NewSelect(nil)
	for _, route := range routes {
		f.route.Options = append(f.route.Options, say("cluster.route."+i18n.ID(route)))
	}
	f.route.SetSelectedIndex(max(0, slices.Index(routes, old.Route)))

	f.submit = look.NewButton(say("cluster.sign-in"), nil, f.send).Primary()
	if old.Name != "" {
		f.submit.Text = say("save")
		f.name.field.Hide() // Sessions and profiles know the cluster by it.
	}
	f.cancel = look.NewButton(say("cancel"), nil, f.stop)
	f.cancel.Hide()
	f.check = look.NewButton(say("check.label"), nil, func() {
		if cluster, valid := f.validate(); valid {
			u.window.push(newCheck(u, cluster).page)
		}
	})
	f.check.Hide()
	f.advanced = look.NewFold(say("advanced"), look.Column(10,
		look.Side(f.port.field.Container, f.identity.field.Container),
		look.Side(f.jump.field.Container, look.NewField(say("cluster.route.label"), f.route, say("cluster.route.help")).Container),
		look.Side(f.hostKey.field.Container, f.name.field.Container),
		look.Side(f.stateDir.field.Container, f.submitDir.field.Container), look.Side(f.expires.field.Container, f.scheduler.field.Container),
		f.scheduler.options.Container))
	known := newSlot()
	f.box = look.Column(12, f.site.picker, known.Container, f.host.field.Container, f.user.field.Container, f.site.about.Container, f.advanced.Container)
	f.offerAliases(known)
	return f
}

// buttons go under the form, with the outcome of the last try above them.
func (f *clusterForm) buttons() fyne.CanvasObject {
	return look.Column(10, f.status.Container, look.Row(8, look.Grow(), f.check, f.cancel, f.submit))
}

func (f *clusterForm) offerAliases(known slot) {
	var aliases []string
	f.u.background(func() error {
		aliases = tunnel.Aliases(f.u.local.Env())
		return nil
	}, func(error) {
		if f.aliases = aliases; len(aliases) == 0 || f.old.Name != "" {
			return
		}
		picker := look.NewSelect(aliases)
		picker.PlaceHolder = say("cluster.aliases")
		picker.OnChanged = func(alias string) {
			f.host.SetText(alias)
			f.user.field.Note(say("cluster.user.from-config"), look.Quiet)
		}
		known.set(picker)
	})
}

// read gives the cluster, or the first input that is wrong and why.
func (f *clusterForm) read() (settings.Cluster, *input, error) {
	c := f.old
	if f.host.value() == "" {
		return c, f.host, errors.New(say("cluster.host.missing"))
	}
	address, err := settings.ParseAddress(strings.TrimPrefix(f.host.value(), "ssh "))
	if err != nil {
		return c, f.host, err
	}
	if c.Host = address.Host; session.Retired(c) != nil {
		return c, f.host, session.Retired(c)
	}
	if address.User != "" && f.user.value() != "" && address.User != f.user.value() {
		return c, f.user, errors.New(sayOf("cluster.user.twice", address.User))
	}
	c.Host, c.User, c.Port = address.Host, cmp.Or(address.User, f.user.value()), address.Port
	if c.User == "" && f.old.Name == "" && !slices.Contains(f.aliases, c.Host) {
		return c, f.user, errors.New(say("cluster.user.missing"))
	}
	if text := f.port.value(); text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return c, f.port, errors.New(say("cluster.port.bad"))
		}
		c.Port = cmp.Or(c.Port, int(port))
	}
	if route := routes[f.route.SelectedIndex()]; route != cmp.Or(c.Route, settings.RouteAuto) {
		c.Route = route
	}
	c.Name, c.Identity, c.Jump, c.HostKey, c.StateDir, c.SubmitDir = f.suggestName(c.Host), "", "", "", "", ""
	if f.scheduler.read(&c); c.Host != f.old.Host {
		c.Site = ""
	}
	if c.Expires, err = settings.ParseDate(f.expires.value()); err != nil {
		return c, f.expires, err
	}
	if err := c.Check(); err != nil {
		return c, f.user, err
	}
	for _, part := range []struct {
		from *input
		into *string
	}{{f.identity, &c.Identity}, {f.jump, &c.Jump}, {f.hostKey, &c.HostKey}, {f.name, &c.Name}, {f.stateDir, &c.StateDir}, {f.submitDir, &c.SubmitDir}} {
		*part.into = cmp.Or(part.from.value(), *part.into)
		if err := c.Check(); err != nil {
			return c, part.from, err
		}
	}
	if _, taken := f.u.config.Cluster(c.Name); taken && f.old.Name == "" {
		return c, f.name, errors.New(say("cluster.name.taken"))
	}
	if c.HostKey != "" {
		c.HostKey, _ = settings.ParseFingerprint(c.HostKey) // Check has passed it.
	}
	return c, nil, nil
}

// suggestName takes the telling part of a host: "rorqual" of rorqual.example.org, "example" of login.example.org.
func (f *clusterForm) suggestName(host string) string {
	labels := strings.Split(host, ".")
	name := labels[0]
	if _, err := netip.ParseAddr(host); err == nil {
		name = say("cluster.name.fallback")
	} else if generic := strings.TrimRight(name, "0123456789-"); len(labels) > 2 && (generic == "login" || generic == "ssh") {
		name = labels[1]
	}
	return settings.FreeName(i18n.Clip(cmp.Or(strings.TrimLeft(name, "-"), host), 40), f.u.config.ClusterNames())
}

func (f *clusterForm) busy() bool { return f.abort != nil }

func (f *clusterForm) stop() {
	if f.abort != nil {
		f.abort()
	}
}

// validate marks what is wrong and puts the keyboard there.
func (f *clusterForm) validate() (settings.Cluster, bool) {
	cluster, wrong, err := f.read()
	if err != nil {
		if wrong != f.host && wrong != f.user {
			f.advanced.SetOpen(true)
		}
		wrong.field.Note(sentence(err.Error()), look.Bad)
		f.u.window.focus(wrong.Entry)
	}
	return cluster, err == nil
}

// send saves a new cluster only once it has been signed in to, so that a typo is mended here.
func (f *clusterForm) send() {
	if f.busy() {
		return
	}
	cluster, valid := f.validate()
	if !valid {
		return
	}
	u, isNew := f.u, f.old.Name == ""
	ctx, cancel := context.WithCancel(u.ctx)
	f.setBusy(cancel)
	if isNew {
		f.status.note(sayOf("cluster.signing-in", cluster.Host))
		look.ScrollTo(f.submit)
	}
	var starter settings.Profile
	u.background(func() error {
		defer cancel()
		defer u.reload()
		if !isNew {
			return u.local.Settings().Update(func(s *settings.Settings) error { return s.PutCluster(cluster) })
		}
		if err := u.service.SignIn(ctx, u.caller(), cluster); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		// Without an answer, the first profile is one for a scheduler.
		found, _ := u.service.Preview(ctx, session.StartRequest{Cluster: cluster})
		return u.local.Settings().Update(func(s *settings.Settings) error {
			if err := s.AddCluster(cluster); err != nil || len(s.ProfilesOn(cluster.Name)) > 0 {
				return err
			}
			starter = starterProfile(cluster, found.Scheduler, s.Profiles)
			return s.AddProfile(starter)
		})
	}, func(err error) {
		f.setBusy(nil)
		if f.status.fail(err); err != nil {
			look.Reveal(f.check, isNew && !calledOff(err))
			look.ScrollTo(f.submit)
			return
		}
		if starter.Name != "" {
			u.home.launcher.choose(starter.Name)
		}
		f.saved()
	})
}

func (f *clusterForm) setBusy(abort context.CancelFunc) {
	f.abort = abort
	f.check.Hide()
	f.submit.Allow(abort == nil)
	look.Reveal(f.cancel, abort != nil && f.old.Name == "")
}
