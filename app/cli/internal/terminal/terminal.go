// Package terminal owns the command line's input and output: results and notes, questions on the
// terminal or through an askpass program, and the console of a remote shell. It knows no command.
package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"nbferry/app/cli/internal/format"
	"nbferry/notebook"
)

const keyCtrlC = 3

// A Terminal is the controlling terminal, whatever the streams are redirected to. It takes one question at a time.
type Terminal struct {
	// CtrlC receives a Ctrl-C that is typed at a prompt, where the terminal sends no signal for it.
	CtrlC chan struct{}
	stdin io.Reader
	out   *Output

	keys, screen *os.File
	editor       *term.Terminal
	// typed is a read that is under way. It cannot be interrupted on every system,
	// so the read of a cancelled question is reused by the next.
	typed chan []byte
	// asking is the context of the current question.
	asking context.Context
}

// New opens nothing until there is a question.
func New(stdin io.Reader, out *Output) *Terminal {
	return &Terminal{CtrlC: make(chan struct{}, 1), stdin: stdin, out: out}
}

// Open reports whether there is a terminal.
func (t *Terminal) Open() bool {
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

// Close releases the terminal.
func (t *Terminal) Close() {
	// Closing a file that is being read can wait for that read.
	if t.editor != nil && t.typed == nil {
		_, _ = t.keys.Close(), t.screen.Close()
	}
}

// Ask shows a question, and reads one line.
func (t *Terminal) Ask(ctx context.Context, question string) (string, error) {
	return t.ask(ctx, question+" ", true)
}

// Confirm reports whether the answer to a question is yes.
func (t *Terminal) Confirm(ctx context.Context, question string) bool {
	yes, _ := t.Choose(ctx, question)
	return yes
}

// Choose is Confirm for a question whose no is remembered, and so must be told from no answer at all.
func (t *Terminal) Choose(ctx context.Context, question string) (yes bool, err error) {
	reply, err := t.Ask(ctx, question)
	return isOneOf(reply, "prompt.yes"), err
}

func isOneOf(reply, key string) bool {
	return slices.Contains(strings.Fields(format.Message(key)), strings.ToLower(strings.TrimSpace(reply)))
}

// ask shows text, whose last line is the prompt, and reads one line.
func (t *Terminal) ask(ctx context.Context, text string, echo bool) (string, error) {
	t.out.hold(true)
	defer t.out.hold(false)
	text = notebook.PlainText(text)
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
func (t *Terminal) Read(into []byte) (int, error) {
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
	case t.CtrlC <- struct{}{}:
	default:
	}
	// The command ends the question, so that it counts as interrupted and not as declined.
	<-t.asking.Done()
	return 0, t.asking.Err()
}

// Write puts what the line editor prints on the screen.
func (t *Terminal) Write(text []byte) (int, error) { return t.screen.Write(text) }

// Interactive reports whether a person is at the command's own streams, rather than a script.
func (t *Terminal) Interactive() bool {
	stdin, ok := t.stdin.(*os.File)
	stderr, alsoOK := t.out.Stderr.(*os.File)
	return ok && alsoOK && term.IsTerminal(int(stdin.Fd())) && term.IsTerminal(int(stderr.Fd())) && t.Open()
}
