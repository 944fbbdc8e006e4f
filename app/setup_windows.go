package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"

	"nbferry/app/internal/installation"
	"nbferry/app/internal/profileio"
)

// What follows is the work of the installer and the uninstaller, which run a copy of the command line from a temporary folder.

const (
	commandProgram = "nbferry.exe"
	windowProgram  = "nbferry-desktop.exe"
)

// Install puts the files in release into folder. It leaves a copy that is running from there alone.
func (a *App) Install(release, folder string) error {
	f := installation.Folder(folder)
	err := f.Install(os.DirFS(release))
	if !errors.Is(err, installation.NotUndoneError{}) {
		a.sweep(f)
	}
	return err
}

// Register makes an installed folder known to Windows.
func (*App) Register(folder string) error {
	window := filepath.Join(folder, windowProgram)
	return errors.Join(addToPath(folder), registerFileType(profileio.Extension, progID, window), moveLoginEntry(window))
}

// Uninstall undoes Install. It ends nbferry if that runs from folder, and stops no job.
func (a *App) Uninstall(ctx context.Context, folder string) error {
	f := installation.Folder(folder)
	if runsFrom(f) {
		if err := a.QuitInstalled(ctx, folder); err != nil {
			a.log.Warn("uninstalling while nbferry runs", "error", err)
		}
	}
	defer a.sweep(f)
	// The uninstaller deletes itself. Where it is run in place, it holds its own file open, which then cannot even be moved.
	return f.Remove("uninstall.exe")
}

// Unregister undoes Register, turns Start at login off, and takes nbferry out of the ssh config. What belongs to a copy in another folder stays.
func (a *App) Unregister(folder string) error {
	// A line that stays does no harm, so this is no reason to fail.
	if err := a.Editors().RemoveLineOf(filepath.Join(folder, commandProgram)); err != nil {
		a.log.Warn("the ssh config keeps nbferry's line", "error", err)
	}
	window := filepath.Join(folder, windowProgram)
	return errors.Join(removeFromPath(folder), unregisterFileType(profileio.Extension, progID, window), removeLoginEntryOf(window))
}

// IsRunning reports whether the user has a window or a broker, of any version.
func (a *App) IsRunning() bool { return !isFree(a.brokerLock()) || !isFree(a.windowLock()) }

// QuitInstalled is Quit for a restart after Install. It also waits for the window, which would otherwise answer the next launch as it goes.
func (a *App) QuitInstalled(ctx context.Context, folder string) error {
	f := installation.Folder(folder)
	defer a.sweep(f)
	ctx, cancel := context.WithTimeoutCause(ctx, brokerTimeout, a.timeoutProblem())
	defer cancel()
	for a.IsRunning() {
		if _, err := a.Quit(ctx); err != nil {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	// A program outlives its locks by a moment. A command that needs no broker may stay for good.
	ctx, cancel = context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	for runsFrom(f) {
		if pause(ctx) != nil {
			break
		}
	}
	return nil
}

func runsFrom(f installation.Folder) bool {
	return slices.ContainsFunc(f.Programs(commandProgram, windowProgram), isRunning)
}

// isRunning goes by the refusal to write to a program that is loaded.
func isRunning(program string) bool {
	file, err := os.OpenFile(program, os.O_WRONLY, 0)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

const runOnceKey = `Software\Microsoft\Windows\CurrentVersion\RunOnce`

// sweep leaves the programs that are still running for Windows to delete at the next login. Having them deleted at the next
// start would take an administrator, and cmd.exe would flash a console. This is how Windows's own IExpress cleans up.
func (a *App) sweep(f installation.Folder) {
	system, err := windows.GetSystemDirectory()
	gone, left := f.Sweep()
	for _, folder := range gone {
		err = errors.Join(err, deleteRegistryValue(runOnceKey, filepath.Base(folder)))
	}
	for _, folder := range left {
		line := filepath.Join(system, "rundll32.exe") + " " + filepath.Join(system, "advpack.dll") + `,DelNodeRunDLL32 "` + folder + `"`
		err = errors.Join(err, setRegistryText(runOnceKey, filepath.Base(folder), line))
	}
	if err != nil {
		a.log.Warn("replaced programs stay until the next installation", "error", err)
	}
}
