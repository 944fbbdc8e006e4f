package link

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// commandOf reads a line as Windows's OpenSSH does: no shell sees it, and the program's path needs no quotes for its spaces.
func commandOf(line string, environ []string) (*exec.Cmd, error) {
	program, arguments, err := splitProgram(line, pathIn(environ))
	if err != nil {
		return nil, err
	}
	line = `"` + program + `"` + arguments
	// Windows would start cmd.exe by itself, and lose quotes on the way.
	if slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(filepath.Ext(program))) {
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		program, line = filepath.Join(system, "cmd.exe"), `cmd.exe /d /s /c "`+line+`"`
	}
	cmd := exec.Command(program)
	cmd.SysProcAttr = Detached()
	cmd.SysProcAttr.CmdLine = line
	return cmd, nil
}

var (
	quoted  = regexp.MustCompile(`^"([^"]*)"`)
	upToExe = regexp.MustCompile(`(?i)^(.*?\.exe)(?:\s|$)`)
	word    = regexp.MustCompile(`\S+`)
)

// splitProgram takes what is in quotes, or all up to .exe, or else the fewest words that name a program.
func splitProgram(line string, folders []string) (program, arguments string, _ error) {
	var readings [][2]string
	if found := quoted.FindStringSubmatch(line); found != nil {
		readings = append(readings, [2]string{found[1], line[len(found[0]):]})
	} else {
		if found := upToExe.FindStringSubmatch(line); found != nil {
			readings = append(readings, [2]string{found[1], line[len(found[1]):]})
		}
		for _, at := range word.FindAllStringIndex(line, -1) {
			readings = append(readings, [2]string{line[:at[1]], line[at[1]:]})
		}
	}
	if len(readings) == 0 {
		return "", "", errors.New("the ProxyCommand is empty")
	}
	for _, reading := range readings {
		if program := findProgram(reading[0], folders); program != "" {
			return program, reading[1], nil
		}
	}
	return "", "", fmt.Errorf("the ProxyCommand's program %s was not found", readings[0][0])
}

// findProgram does not look in the working folder, which is not the user's choice.
func findProgram(name string, folders []string) string {
	if filepath.IsAbs(name) {
		folders = []string{""}
	}
	for _, folder := range folders {
		if path := filepath.Join(folder, name); filepath.IsAbs(path) {
			if program, err := exec.LookPath(path); err == nil {
				return program
			}
		}
	}
	return ""
}

func pathIn(environ []string) []string {
	path := os.Getenv("PATH")
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.EqualFold(name, "PATH") {
			path = value
		}
	}
	return filepath.SplitList(path)
}
