//go:build !ci

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"io"
	"os"
	"testing"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"

	"nbferry/app"
	"nbferry/app/gui"
	"nbferry/app/gui/testdata/countdown"
	"nbferry/app/gui/testdata/sight"
)

// asApp makes the test binary run main. The test then clicks with the X server's own
// pointer, and asks the app only for where its words are on the screen.
const asApp = "NBFERRY_TEST_AS_APP"

func TestMain(m *testing.M) {
	if os.Getenv(asApp) != "" {
		go describeWindow(os.Stdin, os.Stdout)
		if ended := os.Getenv(onCountdown); ended != "" {
			runOnCountdown(ended)
		} else {
			main()
		}
		return
	}
	m.Run()
}

// systemQuestions are about what only a program on the app's own system can see.
var systemQuestions map[string]func(*json.Encoder) error

// Windows's questions.
const (
	askMenu         = "what the tray's open menu has"
	askLeave        = "whether that menu was told to close"
	askNotification = "whether a notification is shown"
	askClick        = "whether it was clicked"
)

type menuEntry struct {
	Label            string
	Enabled, Pointed bool
	Middle           image.Point
}

// describeWindow answers each other line with what the window shows.
func describeWindow(requests io.Reader, answers io.Writer) {
	var firstSize fyne.Size
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		if ask := systemQuestions[lines.Text()]; ask != nil {
			if ask(json.NewEncoder(answers)) != nil {
				return
			}
			continue
		}
		var view sight.View
		fyne.DoAndWait(func() {
			canvas := fyne.CurrentApp().Driver().AllWindows()[0].Canvas()
			if firstSize = cmp.Or(firstSize, canvas.Size()); canvas.Size() != firstSize {
				fmt.Fprintln(os.Stderr, "the window went by itself from", firstSize, "to", canvas.Size())
			}
			if fyne.CurrentApp().Lifecycle().(interface{ OnStopped() func() }).OnStopped() != nil {
				fmt.Fprintln(os.Stderr, "Fyne has a hook for its stop, which can make Quit hang")
			}
			view = sight.Of(canvas)
			for i := range view {
				x, y := canvas.PixelCoordinateForPosition(view[i].Middle)
				view[i].Middle = fyne.NewPos(float32(x), float32(y))
			}
		})
		if json.NewEncoder(answers).Encode(view) != nil {
			return
		}
	}
}

// onCountdown names the folder of a countdown.Broker, for the app to use in the place of the real one.
const onCountdown = "NBFERRY_TEST_COUNTDOWN"

func runOnCountdown(ended string) {
	local, err := app.New()
	if err == nil {
		fyneapp.SetMetadata(metadata)
		err = gui.Run(context.Background(), fyneapp.NewWithID(metadata.ID), countdown.Service(ended), local, nil, false)
	}
	if err != nil {
		panic(err)
	}
}
