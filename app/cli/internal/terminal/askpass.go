package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// An askpass is a program that shows its argument and prints the answer.
type askpass struct {
	program string
	stderr  io.Writer
}

// askpassRule reads the environment as OpenSSH does: whether the program may be
// used at all, and whether it comes before a terminal.
func askpassRule(getenv func(string) string) (allowed, first bool) {
	allowed = getenv("DISPLAY") != "" || getenv("WAYLAND_DISPLAY") != ""
	switch strings.ToLower(getenv("SSH_ASKPASS_REQUIRE")) {
	case "force":
		return true, true
	case "prefer":
		return allowed, allowed
	case "never":
		return false, false
	}
	return allowed, false
}

var errDeclined = errors.New("the question was dismissed")

func (a askpass) ask(ctx context.Context, text string, _ bool) (string, error) {
	text = notebook.PlainText(text)
	// A banner that begins with a line of dashes must not be read as an option.
	if strings.HasPrefix(text, "-") {
		text = " " + text
	}
	var answer bytes.Buffer
	cmd := exec.CommandContext(ctx, a.program, text)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &answer, a.stderr, time.Second
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || ctx.Err() != nil {
		return "", errDeclined
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", session.NewProblem("askpass-failed", nil, err.Error())
	}
	line, _, _ := strings.Cut(answer.String(), "\n")
	return strings.TrimSuffix(line, "\r"), nil
}
