package app

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each part, the other parts that it may import. A package
// belongs to the part with the longest name that it is in.
var mayImport = map[string][]string{
	"cmd/nbferry":            {"app", "app/cli"},
	"cmd/nbferry-desktop":    {"app", "app/gui", "assets"},
	"app":                    {"app/internal/control", "app/internal/session", "app/internal/settings", "app/internal/vault", "app/internal/i18n", "tunnel"},
	"app/cli":                {"app/internal/session", "app/internal/settings", "app/internal/i18n", "app/internal/profileio", "notebook", "tunnel"},
	"app/gui":                {"app/internal/session", "app/internal/settings", "app/internal/i18n", "app/internal/profileio", "notebook", "tunnel", "assets"},
	"app/internal/control":   {"app/internal/session", "app/internal/settings", "app/internal/i18n", "app/internal/profileio", "notebook", "tunnel"},
	"app/internal/vault":     {"app/internal/session", "tunnel"},
	"app/internal/profileio": {"app/internal/settings", "assets", "notebook", "tunnel"},
	"app/internal/session":   {"app/internal/settings", "app/internal/i18n", "app/internal/profileio", "notebook", "tunnel"},
	"app/internal/settings":  {"assets", "notebook", "tunnel"},
	"app/internal/i18n":      {"assets"},
	"assets":                 {},
	"notebook":               {},
	"tunnel":                 {},
}

// onlyIn names the parts that may import a library.
var onlyIn = map[string][]string{
	"fyne.io":                       {"app/gui", "cmd/nbferry-desktop"},
	"golang.org/x/crypto/ssh":       {"tunnel"},
	"github.com/pkg/browser":        {"app"},
	"github.com/zalando/go-keyring": {"app/internal/vault"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func partOf(path string) (part string) {
	for name := range mayImport {
		if within(path, "nbferry/"+name) && len(name) > len(part) {
			part = name
		}
	}
	return part
}

func TestImportsRunOneWay(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-e", "-buildvcs=false", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
		list.Dir, list.Env = "..", append(list.Environ(), "GOOS="+system, "CGO_ENABLED=1")
		out, err := list.Output()
		if err != nil || !strings.Contains(string(out), "nbferry/cmd/nbferry ") {
			t.Fatalf("go list gave %v, and:\n%s", err, out)
		}
		for line := range strings.Lines(string(out)) {
			paths := strings.Fields(line)
			from := partOf(paths[0])
			if from == "" {
				t.Errorf("%s is in no part of the layout", paths[0])
			}
			for _, path := range paths[1:] {
				if !allowed(from, path) {
					t.Errorf("on %s, %s imports %s", system, paths[0], path)
				}
			}
		}
	}
}

func allowed(from, path string) bool {
	for library, parts := range onlyIn {
		if within(path, library) {
			return slices.Contains(parts, from)
		}
	}
	to := partOf(path)
	return !within(path, "nbferry") || to == from || slices.Contains(mayImport[from], to)
}
