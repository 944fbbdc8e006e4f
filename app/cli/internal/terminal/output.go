package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"

	"nbferry/app/cli/internal/format"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// An Output puts results on stdout, and all else on stderr. It strips escape sequences,
// with which a server's text could move the cursor or retitle the terminal.
type Output struct {
	Stdout, Stderr io.Writer
	JSON           bool
	// answered is set once stdout has a result, so that a failure adds no second JSON value.
	answered bool

	mu      sync.Mutex
	holding bool
	held    strings.Builder
	// statusWidth is that of the Status on the screen.
	statusWidth int
}

// Result prints value under --json, with the secrets of its requests hidden, and otherwise text, which may be empty.
func Result[T any](o *Output, value T, text string) error {
	o.Status("")
	o.answered = true
	if o.JSON {
		encoder := json.NewEncoder(o.Stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(masked(value))
	}
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintln(o.Stdout, notebook.PlainText(text))
	return err
}

// OnScreen reports whether the user sees the result, which otherwise goes to a file or a program.
func (o *Output) OnScreen() bool {
	file, ok := o.Stdout.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Listing prints items as an array or as a table. With none it says cli.KEY.none, and the header is cli.KEY.header.
func Listing[T any](o *Output, key string, items []T, row func(T) []string) error {
	if len(items) == 0 && !o.JSON {
		o.Say(key + ".none")
	}
	return Result(o, append([]T{}, items...), format.Table(key+".header", items, row))
}

// Say is Note for the message cli.KEY.
func (o *Output) Say(key string, pairs ...string) { o.Note(format.Message(key, pairs...)) }

// Note prints lines of progress or warnings. Any goroutine may call it.
func (o *Output) Note(texts ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, text := range texts {
		o.held.WriteString(notebook.PlainText(text) + "\n")
	}
	o.flush()
}

// Status shows a line that the next one replaces, and any note removes. Only a terminal gets it.
func (o *Output) Status(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.holding {
		o.replaceStatus(notebook.PlainText(text))
	}
}

func (o *Output) replaceStatus(text string) {
	file, ok := o.Stderr.(*os.File)
	if !ok || text == "" && o.statusWidth == 0 || !term.IsTerminal(int(file.Fd())) {
		return
	}
	// A line that wrapped could not be replaced.
	if width, _, _ := term.GetSize(int(file.Fd())); width > 2 {
		text = i18n.Clip(text, width-1)
	}
	_, _ = io.WriteString(file, "\r"+strings.Repeat(" ", o.statusWidth)+"\r"+text)
	o.statusWidth = utf8.RuneCountInString(text)
}

// hold keeps notes from landing in the middle of a prompt.
func (o *Output) hold(on bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.replaceStatus("")
	o.holding = on
	o.flush()
}

func (o *Output) flush() {
	if !o.holding && o.held.Len() > 0 {
		o.replaceStatus("")
		_, _ = io.WriteString(o.Stderr, o.held.String())
		o.held.Reset()
	}
}

// Warn prints a problem that does not end the command, unless it is nil.
func (o *Output) Warn(p *session.Problem) {
	if p != nil {
		o.Note("nbferry: " + format.Problem(p))
	}
}

// Fail prints the problem that ends the command, which under --json is also its result.
func (o *Output) Fail(p *session.Problem) {
	o.Warn(p)
	if !o.answered {
		_ = Result(o, struct {
			Problem *session.Problem `json:"problem"`
		}{p}, "")
	}
}
