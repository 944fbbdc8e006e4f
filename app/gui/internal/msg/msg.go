// Package msg makes the window's text: the catalogue's messages under "gui.", errors as problems, and
// a program's output made fit to show. It knows nothing of Fyne.
package msg

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// Dot separates the facts on a line.
const Dot = " · "

func Text(id i18n.ID) string { return i18n.Text("gui." + id) }

func With(id i18n.ID, args i18n.Args) string { return i18n.With("gui."+id, args) }

func Count(id i18n.ID, n int) string { return i18n.Count("gui."+id, n) }

// Optional is Text, or nothing where the catalogue has no such message.
func Optional(id i18n.ID) string { return i18n.When(i18n.Has("gui."+id), Text(id)) }

// WithValue fills a message whose one place is {{.Value}}.
func WithValue(id i18n.ID, value string) string { return With(id, i18n.Args{"Value": value}) }

// IfValue is WithValue, or nothing where there is no value.
func IfValue(id i18n.ID, value string) string { return i18n.When(value != "", WithValue(id, value)) }

func OnCluster(name, cluster string) string {
	return With("on-cluster", i18n.Args{"Name": name, "Cluster": cluster})
}

func Cores(n int) string { return i18n.When(n != 0, i18n.Count("unit.cores", n)) }

func IfElse(holds bool, text, otherwise string) string {
	if holds {
		return text
	}
	return otherwise
}

// Printable drops what only a terminal would understand from a cluster's words.
func Printable(text string) string { return notebook.PlainText(text) }

// Tail keeps the end of a text within a number of lines and bytes, and marks a cut.
func Tail(text string, lines, size int) string {
	start := max(0, len(text)-size)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	kept := strings.SplitAfter(text[start:], "\n")
	if kept[len(kept)-1] == "" {
		kept = kept[:len(kept)-1]
	}
	if start == 0 && len(kept) <= lines {
		return text
	}
	return "…\n" + strings.Join(kept[max(0, len(kept)-lines):], "")
}

// Sentence makes a Go error read like the app's other messages.
func Sentence(text string) string {
	if first, size := utf8.DecodeRuneInString(text); unicode.IsLower(first) {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return i18n.When(text != "", strings.TrimSuffix(text, ".")+".")
}

func ProblemOf(err error) session.Problem {
	if problem, ok := errors.AsType[*session.Problem](err); ok {
		return *problem
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return ProblemOf(FileProblem("files.unreadable", failure.Path, err))
	}
	return session.Problem{Message: Sentence(err.Error())}
}

// FileProblem keeps the system's own words, which are English, under a sentence in the user's language.
func FileProblem(message i18n.ID, path string, err error) error {
	if err == nil {
		return nil
	}
	if p := session.InUse(err); p != nil {
		return p
	}
	return &session.Problem{Message: WithValue(message, Printable(path)), Hint: Text("files.hint"), Detail: err.Error()}
}

// Cancelled reports whether the user ended the attempt, so that there is nothing to tell.
func Cancelled(err error) bool {
	code := ProblemOf(err).Code
	return errors.Is(err, context.Canceled) || code == session.SignInCancelled || code == session.Stopped || code == session.RenewalCancelled
}
