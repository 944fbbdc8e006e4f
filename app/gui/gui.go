// Package gui is the desktop front end: the window, the tray and notifications.
// It sees only session.Service and the settings, and knows nothing of SSH, the
// scheduler or where the broker runs. Each section of the window is a package under
// internal, and this one joins them.
package gui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/lang"
	"golang.org/x/term"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/native"
	"nbferry/app/gui/internal/preferences"
	"nbferry/app/gui/internal/tray"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// Local is this computer, as the window needs it.
type Local interface {
	frame.Computer
	preferences.System
	Settings() *settings.File
}

// Run shows the window and returns once the user or the broker has quit. Each later
// launch of the program brings the window to the front, and opens the file that it names, if any.
// With hidden, as at login, the window stays hidden if there is a tray to bring it back.
// It must be called on the main goroutine.
func Run(ctx context.Context, app fyne.App, service *session.Service, local Local, launches <-chan string, hidden bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	desk := tray.System{Desktop: native.Connect(ctx)}
	hidden = hidden && awaitTray(ctx, desk, launches)
	if ctx.Err() != nil {
		return nil
	}
	a, err := open(ctx, app, service, local, desk)
	if err != nil {
		return err
	}
	if hidden {
		a.Win.Hide()
	}
	frame.Receive(a.Win, launches, a.launched)
	a.followAppKit()
	defer context.AfterFunc(ctx, func() { fyne.Do(app.Quit) })()
	dropStopHook(app)
	app.Run()
	a.Win.Close()
	return nil
}

const (
	// trayTimeout is how much later than the app a desktop's panel may come up at login.
	trayTimeout  = 15 * time.Second
	trayInterval = 250 * time.Millisecond
)

// awaitTray reports whether there is a tray to wait in. It gives up on a second launch, which it leaves in the channel.
func awaitTray(ctx context.Context, desk desktop, launches <-chan string) bool {
	for waited := time.Duration(0); desk.CanHaveTray() && len(launches) == 0; waited += trayInterval {
		if desk.ShowsTray(ctx) {
			return true
		}
		if waited >= trayTimeout || !frame.Sleep(ctx, trayInterval) {
			break
		}
	}
	return false
}

// dropStopHook keeps Quit from hanging. Fyne 2.7 queues that hook while it closes the queue, and waits for ever if
// the hook is lost there. It would only save Fyne's preferences, and nbferry keeps none.
func dropStopHook(app fyne.App) {
	if lifecycle, ok := app.Lifecycle().(interface{ SetOnStoppedHookExecuted(func()) }); ok {
		lifecycle.SetOnStoppedHookExecuted(nil)
	}
}

// Usage explains the program's arguments.
func Usage() string { return msg.Text("arguments.usage") }

// The reasons why no window can be drawn, which Explain puts in plain words.
var (
	ErrNoDisplay = errors.New("no display")
	ErrNoOpenGL  = errors.New("no OpenGL")
)

// Explain tells the user why the app cannot start: on the console, and in a
// message of the desktop's own where there is no console.
func Explain(ctx context.Context, err error) {
	problem := msg.ProblemOf(err)
	switch {
	case errors.Is(err, ErrNoDisplay):
		problem = session.Problem{Message: msg.Text("fatal.no-display"), Hint: msg.Text("fatal.use-commands")}
	case errors.Is(err, ErrNoOpenGL):
		problem = session.Problem{Message: msg.Text("fatal.no-opengl"), Hint: msg.Text("fatal.use-commands"), Detail: err.Error()}
	}
	message := i18n.Join("\n\n", problem.Message, problem.Hint, problem.Detail)
	fmt.Fprintln(os.Stderr, message)
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		_ = native.Alert(ctx, msg.Text("fatal.title"), message) // There is no other way left to say it.
	}
}

// toolkitKeys are Fyne's names for its words in a field's menu.
var toolkitKeys = []string{"Copy", "Cut", "Paste", "Redo", "Select all", "Undo"}

// Fyne takes the system's language and cannot be told another, so where nbferry's differs, its words are filed under the system's.
func init() {
	system := lang.SystemLocale()
	if base, _, _ := strings.Cut(system.String(), "-"); i18n.Language(base) == i18n.Current() {
		return
	}
	translation := map[string]string{}
	for _, key := range toolkitKeys {
		translation[key] = msg.Text(toolkitID(key))
	}
	data, _ := json.Marshal(translation)
	_ = lang.AddTranslationsForLocale(data, system) // If it cannot, Fyne keeps its own.
}

func toolkitID(key string) i18n.ID {
	return i18n.ID("toolkit." + strings.ReplaceAll(strings.ToLower(key), " ", "-"))
}
