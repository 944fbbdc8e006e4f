// Command nbferry-desktop is nbferry's window and tray. Given a file, it offers to import it.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"

	"nbferry/app"
	"nbferry/app/gui"
)

// metadata repeats FyneApp.toml, which a plain go build does not read.
var metadata = fyne.AppMetadata{ID: "io.nbferry.desktop", Name: "nbferry", Migrations: map[string]bool{"fyneDo": true}}

func main() {
	if err := run(); err != nil && !errors.Is(err, app.ErrWindowShown) {
		gui.Explain(context.Background(), err)
		os.Exit(1)
	}
}

func run() error {
	if err := checkGraphics(); err != nil {
		return err
	}
	local, err := app.New()
	if err != nil {
		return err
	}
	slog.SetDefault(local.Log())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	knocks, leave, err := local.ClaimWindow(ctx, append(os.Args[1:], "")[0])
	if err != nil {
		return err
	}
	defer leave()
	service, release, err := local.Host(ctx)
	if err != nil {
		return err
	}
	defer release()
	fyneapp.SetMetadata(metadata)
	return gui.Run(ctx, fyneapp.NewWithID(metadata.ID), service, local, knocks)
}
