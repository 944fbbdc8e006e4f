package gui

import (
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func (s *student) hasTheKeyboardOn(label string) {
	s.t.Helper()
	if thing, _ := s.view().Button(label); !thing.Focused {
		s.t.Fatalf("the keyboard is not on %q:\n%s", label, s.view())
	}
}

func TestTheKeyboardComesBackToWhereItLeftAPage(t *testing.T) {
	laterRun(t, func(s *student) {
		s.tabTo("Clusters")
		s.press(fyne.KeyReturn)
		s.press(fyne.KeyDown)
		s.hasTheKeyboardOn("Settings")
		s.press(fyne.KeyUp)
		s.hasTheKeyboardOn("Clusters")
		s.tabTo("Edit")
		s.press(fyne.KeyReturn)
		s.press(fyne.KeyEscape)
		s.hasTheKeyboardOn("Edit")
		s.press(fyne.KeyEscape)
		s.sees("[Start notebook]")
		s.hasTheKeyboardOn("Clusters")

		// The session that it left from may be gone.
		s.shown(notebookIn(session.Ready))
		s.tabTo("Details")
		s.press(fyne.KeySpace)
		s.shown()
		s.press(fyne.KeyEscape)
		s.hasTheKeyboardOn("Start notebook")
	})
}

func TestTheSpaceThatOpensAPageIsNotTypedIntoIt(t *testing.T) {
	laterRun(t, func(s *student) {
		s.tabTo("Edit")
		s.press(fyne.KeySpace)
		s.sees("<Thesis>")
	})
}

func TestPageKeysScrollWhatHasNoControlToTabTo(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Check connection")
		check := s.called("check rorqual")
		for _, title := range strings.Split("first"+strings.Repeat(",step", 20)+",last", ",") {
			check.report.Steps = append(check.report.Steps, session.CheckStep{Title: title, Outcome: session.Passed})
		}
		s.end(check, nil)
		s.layOut()
		outOfSight := func() (words []string) {
			for _, thing := range s.view() {
				if thing.Scroll != 0 && (thing.Words == "first" || thing.Words == "last") {
					words = append(words, thing.Words)
				}
			}
			return words
		}
		require.Equal(s.t, []string{"last"}, outOfSight())
		s.press(fyne.KeyPageDown)
		require.Equal(s.t, []string{"first"}, outOfSight())
		s.press(fyne.KeyPageUp)
		require.Equal(s.t, []string{"last"}, outOfSight())
	})
}
