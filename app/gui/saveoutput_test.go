package gui

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func TestAllOfAJobsOutputIsSavedOrTheWindowSaysThatItWasNot(t *testing.T) {
	laterRun(t, func(s *student) {
		path := filepath.Join(s.home, "nbferry-a.txt")
		holds := func(want string) {
			text, _ := os.ReadFile(path)
			require.Equal(s.t, want, string(text))
		}
		gives := func(name string, chunk session.LogChunk) {
			c := s.called(name)
			c.chunk = chunk
			s.end(c, nil)
		}
		s.shown(batchIn(session.NeedsSignIn))
		s.click("Show output", "Save all output", "Save")
		gives("logs a 0", session.LogChunk{Text: "epoch 1\n", Next: 8, More: true})
		gives("logs a 8", session.LogChunk{Text: "epoch 2\n", Next: 16})
		s.sees("Saved as " + path)
		holds("epoch 1\nepoch 2\n")

		s.click("Save all output", "Save", "Replace")
		s.end(s.called("logs a 0"), &session.Problem{Message: "Nothing answers."})
		s.sees("Nothing answers.")
		holds("epoch 1\nepoch 2\n")

		s.click("Save all output", "Save", "Replace")
		gives("logs a 0", session.LogChunk{Text: "epoch 1\n", Next: 8, More: true})
		gives("logs a 8", session.LogChunk{Next: 8})
		s.sees("only the beginning")
		s.seesNo("Saved as")
	})
}
