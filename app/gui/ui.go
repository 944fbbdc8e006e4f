package gui

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"nbferry/app/gui/internal/look"
	"nbferry/app/gui/internal/native"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/assets"
)

const (
	// settingsInterval is how soon a change made by the command line or an editor shows.
	settingsInterval = 2 * time.Second
	// clockInterval keeps times that are shown in minutes true.
	clockInterval = 20 * time.Second
)

// A shell is the desktop around the window.
type shell interface {
	CanHaveTray() bool
	StartTray(app desktop.App, window fyne.Window) trayMenu
	ShowsTray(ctx context.Context) bool
	ClearTrayIcon(ctx context.Context) error
	Notify(ctx context.Context, note native.Note) error
}

// ui is what all screens share. Its data is read and changed only on Fyne's goroutine.
type ui struct {
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	app     fyne.App
	service *session.Service
	local   Local
	shell   shell

	window   *window
	welcome  *welcome
	home     *home
	tray     *tray
	login    *loginOption
	actions  *actions
	notifier *notifier

	snapshot  session.Snapshot
	config    settings.Settings
	configErr error
	trayShown bool
	quitting  *look.Dialog
	// lastFolder is where a file was last looked for.
	lastFolder string

	// loading keeps readings of the settings in order on their way to the screen.
	loading sync.Mutex
}

func open(ctx context.Context, app fyne.App, service *session.Service, local Local, desk shell) (*ui, error) {
	u := &ui{app: app, service: service, local: local, shell: desk}
	u.ctx, u.cancel = context.WithCancel(ctx)
	snapshots, err := service.Watch(u.ctx)
	if err != nil {
		u.cancel()
		return nil, err
	}
	app.Settings().SetTheme(look.Theme{})
	app.SetIcon(fyne.NewStaticResource("nbferry.png", assets.Icon))
	u.config, u.configErr = local.Settings().Load()
	u.trayShown = desk.ShowsTray(ctx)
	u.window, u.actions, u.notifier = newWindow(u), newActions(u), newNotifier(u)
	u.home, u.tray, u.login = newHome(u), newTray(u), newLoginOption(u)
	u.window.raise()

	u.workers.Go(func() { u.watch(snapshots) })
	u.workers.Go(u.attend)
	u.workers.Go(func() { u.every(settingsInterval, u.reload) })
	u.workers.Go(func() { u.every(clockInterval, u.tick) })
	return u, nil
}

func (u *ui) close() {
	u.cancel()
	u.workers.Wait()
}

// exit ends the app and leaves the broker alone.
func (u *ui) exit() {
	u.cancel()
	u.app.Quit()
}

// post runs change on Fyne's goroutine, unless the app is ending.
func (u *ui) post(change func()) {
	if u.ctx.Err() != nil {
		return
	}
	fyne.Do(func() {
		if u.ctx.Err() == nil {
			change()
		}
	})
}

// background keeps slow work off Fyne's goroutine, and then runs done on it.
func (u *ui) background(work func() error, done func(error)) {
	u.workers.Go(func() {
		err := work()
		u.post(func() { done(err) })
	})
}

func (u *ui) caller() session.Caller {
	// Calls are made off Fyne's goroutine, which owns u.config. Broken settings are reported there.
	config, _ := u.local.Settings().Load()
	return session.Caller{Env: u.local.Env(), Clusters: config.Clusters, Prompter: prompter{u}}
}

func (u *ui) watch(snapshots <-chan session.Snapshot) {
	for snapshot := range snapshots {
		u.post(func() {
			u.snapshot = snapshot
			u.notifier.observe(snapshot.Sessions)
			u.redraw()
		})
	}
	u.post(u.exit)
}

func (u *ui) answer(knocks <-chan string) {
	for {
		select {
		case <-u.ctx.Done():
			return
		case file := <-knocks:
			u.post(func() {
				if u.window.raise(); file != "" {
					u.importFile(file)
				}
			})
		}
	}
}

func (u *ui) every(interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-u.ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}

func (u *ui) tick() {
	shown := u.shell.ShowsTray(u.ctx)
	u.post(func() {
		u.trayShown = shown
		u.notifier.remind()
		if !shown && !u.window.shown {
			u.window.raise() // The tray was the only way back to it.
		}
		u.redraw()
	})
}

// reload reads the settings again. It blocks.
func (u *ui) reload() {
	u.loading.Lock()
	defer u.loading.Unlock()
	config, err := u.local.Settings().Load()
	u.post(func() {
		if !reflect.DeepEqual(config, u.config) || errorText(err) != errorText(u.configErr) {
			u.config, u.configErr = config, err
			u.redraw()
		}
	})
}

// save changes the settings in the background. By the time that done runs, u.config has the change.
func (u *ui) save(change func(*settings.Settings) error, done func(error)) {
	u.background(func() error {
		defer u.reload()
		return u.local.Settings().Update(change)
	}, done)
}

// redraw brings the tray, and the window unless it is hidden, up to date.
func (u *ui) redraw() {
	u.tray.update()
	if !u.window.shown {
		return
	}
	firstRun := u.configErr == nil && len(u.config.Clusters) == 0
	if firstRun && (len(u.live()) == 0 || u.welcome != nil && u.welcome.form.busy()) {
		if u.welcome == nil {
			u.welcome = newWelcome(u)
		}
		u.window.setBase(u.welcome.page)
	} else {
		u.welcome = nil
		u.window.setBase(u.home.page)
	}
	u.window.update()
}

func (u *ui) session(id session.ID) (session.Session, bool) {
	i := slices.IndexFunc(u.snapshot.Sessions, func(s session.Session) bool { return s.ID == id })
	if i < 0 {
		return session.Session{}, false
	}
	return u.snapshot.Sessions[i], true
}

func (u *ui) live() []session.Session {
	return slices.DeleteFunc(slices.Clone(u.snapshot.Sessions), func(s session.Session) bool { return s.State == session.Ended })
}

func (u *ui) after(delay time.Duration, change func()) {
	u.workers.Go(func() {
		if sleep(u.ctx, delay) {
			u.post(change)
		}
	})
}

// sleep reports whether it slept the whole time.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}
