package gui

import (
	"context"
	"errors"
	"testing"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/prompt"
	"nbferry/tunnel"
)

type reply struct {
	tunnel.Answer
	err error
}

func (s *student) asked(ctx context.Context, question tunnel.Prompt) <-chan reply {
	replies := make(chan reply, 1)
	go func() {
		answer, err := s.u.caller().Prompter.Ask(ctx, question)
		replies <- reply{answer, err}
	}()
	s.settle()
	return replies
}

func (s *student) replied(replies <-chan reply, want tunnel.Answer, wantErr error) {
	s.t.Helper()
	select {
	case got := <-replies:
		if got.Answer != want || !errors.Is(got.err, wantErr) {
			s.t.Fatalf("the reply is %+v, want %+v and %v", got, want, wantErr)
		}
	default:
		s.t.Fatalf("there is no reply:\n%s", s.view())
	}
}

func TestHostKeyNeedsAClick(t *testing.T) {
	laterRun(t, func(s *student) {
		replies := s.asked(s.t.Context(), tunnel.Prompt{Kind: tunnel.AskHostKey, Hop: "ada@gate:2222", KeyType: "ssh-ed25519", Fingerprint: "SHA256:abc"})
		s.sees("ada@gate:2222", "ssh-ed25519", "SHA256:abc")
		s.press(fyne.KeyReturn)
		s.called()
		s.click("Trust and continue")
		s.replied(replies, tunnel.Answer{Accept: true}, nil)
	})
}

func TestPasswordIsHiddenAndSentAsTyped(t *testing.T) {
	laterRun(t, func(s *student) {
		const banner = "# Down on *Monday*\n  <b>see</b> [status](x) & {{.Value}}"
		replies := s.asked(s.t.Context(), tunnel.Prompt{Kind: tunnel.AskPassword, Hop: "ada@login", Banner: banner, CanRemember: true, Rejected: true})
		s.sees(banner, "ada@login", "That was not accepted")
		s.press(fyne.KeyReturn) // An empty password would use up a try.
		s.fill("Password", " p w ")
		s.seesNo("p w")
		s.click("Remember it, so that nbferry can reconnect by itself", "Continue")
		s.replied(replies, tunnel.Answer{Text: " p w ", Remember: true}, nil)
	})
}

func TestPassphraseNamesItsKeyAndSaysWhenThereIsNoKeyring(t *testing.T) {
	laterRun(t, func(s *student) {
		replies := s.asked(s.t.Context(), tunnel.Prompt{Kind: tunnel.AskPassphrase, KeyFile: "/home/ada/.ssh/id"})
		s.sees("no keyring")
		s.seesNo("Remember")
		s.fill("Passphrase for /home/ada/.ssh/id", "open")
		s.press(fyne.KeyReturn)
		s.replied(replies, tunnel.Answer{Text: "open"}, nil)
	})
}

func TestDuoMenuIsButtonsAndAPasscode(t *testing.T) {
	laterRun(t, func(s *student) {
		duo := tunnel.Prompt{
			Kind: tunnel.AskChallenge, Echo: true, Text: " 1. Duo Push to XXX-1234\n 2. Phone call\nPasscode or option (1-2):",
			Choices: []tunnel.Choice{{Label: "Duo Push to XXX-1234", Reply: "1"}, {Label: "Phone call", Reply: "2"}},
		}
		replies := s.asked(s.t.Context(), duo)
		s.sees("Passcode or option (1-2):")
		s.click("Phone call")
		s.replied(replies, tunnel.Answer{Text: "2"}, nil)

		replies = s.asked(s.t.Context(), duo)
		s.fill("Or type a passcode", "123456")
		s.press(fyne.KeyReturn)
		s.replied(replies, tunnel.Answer{Text: "123456"}, nil)
	})
}

func TestEveryWayOutOfAPromptEndsIt(t *testing.T) {
	laterRun(t, func(s *student) {
		question := tunnel.Prompt{Kind: tunnel.AskChallenge, Text: "Code:"}
		for _, leave := range []func(){func() { s.click("Cancel") }, s.closeWindow, func() { s.press(fyne.KeyEscape) }} {
			replies := s.asked(s.t.Context(), question)
			leave()
			s.replied(replies, tunnel.Answer{}, prompt.ErrDismissed)
		}
		ctx, cancel := context.WithCancel(s.t.Context())
		replies := s.asked(ctx, question)
		s.sees("Code:")
		cancel()
		s.settle()
		s.replied(replies, tunnel.Answer{}, context.Canceled)
		s.seesNo("Code:")
	})
}
