// Package remote holds the bash that runs on the login node to keep the session
// folders, and the framing of what it prints.
package remote

import (
	"crypto/rand"
	_ "embed"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

//go:embed folders.sh
var library string

// functions is the library without its comments, since it is sent with every look.
var functions = func() string {
	var b strings.Builder
	for line := range strings.Lines(library) {
		if line = strings.TrimLeft(line, " "); line != "\n" && !strings.HasPrefix(line, "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}()

// A Script is a list of calls to the functions in folders.sh.
type Script struct {
	mark  string
	calls strings.Builder
}

// New returns an empty script. Its mark is random, so no file's content can forge a part.
func New() *Script { return &Script{mark: rand.Text()} }

// Call adds a call. The arguments are data, whatever they hold.
func (s *Script) Call(function string, args ...string) {
	s.calls.WriteString(function + " " + shellescape.QuoteCommand(args) + " || exit\n")
}

func (s *Script) String() string {
	return "mark=" + s.mark + "\n" + functions + s.calls.String() + "part end\n"
}

// A Part is one named piece of a script's answer.
type Part struct{ Name, Text string }

// Parts splits the script's output. It reports false unless the script ran to its end.
func (s *Script) Parts(stdout string) ([]Part, bool) {
	var parts []Part
	for _, piece := range strings.Split(stdout, "\n"+s.mark+" ")[1:] {
		name, text, _ := strings.Cut(piece, "\n")
		if name == "end" {
			return parts, true
		}
		parts = append(parts, Part{name, text})
	}
	return nil, false
}
