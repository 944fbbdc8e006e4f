package app

import (
	"errors"
	"fmt"
	"net"
	neturl "net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pkg/browser"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/session"
	"nbferry/app/internal/wsl"
)

const noBrowser session.Code = "no-browser"

// openerWait is how long an opener is watched for failing at once. One that
// is the browser itself runs for as long as its window is open.
const openerWait = 300 * time.Millisecond

// OpenBrowser shows url in the user's browser, without waiting for it to close.
// BROWSER may list commands to try first; %s in one stands for the url.
func (a *App) OpenBrowser(url string) error {
	var failures []error
	for _, command := range slices.Concat(chosenOpeners(url), windowsOpeners(url)) {
		exited, err := startDetached(exec.Command(command[0], command[1:]...))
		if err == nil {
			err = earlyFailure(exited)
		}
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", command[0], err))
	}
	err := openDefaultBrowser(url)
	if err == nil {
		return nil
	}
	return session.NewProblem(noBrowser, nil, errors.Join(append(failures, err)...).Error())
}

// Loopback binds a port for pages that the browser is to show. Only this user can use it.
func (*App) Loopback(number int) (net.Listener, error) { return port.TCP(number) }

func chosenOpeners(url string) [][]string {
	var commands [][]string
	for _, entry := range filepath.SplitList(os.Getenv("BROWSER")) {
		command := strings.Fields(entry)
		if _, err := exec.LookPath(entry); err == nil {
			command = []string{entry} // a path that holds spaces
		}
		if len(command) == 0 {
			continue
		}
		if !strings.Contains(entry, "%s") {
			command = append(command, "%s")
		}
		for i := 1; i < len(command); i++ {
			command[i] = strings.ReplaceAll(strings.Trim(command[i], `"'`), "%s", url)
		}
		commands = append(commands, command)
	}
	return commands
}

// windowsOpeners lead out of WSL, which pkg/browser takes for any other Linux.
func windowsOpeners(url string) [][]string {
	if !wsl.Inside() {
		return nil
	}
	const handler = "url.dll,FileProtocolHandler"
	// WSL can be set to leave Windows's folders out of PATH.
	return [][]string{{"wslview", url}, {"rundll32.exe", handler, url}, {"/mnt/c/Windows/System32/rundll32.exe", handler, url}}
}

func earlyFailure(exited <-chan error) error {
	select {
	case err := <-exited:
		return err
	case <-time.After(openerWait):
		return nil
	}
}

// startDetached starts a process that outlives this one and its terminal.
func startDetached(cmd *exec.Cmd) (exited <-chan error, err error) {
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- cmd.Wait() }()
	return result, nil
}

// openerName is what this program is called when it is run again only to open a link.
const openerName = "nbferry-open-link"

// As an init, this serves every program that can call OpenBrowser.
func init() {
	// The opener gets the null device. It must not write into --json, or hold a pipe open that a script waits on.
	browser.Stdout, browser.Stderr = nil, nil
	if len(os.Args) != 2 || os.Args[0] != openerName {
		return
	}
	exited := make(chan error, 1)
	go func() { exited <- browser.OpenURL(os.Args[1]) }()
	if err := earlyFailure(exited); err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// forWindowsShell makes a path of a file's link, in which Windows would not read the escapes as UTF-8.
func forWindowsShell(link string) string {
	file, err := neturl.Parse(link)
	if err != nil || file.Scheme != "file" {
		return link
	}
	path := strings.ReplaceAll(file.Path, "/", `\`)
	if !strings.HasPrefix(path, `\\`) {
		path = strings.TrimPrefix(path, `\`)
	}
	// Without the closing backslash, Windows may run a program that is beside a folder and has its name.
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return strings.TrimSuffix(path, `\`) + `\`
	}
	return path
}

// openDefaultBrowser asks the system for the browser that the user has chosen there.
func openDefaultBrowser(url string) error {
	switch {
	// These two hand the link over and return.
	case runtime.GOOS == "windows":
		return browser.OpenURL(forWindowsShell(url))
	case runtime.GOOS == "darwin":
		return browser.OpenURL(url)
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		// xdg-open would start a text browser that nobody can see.
		return errors.New("there is no display")
	}
	// xdg-open can be the browser's parent until that is closed, and pkg/browser starts it in the
	// caller's process group. There Ctrl+C, or closing the terminal, would end the browser with all its tabs.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var stderr strings.Builder
	exited, err := startDetached(&exec.Cmd{Path: self, Args: []string{openerName, url}, Stderr: &stderr})
	if err != nil {
		return err
	}
	if err := <-exited; err != nil {
		return fmt.Errorf("the default browser: %s (%w)", &stderr, err)
	}
	return nil
}
