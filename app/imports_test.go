// One run checks every system's files. It needs the go command, which Wine lacks.

//go:build unix

package app

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each part, the other parts that it may import. A package belongs to the part
// with the longest name that it is in. A name that begins with a dot is under app/internal, and one with a
// tilde under app/gui/internal.
var mayImport = map[string]string{
	"cmd/nbferry":         "app app/cli",
	"cmd/nbferry-desktop": "app app/gui app/gui/software assets",
	"app":                 ".broker .broker/port .broker/sshd .control .editors .installation .session .settings .profileio .vault .i18n .wsl notebook tunnel",
	"app/cli":             api + " .editors .instructions .wsl",
	".control":            api,
	".pages":              ".session .i18n .broker/port notebook docs",
	".results":            ".session .i18n .files notebook",
	".vault":              ".session tunnel",

	// No section of the window imports another: app/gui joins them.
	"app/gui":      section + " ~work ~files ~clusters ~editor ~batch ~class ~preferences ~tray ~prompt",
	"~work":        section,
	"~files":       section + " .results",
	"~clusters":    section,
	"~editor":      section,
	"~batch":       section,
	"~class":       section + " .instructions",
	"~preferences": section,
	"~tray":        section,
	"~prompt":      api + " ~forms ~frame ~msg ~ui",
	"~actions":     api + " .editors .pages .results ~prompt ~forms ~frame ~status ~msg ~ui ~native",
	"~forms":       api + " ~frame ~msg ~ui",
	"~frame":       api + " .editors ~msg ~ui ~native",
	"~status":      api + " ~msg",
	"~msg":         ".session .i18n notebook",
	"~ui":          "assets",
	"~native":      "",

	"app/gui/software": "",

	".broker":         api + " .files .broker/advisor .broker/cluster .broker/copying .broker/forward .broker/sshd .broker/tab .broker/port .broker/store .broker/machine .broker/timing .broker/tracker",
	".broker/advisor": api + " .files .broker/cluster .broker/store .broker/machine .broker/timing .broker/tracker",
	".broker/copying": api + " .files .files/reconcile .broker/cluster .broker/machine .broker/timing .broker/tracker",
	".broker/forward": api + " .broker/cluster .broker/port .broker/machine .broker/timing .broker/tracker",
	".broker/sshd":    ".session .i18n notebook",
	".broker/tab":     api + " .broker/machine .broker/tracker",
	".broker/cluster": api + " .broker/store .broker/machine .broker/timing .broker/tracker",
	".broker/store":   api + " .broker/machine",
	".broker/machine": ".session .settings .profileio .i18n notebook .broker/timing",
	".broker/timing":  "tunnel",
	".broker/port":    ".i18n .wsl",
	".broker/tracker": "",

	".editors":         api,
	".files":           ".files/reconcile notebook",
	".files/reconcile": "notebook",
	".installation":    ".i18n",
	".instructions":    api,
	".session":         ".settings .profileio .i18n notebook tunnel",
	".profileio":       ".settings assets notebook tunnel",
	".settings":        "assets notebook tunnel",
	".i18n":            "assets",
	".wsl":             "",
	"assets":           "",
	"docs":             "",
	"notebook":         "",
	"tunnel":           "",
}

// anyPart may import the one way to this computer's files.
const anyPart = "nbferry/notebook/disk"

// api is the broker's calls, with the types that they carry.
const api = ".session .settings .profileio .i18n notebook tunnel"

// section is what a section of the window may use.
const section = api + " assets .editors .wsl ~actions ~prompt ~forms ~frame ~status ~msg ~ui ~native"

// pure parts do no I/O, start nothing and share nothing.
var pure = map[string][]string{
	".broker/machine":  {"net", "os", "sync", "io", "context"},
	".files/reconcile": {"net", "os", "sync", "io", "context", "time"},
	".session":         {"net", "os", "sync"},
}

// onlyIn names the parts that may import a library.
var onlyIn = map[string][]string{
	"fyne.io":                       strings.Fields("cmd/nbferry-desktop app/gui app/gui/software ~work ~files ~clusters ~editor ~batch ~class ~preferences ~tray ~prompt ~actions ~forms ~frame ~ui ~native"),
	"golang.org/x/crypto/ssh":       {"tunnel", ".broker/sshd"},
	"github.com/yuin/goldmark":      {".pages"},
	"github.com/pkg/browser":        {"app"},
	"github.com/zalando/go-keyring": {".vault"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func folderOf(part string) string {
	return "nbferry/" + strings.NewReplacer(".", "app/internal/", "~", "app/gui/internal/").Replace(part)
}

func partOf(path string) (part string) {
	for name := range mayImport {
		if within(path, folderOf(name)) && len(folderOf(name)) > len(folderOf(part)) {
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
				if !allowed(from, path) || within(paths[0], "nbferry/notebook/scheduler") && within(path, "nbferry/notebook/apps") {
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
	if slices.ContainsFunc(pure[from], func(library string) bool { return within(path, library) }) {
		return false
	}
	to := partOf(path)
	return !within(path, "nbferry") || path == anyPart || to == from || slices.Contains(strings.Fields(mayImport[from]), to)
}
