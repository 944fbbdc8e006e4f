package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"
)

const keyCtrlC = 3

// A terminal is the process's own, whatever its streams are redirected to. It takes one question at a time.
type terminal struct {
	ctrlC chan<- struct{}
	hold  func(on bool)

	keys, screen *os.File
	editor       *term.Terminal
	// typed is a read that is under way. It cannot be interrupted on every system,
	// so one that a question gave up on serves the next.
	typed chan []byte
	// asking is the context of the current question.
	asking context.Context
}

// open reports whether there is a terminal.
func (t *terminal) open() bool {
	if t.editor != nil {
		return true
	}
	keysPath, screenPath := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		keysPath, screenPath = "CONIN$", "CONOUT$"
	}
	keys, err := os.OpenFile(keysPath, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	screen, err := os.OpenFile(screenPath, os.O_RDWR, 0)
	if err != nil {
		_ = keys.Close()
		return false
	}
	t.keys, t.screen = keys, screen
	t.editor = term.NewTerminal(t, "")
	return true
}

func (t *terminal) close() {
	// Closing a file that is being read can wait for that read.
	if t.editor != nil && t.typed == nil {
		_, _ = t.keys.Close(), t.screen.Close()
	}
}

// ask shows text, whose last line is the prompt, and reads one line.
func (t *terminal) ask(ctx context.Context, text string, echo bool) (string, error) {
	t.hold(true)
	defer t.hold(false)
	text = printable(text)
	cut := strings.LastIndexByte(text, '\n') + 1
	if _, err := io.WriteString(t.screen, text[:cut]); err != nil {
		return "", err
	}
	before, err := term.MakeRaw(int(t.keys.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(t.keys.Fd()), before) }()
	if width, height, err := term.GetSize(int(t.screen.Fd())); err == nil && width > 0 {
		_ = t.editor.SetSize(width, height)
	}

	t.asking = ctx
	var line string
	if echo {
		t.editor.SetPrompt(text[cut:])
		line, err = t.editor.ReadLine()
	} else {
		line, err = t.editor.ReadPassword(text[cut:])
	}
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		// What was half typed must not begin the next answer.
		t.editor = term.NewTerminal(t, "")
		_, _ = io.WriteString(t.screen, "\r\n")
		return "", err
	}
	return line, nil
}

// Read gives the line editor its keys.
func (t *terminal) Read(into []byte) (int, error) {
	if t.typed == nil {
		typed := make(chan []byte, 1)
		t.typed = typed
		go func() {
			keys := make([]byte, 64)
			n, _ := t.keys.Read(keys)
			typed <- keys[:n]
		}()
	}
	select {
	case <-t.asking.Done():
		return 0, t.asking.Err()
	case keys := <-t.typed:
		t.typed = nil
		if len(keys) == 0 {
			return 0, io.EOF
		}
		if !slices.Contains(keys, keyCtrlC) {
			return copy(into, keys), nil
		}
	}
	select {
	case t.ctrlC <- struct{}{}:
	default:
	}
	// The command ends the question, so that it counts as interrupted and not as declined.
	<-t.asking.Done()
	return 0, t.asking.Err()
}

func (t *terminal) Write(text []byte) (int, error) { return t.screen.Write(text) }

// attended reports whether a person is at the command's own streams, rather than a script.
func (in *invocation) attended() bool {
	stdin, ok := in.Stdin.(*os.File)
	stderr, alsoOK := in.Stderr.(*os.File)
	return ok && alsoOK && term.IsTerminal(int(stdin.Fd())) && term.IsTerminal(int(stderr.Fd())) && in.terminal.open()
}
