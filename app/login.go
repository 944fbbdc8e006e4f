package app

import (
	"os"
	"regexp"
	"strings"

	"nbferry/app/internal/session"
)

const (
	loginFailed        session.Code = "start-at-login-failed"
	loginFromTemporary session.Code = "start-at-login-unsettled"
)

// StartsAtLogin reports whether the system starts this very program when the user logs in.
func (a *App) StartsAtLogin() bool {
	command, err := a.loginCommand()
	return err == nil && hasLoginEntry(command)
}

// SetStartAtLogin has the system start this program, in the tray, at each login, or no longer.
func (a *App) SetStartAtLogin(on bool) error {
	command, err := a.loginCommand()
	switch {
	case !on:
		err = removeLoginEntry()
	case err != nil:
	case isTemporary(command[0]):
		return session.NewProblem(loginFromTemporary, nil, command[0])
	default:
		err = addLoginEntry(command)
	}
	if err != nil {
		return session.NewProblem(loginFailed, nil, err.Error())
	}
	return nil
}

func (a *App) loginCommand() ([]string, error) {
	program, err := os.Executable()
	command := []string{program, "--hidden"}
	if os.Getenv(homeVariable) != "" {
		command = append(command, "--home="+a.folders.config)
	}
	return command, err
}

// inDiskImage matches a notarised app that was opened where it came, which macOS does not move elsewhere first.
var inDiskImage = regexp.MustCompile(`^/Volumes/nbferry( \d+)?/nbferry\.app/`)

// isTemporary knows the places that are gone by the next login: where macOS runs a downloaded
// app that has not been moved, its disk image, and where Windows runs one from inside its zip.
func isTemporary(program string) bool {
	_, inTemp, _ := strings.Cut(strings.ToLower(program), `\appdata\local\temp\`)
	return inDiskImage.MatchString(program) || strings.Contains(program, "/AppTranslocation/") || strings.Contains(inTemp, ".zip")
}
