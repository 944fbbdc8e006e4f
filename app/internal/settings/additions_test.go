package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nbferry/app/internal/settings"
)

func TestAdditionsStayWithTheirProfile(t *testing.T) {
	file := settings.NewFile(filepath.Join(t.TempDir(), "config.toml"))
	edit := func(change func(string) string) {
		t.Helper()
		text, _ := os.ReadFile(file.Path())
		if err := os.WriteFile(file.Path(), []byte(change(string(text))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	add := func(text string) { edit(func(before string) string { return before + text }) }
	want := func(what, profile, additions string) {
		t.Helper()
		if got := file.Additions(profile); got != additions {
			t.Errorf("%s: %q has the additions of %q, want %q", what, profile, got, additions)
		}
	}
	add("[profile.copy]\n[profile.thesis]\ntime = '2h'\n")
	want("at its first start", "Thesis", "thesis")
	edit(func(text string) string {
		return strings.Replace(text, "[profile.copy]", "[profile.copy]\nadditions = 'thesis'", 1)
	})
	want("copied in a text editor", "copy", "copy")
	edit(func(text string) string { return strings.Replace(text, "[profile.thesis]", "[profile.final]", 1) })
	want("renamed there", "final", "thesis")
	add("[profile.thesis]\n")
	want("a new one with the old name", "thesis", "thesis 2")
	want("the renamed one beside it", "final", "thesis")
	want("none", "", "")

	add("[profile.course]\n")
	if err := file.Update(func(s *settings.Settings) error { return s.ReplaceProfile("course", settings.Profile{Name: "Stats"}) }); err != nil {
		t.Fatal(err)
	}
	want("renamed in the window before any start had noted its name", "Stats", "course")
}
