// Command nbferry-desktop is nbferry's window and tray. Given a file, it offers to import it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"github.com/spf13/pflag"

	"nbferry/app"
	"nbferry/app/gui"
	"nbferry/assets"
)

// Fyne itself reads FyneApp.toml only in builds made with its own tool.
var metadata = func() fyne.AppMetadata {
	p := assets.Product()
	return fyne.AppMetadata{ID: p.ID, Name: p.Name, Version: p.Version, Migrations: p.Migrations}
}()

func newFyneApp() (fyne.App, error) { return fyneapp.NewWithID(metadata.ID), nil }

func main() {
	asked, err := readArguments(os.Args[1:], os.Stdout)
	switch {
	case errors.Is(err, errAnswered):
		return
	case err != nil:
		gui.Explain(context.Background(), err)
		os.Exit(2)
	}
	if err := run(asked); err != nil && !errors.Is(err, app.ErrWindowShown) {
		gui.Explain(context.Background(), err)
		os.Exit(1)
	}
}

func run(asked arguments) error {
	if asked.home != "" {
		if err := os.Setenv("NBFERRY_HOME", asked.home); err != nil {
			return err
		}
	}
	newApp, err := checkGraphics()
	if err != nil {
		return err
	}
	local, err := app.New()
	if err != nil {
		return err
	}
	slog.SetDefault(local.Log())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	launches, leave, err := local.ClaimWindow(ctx, cmp.Or(asked.file, gui.FirstDocument()))
	if err != nil {
		return err
	}
	defer leave()
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(local.RegisterFileType)
	local.AdoptShellEnv(ctx)
	service, release, err := local.Host(ctx)
	if err != nil {
		return err
	}
	defer release()
	gui.OnLogout(release)
	fyneapp.SetMetadata(metadata)
	toolkit, err := newApp()
	if err != nil {
		return err
	}
	return gui.Run(ctx, toolkit, service, local, launches, asked.hidden)
}

type arguments struct {
	file string
	// hidden and home are for the entry that starts the app at login, which can set no variables.
	hidden bool
	home   string
}

// errAnswered means that a question such as --version was all that was asked.
var errAnswered = errors.New("answered")

func readArguments(args []string, stdout io.Writer) (asked arguments, err error) {
	flags := pflag.NewFlagSet(metadata.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&asked.hidden, "hidden", false, "")
	flags.StringVar(&asked.home, "home", "", "")
	version, help := flags.Bool("version", false, ""), flags.BoolP("help", "h", false, "")
	// macOS adds a process serial number the first time that it opens a downloaded app.
	err = flags.Parse(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-psn_") }))
	switch {
	case err != nil:
		return asked, fmt.Errorf("%w\n\n%s", err, gui.Usage())
	case *version:
		fmt.Fprintln(stdout, metadata.Name, metadata.Version, metadata.ID)
		return asked, errAnswered
	case *help:
		fmt.Fprintln(stdout, gui.Usage())
		return asked, errAnswered
	}
	asked.file = flags.Arg(0)
	return asked, nil
}
