package app

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/pkg/browser"
)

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

// openDefaultBrowser asks the system for the browser that the user has chosen there.
func openDefaultBrowser(url string) error {
	switch {
	case runtime.GOOS == "windows" || runtime.GOOS == "darwin":
		// These hand the link over and return.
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
