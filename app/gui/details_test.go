package gui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/session"
)

func TestDetailsFollowsOutputWithinBounds(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("Details")
		first := s.called(fmt.Sprint("logs a ", -outputBytes))
		first.chunk = session.LogChunk{Text: "first line\r\n", Next: 12}
		s.end(first, nil)
		s.sees("first line")
		s.click("Request")
		s.sees("g104", "4182", "/home/ada")
		s.seesNo("first line")
		s.click("Output")

		s.wait(outputInterval)
		second := s.called("logs a 12")
		second.chunk = session.LogChunk{Text: strings.Repeat("more\n", 5000) + "**last** <b>line</b>\n", Next: 30000}
		s.end(second, nil)
		s.sees("**last** <b>line</b>")
		s.seesNo("first line")

		// A read would dial, and with Duo that is a push to the user's phone.
		s.shown(notebookIn(session.NeedsSignIn))
		s.wait(time.Minute)
		s.called()
	})
}

func TestDetailsSkipsAheadOfAFastJobAndReadsNothingWhileHidden(t *testing.T) {
	laterRun(t, func(s *student) {
		fromEnd := fmt.Sprint("logs a ", -outputBytes)
		gives := func(name string, chunk session.LogChunk) {
			c := s.called(name)
			c.chunk = chunk
			s.end(c, nil)
		}
		s.shown(notebookIn(session.Ready))
		s.click("Details")
		s.end(s.called(fromEnd), &session.Problem{Message: "Nothing answers."})
		s.click("Try again")
		gives(fromEnd, session.LogChunk{Text: "early\n", Next: 6, More: true})
		s.wait(outputInterval)
		gives(fromEnd, session.LogChunk{Text: "late\n", Next: 900})
		s.seesNo("early")

		s.closeWindow()
		s.wait(time.Minute)
		s.called()
		s.u.Win.Raise()
		s.wait(outputInterval)
		gives("logs a 900", session.LogChunk{Text: "last\n", Ended: true})
		s.sees("late\nlast")
		s.wait(time.Minute)
		s.called()
	})
}
