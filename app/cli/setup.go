package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"nbferry/app/cli/internal/format"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// Installable is what Local also is on Windows, where the installer leaves its work to this program.
type Installable interface {
	Install(release, folder string) error
	Register(folder string) error
	Uninstall(ctx context.Context, folder string) error
	Unregister(folder string) error
	IsRunning() bool
	QuitInstalled(ctx context.Context, folder string) error
}

// setup has the hidden commands that assets/packaging/templates/installer.nsi runs. Only the installer of the same release does, so they may change.
func (in *invocation) setup() []*cobra.Command {
	local, ok := in.local.(Installable)
	if !ok {
		return nil
	}
	// step takes whole paths. Its answer or its error goes into a file, in UTF-16, as NSIS only guesses at the encoding of what is printed.
	var answerFile string
	step := func(name string, paths int, run func(ctx context.Context, paths []string) (string, error)) *cobra.Command {
		return in.command("setup", name, paths, paths, func(ctx context.Context, args []string) error {
			for i, path := range args {
				if !filepath.IsAbs(path) {
					return misuse("whole-path", "Path", path)
				}
				args[i] = filepath.Clean(path)
			}
			answer, err := run(ctx, args)
			if err != nil {
				answer = i18n.Clip(problemOf(err).Message, 500)
			}
			if answerFile == "" {
				return err
			}
			text, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(answer)) // It replaces what is not UTF-8.
			return errors.Join(err, os.WriteFile(answerFile, text, 0o600))
		})
	}
	cmd := group("setup",
		step("install", 2, func(_ context.Context, paths []string) (string, error) { return "", local.Install(paths[0], paths[1]) }),
		step("register", 1, func(_ context.Context, paths []string) (string, error) { return "", local.Register(paths[0]) }),
		step("uninstall", 1, func(ctx context.Context, paths []string) (string, error) { return "", local.Uninstall(ctx, paths[0]) }),
		step("unregister", 1, func(_ context.Context, paths []string) (string, error) { return "", local.Unregister(paths[0]) }),
		step("quit", 1, func(ctx context.Context, paths []string) (string, error) {
			return "", local.QuitInstalled(ctx, paths[0])
		}),
		step("running", 0, func(context.Context, []string) (string, error) { return i18n.When(local.IsRunning(), "running"), nil }),
		step("jobs", 0, func(context.Context, []string) (string, error) { return jobLines(live(in.local.StoredSessions())), nil }))
	cmd.PersistentFlags().StringVar(&answerFile, "answer", "", format.Message("flag.answer"))
	cmd.Hidden = true
	return []*cobra.Command{cmd}
}

// jobLines are few and short, as a string of NSIS holds 1024 characters.
func jobLines(sessions []session.Session) string {
	const most = 5
	var lines []string
	for _, s := range sessions[:min(len(sessions), most)] {
		job := i18n.When(s.JobID != "", format.Message("setup.job", "ID", s.JobID))
		lines = append(lines, "• "+i18n.Join(", ", i18n.Clip(s.Profile, 30), i18n.Clip(s.Cluster, 30), job))
	}
	if len(sessions) > most {
		lines = append(lines, i18n.Count("cli.setup.more", len(sessions)-most))
	}
	return strings.Join(lines, "\n")
}
