package editors

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A Plan is what it takes to open an editor.
type Plan struct {
	Editor Editor
	// Config is the file that the editor's ssh reads.
	Config string
	// NeedsLine is set where the user must first agree to AddLine, and Declined where they have said no.
	NeedsLine, Declined bool
	// Notes tell what the editor is about to ask for.
	Notes []string
}

// Plan chooses the named editor, or else the usual one, and brings nbferry's own file of hosts up to date. It changes nothing of the user's.
func (c *Computer) Plan(ctx context.Context, name string, target Target) (Plan, error) {
	e, err := c.choose(name)
	if err != nil {
		return Plan{}, err
	}
	// The editor's command would report success, and show nothing.
	if c.GOOS == "linux" && c.Getenv("DISPLAY") == "" && c.Getenv("WAYLAND_DISPLAY") == "" {
		return Plan{}, DidNotStart.About(e.Title, i18n.Text("editors.no-display"))
	}
	plan, before := Plan{Editor: e, Config: c.configOf(e)}, c.recall()
	if err := c.writeHosts(target); err != nil {
		return plan, err
	}
	reached, err := c.reaches(ctx, plan.Config, target.Alias)
	plan.NeedsLine, plan.Declined = !reached, !reached && before.Declined

	isNew, args := !slices.Contains(before.Opened, e.Name), i18n.Args{"Editor": e.Title, "Extension": e.extensionTitle}
	switch {
	case c.hasExtension(e):
	case !e.offersExtension:
		plan.Notes = append(plan.Notes, i18n.With("editors.install-extension", args))
	// Some builds have it inside them, so this is said only once.
	case isNew:
		plan.Notes = append(plan.Notes, i18n.With("editors.accept-extension", args))
	}
	if isNew {
		plan.Notes = append(plan.Notes, i18n.With("editors.first-time", args))
	}
	return plan, err
}

// Refusal is the problem of a plan whose line is not added, for the reason that the code gives.
func (p Plan) Refusal(code session.Code) *session.Problem { return aboutConfig(code, p.Config) }

// Open starts the editor on a folder of the job's, and does not wait for it.
func (c *Computer) Open(e Editor, target Target, folder string) error {
	if err := c.writeHosts(target); err != nil {
		return err
	}
	if err := c.start(e, arguments(target.Alias, folder)); err != nil {
		return DidNotStart.About(e.Title, session.CleanDetail(err.Error()))
	}
	// If this fails, the notes are only shown again.
	_ = c.remember(func(m *memory) error {
		m.Opened = append(slices.DeleteFunc(m.Opened, func(name string) bool { return name == e.Name }), e.Name)
		return nil
	})
	return nil
}

func (c *Computer) start(e Editor, args []string) error {
	cmd := c.Command(context.Background(), c.program(e), args...)
	cmd.Dir = c.Home
	// A terminal inside an editor sets these. With them the program would run as Node, or pass the folder to another computer.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ELECTRON_RUN_AS_NODE=") || strings.HasPrefix(variable, "VSCODE_IPC_HOOK_CLI=")
	})
	// Under WSL, a Linux editor would ask on its terminal whether it is wanted.
	cmd.Env = append(cmd.Env, "DONT_PROMPT_WSL_INSTALL=1")
	// A pipe would end with this process, before the editor does.
	logPath := filepath.Join(c.State, "editor.stderr")
	if log, err := os.Create(logPath); err == nil {
		defer log.Close()
		cmd.Stderr = log
	}
	if err := c.Start(cmd); err != nil {
		said, _ := settings.ReadFile(logPath)
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, said)
	}
	return nil
}

// arguments give the folder as a URI. After --remote, a name with a dot in it would be taken for a file's.
func arguments(alias session.SSHAlias, folder string) []string {
	authority := "ssh-remote+" + string(alias)
	if !path.IsAbs(folder) {
		return []string{"--new-window", "--remote", authority}
	}
	names := strings.Split(path.Clean(folder), "/")
	for i, name := range names {
		names[i] = strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	}
	return []string{"--folder-uri", "vscode-remote://" + authority + strings.Join(names, "/")}
}

// configOf is the ssh config that an editor reads. Settings that cannot be read count as none.
func (c *Computer) configOf(e Editor) string {
	var chosen struct {
		File string `json:"remote.SSH.configFile"`
	}
	data, _ := settings.ReadFile(filepath.Join(c.Config, e.product, "User", "settings.json"))
	if plain, err := hujson.Standardize([]byte(settings.PlainText(data))); err == nil {
		_ = json.Unmarshal(plain, &chosen)
	}
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(chosen.File), "~/"); inHome {
		return filepath.Join(c.Home, rest)
	}
	if filepath.IsAbs(chosen.File) {
		return filepath.Clean(chosen.File)
	}
	return c.UserConfig()
}

func (c *Computer) hasExtension(e Editor) bool {
	entries, _ := os.ReadDir(filepath.Join(c.Home, e.dotFolder, "extensions"))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		// A version follows the name. Other extensions' names begin with this one's.
		version, found := strings.CutPrefix(strings.ToLower(entry.Name()), e.extension+"-")
		return found && strings.IndexAny(version, "0123456789") == 0
	})
}
