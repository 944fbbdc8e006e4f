package gui

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestEveryMessageInTheCodeIsInTheCatalogue(t *testing.T) {
	files, err := filepath.Glob("internal/*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	use := regexp.MustCompile(`\b(msg\.(?:Text|With|WithValue|IfValue|Count)|Try)\("([a-z.-]*[a-z])"[,)]`)
	var checked int
	for _, file := range append(files, "gui.go") {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range use.FindAllStringSubmatch(string(source), -1) {
			if checked++; !i18n.Has(i18n.ID("gui." + m[2])) {
				t.Errorf("%s uses gui.%s, which the catalogue lacks", file, m[2])
			}
		}
	}
	for _, key := range toolkitKeys {
		if !i18n.Has("gui." + toolkitID(key)) {
			t.Errorf("the catalogue lacks Fyne's %q", key)
		}
	}
	if checked == 0 {
		t.Error("the pattern finds no message")
	}
}

func TestWhatTheFormSpellsReadsBack(t *testing.T) {
	for language, want := range map[i18n.Language]string{
		i18n.English: "1 core · 1.5 GB · 2 GPUs · 2 days 1 h 30 min 5 s",
		i18n.French:  "1 cœur · 1,5\u00a0Go · 2 GPU · 2 jours 1\u00a0h 30\u00a0min 5\u00a0s",
	} {
		t.Run(string(language), func(t *testing.T) {
			defer i18n.SpeakInTest(language)()
			r, err := settings.Change{"cpus-per-task": "1", "mem": "1536M", "gpus": "2", "time": "2-1:30:5"}.Apply(notebook.Request{})
			require.NoError(t, err)
			require.Equal(t, want, session.SpellResources(r))

			readBack := func(name, text string) (r notebook.Request) {
				field, _ := settings.FieldNamed(name)
				require.NoError(t, field.SetFromForm(&r, text))
				return r
			}
			for _, m := range []scheduler.Memory{1, 512, 1024, 1536, 4800, 1<<20 + 512} {
				require.Equal(t, session.SpellMemory(m), session.SpellMemory(readBack("mem", session.SpellMemory(m)).Memory))
			}
			for _, d := range []time.Duration{time.Second, 90 * time.Minute, 24 * time.Hour, time.Duration(r.Time)} {
				require.Equal(t, scheduler.Duration(d), readBack("time", i18n.Duration(d)).Time)
			}
			for _, g := range []scheduler.GPUs{{Count: 1}, {Count: 2}, {Model: "a100_1g.5gb", Count: 3}} {
				require.Equal(t, g, readBack("gpus", session.SpellGPUs(g)).GPUs)
			}
		})
	}
}
