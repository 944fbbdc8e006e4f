package gui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"nbferry/app/internal/editors"
	"nbferry/app/internal/session"
)

// Editors are the real ones, on a computer that is all in the home folder and starts no program.
func (w *world) Editors() *editors.Computer {
	return &editors.Computer{
		GOOS: runtime.GOOS, Root: w.home, Path: filepath.Join(w.home, "editor", "bin"), Getenv: func(string) string { return ":0" },
		Home: w.home, AccountHome: w.home, Config: w.home, State: filepath.Join(w.home, "state"), Command: exec.CommandContext,
		HostBlocks: func(aliases ...session.SSHAlias) (blocks string, _ error) {
			for _, alias := range aliases {
				blocks += "Host " + string(alias) + "\n"
			}
			return blocks, nil
		},
		Start: func(cmd *exec.Cmd) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			name := strings.ToLower(strings.TrimSuffix(filepath.Base(cmd.Path), ".exe"))
			w.edited = append(w.edited, strings.TrimPrefix(name, "vs")+" "+cmd.Args[len(cmd.Args)-1])
			return nil
		},
	}
}

func (w *world) Enter(ctx context.Context, _ session.Caller, id session.ID) (session.Session, error) {
	c, err := w.await(ctx, &call{name: "enter " + string(id)})
	return c.opened.Session, err
}

// withEditors adds them to the usual settings.
func withEditors(names ...string) func(*world) {
	return func(w *world) {
		usual(w)
		for _, name := range names {
			w.install(name)
		}
	}
}

func (w *world) install(name string) {
	w.put("editor/"+map[string]string{"code": "Code.exe", "cursor": "Cursor.exe", "codium": "VSCodium.exe"}[name], "")
	w.put("editor/bin/"+name+map[string]string{"windows": ".cmd"}[runtime.GOOS], "")
}

func (w *world) put(name, text string) {
	path := filepath.Join(w.home, name)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
		panic("cannot write " + path)
	}
}
