// Package gui is the desktop front end: the window, the tray and notifications.
// It sees only session.Service and the settings, and knows nothing of SSH, the
// scheduler or where the broker runs.
package gui

import (
	"context"
	"errors"
	"fmt"
	"os"

	"fyne.io/fyne/v2"
	"golang.org/x/term"

	"nbferry/app/gui/internal/native"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// Local is this computer, as the window needs it.
type Local interface {
	Settings() *settings.File
	Env() tunnel.Env
	OpenBrowser(url string) error
	StartsAtLogin() bool
	SetStartAtLogin(on bool) error
}

// Run shows the window and returns once the user or the broker has quit. Each
// knock brings the window to the front, and opens the file that it names, if any.
// It must be called on the main goroutine.
func Run(ctx context.Context, app fyne.App, service *session.Service, local Local, knocks <-chan string) error {
	return run(ctx, app, service, local, knocks, false)
}

// RunInTray is Run for a start at login: the window stays hidden if there is a tray to bring it back.
func RunInTray(ctx context.Context, app fyne.App, service *session.Service, local Local, knocks <-chan string) error {
	return run(ctx, app, service, local, knocks, true)
}

func run(ctx context.Context, app fyne.App, service *session.Service, local Local, knocks <-chan string, hidden bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	desk := systemShell{native.Connect(ctx)}
	hidden = hidden && awaitTray(ctx, desk, knocks)
	if ctx.Err() != nil {
		return nil
	}
	u, err := open(ctx, app, service, local, desk)
	if err != nil {
		return err
	}
	if hidden {
		u.window.shown = false
		u.window.native.Hide()
	}
	u.workers.Go(func() { u.answer(knocks) })
	defer context.AfterFunc(ctx, func() { fyne.Do(app.Quit) })()
	dropStopHook(app)
	app.Run()
	u.close()
	return nil
}

// dropStopHook keeps Quit from hanging. Fyne 2.7 queues that hook while it closes the queue, and waits for ever if
// the hook is lost there. It would only save Fyne's preferences, and nbferry keeps none.
func dropStopHook(app fyne.App) {
	if lifecycle, ok := app.Lifecycle().(interface{ SetOnStoppedHookExecuted(func()) }); ok {
		lifecycle.SetOnStoppedHookExecuted(nil)
	}
}

// Usage explains the program's arguments.
func Usage() string { return say("arguments.usage") }

// The reasons why no window can be drawn, which Explain puts in plain words.
var (
	ErrNoDisplay = errors.New("no display")
	ErrNoOpenGL  = errors.New("no OpenGL")
)

// Explain tells the user why the app cannot start: on the console, and in a
// message of the desktop's own where there is no console.
func Explain(ctx context.Context, err error) {
	problem := problemOf(err)
	switch {
	case errors.Is(err, ErrNoDisplay):
		problem = session.Problem{Message: say("fatal.no-display"), Hint: say("fatal.use-commands")}
	case errors.Is(err, ErrNoOpenGL):
		problem = session.Problem{Message: say("fatal.no-opengl"), Hint: say("fatal.use-commands")}
	}
	message := join("\n\n", problem.Message, problem.Hint, problem.Detail)
	fmt.Fprintln(os.Stderr, message)
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		_ = native.Alert(ctx, say("fatal.title"), message) // There is no other way left to say it.
	}
}
