//go:build tour && linux && cgo && !ci

package gui

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/assets"
	"nbferry/testdata/testbed"
)

const (
	// tourFolder names the folder for the pictures.
	tourFolder = "NBFERRY_TEST_TOUR"
	// tourScenes, if set, is a pattern for the scenes to play.
	tourScenes = "NBFERRY_TEST_SCENES"
	// inWindow makes the test binary open the real window, for the scenes to play in.
	inWindow = "NBFERRY_TEST_IN_WINDOW"
)

// oneWindowApp gives every scene the same window, as the app ends with the one that closes.
type oneWindowApp struct {
	fyne.App
	window fyne.Window
}

func (a oneWindowApp) NewWindow(string) fyne.Window { return a.window }

var realApp oneWindowApp

func TestMain(m *testing.M) {
	if os.Getenv(inWindow) == "" {
		m.Run()
		return
	}
	fyneapp.SetMetadata(fyne.AppMetadata{ID: "nbferry.tour", Migrations: map[string]bool{"fyneDo": true}})
	realApp.App = fyneapp.New()
	realApp.window = realApp.App.NewWindow("nbferry")
	realApp.Lifecycle().SetOnStarted(func() { go func() { os.Exit(m.Run()) }() })
	realApp.Run()
}

// TestTour draws every scene in the real window, in each language, theme and size. "make tour" runs it.
func TestTour(t *testing.T) {
	folder := os.Getenv(tourFolder)
	require.NotEmpty(t, folder, "run it with make tour")
	if os.Getenv(inWindow) != "" {
		playInWindow(t, folder)
		return
	}
	for _, locale := range []string{"en_US", "fr_CA"} {
		for _, variant := range []string{"light", "dark"} {
			for _, size := range []string{"1", "2", "small"} {
				name, scale := fmt.Sprintf("%s-%s-%s", locale[:2], variant, size), cmp.Or(map[string]int{"2": 2}[size], 1)
				t.Run(name, func(t *testing.T) {
					screen := testbed.Desktop(t, testbed.DesktopOptions{NoKeyring: true, Size: image.Pt(1366, 768).Mul(scale)})
					pictures := filepath.Join(folder, name)
					require.NoError(t, errors.Join(os.RemoveAll(pictures), os.MkdirAll(pictures, 0o700)))
					cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTour$/("+os.Getenv(tourScenes)+")")
					cmd.Env = append(screen.Env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), inWindow+"=1", tourFolder+"="+pictures,
						"NBFERRY_TEST_ANY_LANG=1", "LANG="+locale+".UTF-8", "FYNE_THEME="+variant, fmt.Sprint("FYNE_SCALE=", scale))
					out, err := cmd.CombinedOutput()
					require.NoError(t, err, "%s", out)
					makeContactSheets(screen, pictures)
				})
			}
		}
	}
}

// makeContactSheets makes one at a time, as all the pictures at double scale are more than ImageMagick will hold.
func makeContactSheets(screen *testbed.Screen, folder string) {
	pictures, _ := filepath.Glob(filepath.Join(folder, "*.png"))
	montage := strings.Fields("montage -label %t -tile 3x -geometry 660x520+4+4 -background gray60")
	for i, nine := range slices.Collect(slices.Chunk(pictures, 9)) {
		screen.Run(slices.Concat(montage, nine, []string{fmt.Sprintf("%s-%02d.jpg", folder, i+1)})...)
	}
}

func playInWindow(t *testing.T, folder string) {
	all := scenes()
	// These differ only in their words, so one look for each language will do.
	if strings.HasSuffix(folder, "light-1") {
		all = append(all, problemScenes(t)...)
	}
	for i, sc := range all {
		t.Run(sc.name, func(t *testing.T) {
			v := &tourist{world: newWorld(t), t: t, do: fyne.DoAndWait}
			sc.prepare(v.world)
			var err error
			v.do(func() { v.u, err = open(t.Context(), realApp, session.ServiceOf(v.world), v.world, v.world) })
			require.NoError(t, err)
			defer v.do(func() {
				for overlays := realApp.window.Canvas().Overlays(); overlays.Top() != nil; {
					overlays.Remove(overlays.Top())
				}
			})
			defer v.u.Win.Close()
			if strings.HasSuffix(folder, "small") {
				v.do(func() { realApp.window.Resize(ui.SmallestWindow) })
			}
			var id []byte
			v.until("window", func() bool {
				id, _ = exec.CommandContext(t.Context(), "xdotool", "search", "--onlyvisible", "--name", "^nbferry$").Output()
				return len(id) > 0
			})
			sc.play(v)
			time.Sleep(400 * time.Millisecond) // Nothing tells when a button's ripple is over.
			v.awaitFrame()
			picture := filepath.Join(folder, fmt.Sprintf("%03d-%s.png", i+1, sc.name))
			require.NoError(t, exec.CommandContext(t.Context(), "import", "-silent", "-window", strings.TrimSpace(string(id)), picture).Run())
		})
	}
}

// awaitFrame returns once all that has changed is on the screen. Fyne ticks its animations before it draws each frame.
func (v *tourist) awaitFrame() {
	ticks := make(chan bool, 3)
	frames := &fyne.Animation{Duration: time.Hour, Tick: func(float32) {
		select {
		case ticks <- true:
		default:
		}
	}}
	v.do(frames.Start)
	defer v.do(frames.Stop)
	for range cap(ticks) {
		<-ticks
	}
}

// problemScenes put every problem of the catalogue on a row, two to a picture.
func problemScenes(t *testing.T) (all []scene) {
	files, err := fs.Glob(assets.Translations, "translations/*.en.toml")
	require.NoError(t, err)
	args := i18n.Args{}
	var codes []string
	for _, file := range files {
		text, err := assets.Translations.ReadFile(file)
		require.NoError(t, err)
		for _, m := range regexp.MustCompile(`(?m)^\[problem\.([\w-]+)\]`).FindAllSubmatch(text, -1) {
			codes = append(codes, string(m[1]))
		}
		for _, m := range regexp.MustCompile(`\{\{\.(\w+)`).FindAllSubmatch(text, -1) {
			args[string(m[1])] = strings.ToUpper(string(m[1]))
		}
	}
	for pair := range slices.Chunk(codes, 2) {
		var ended []session.Session
		for _, code := range pair {
			s := notebookIn(session.Ended)
			if code == string(session.Finished) {
				s = batchIn(session.Ended)
			}
			ended = append(ended, failed(s, session.NewProblem(session.Code(code), args, "")))
		}
		all = append(all, rowsOf("problem-"+pair[0], ended...))
	}
	return all
}
