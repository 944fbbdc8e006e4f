package tunnel_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/tunnel"
)

const duoMenu = "Duo two-factor login for ada\n\nEnter a passcode or select one of the following options:\n\n" +
	" 1. Duo Push to XXX-XXX-0100\n 2. Phone call to XXX-XXX-0100\n 3. SMS passcodes to XXX-XXX-0100 (next code starts with: 1)\n\n" +
	"Passcode or option (1-3): "

// simulateDuo gives the laptop a key, after which a stand-in holds the dialogue. Duo's PAM module needs Duo's own service.
func (l *laptop) simulateDuo(dialogue func(ssh.KeyboardInteractiveChallenge) error) {
	l.t.Helper()
	l.simulateSSH(network{}, &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{
			KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				return nil, dialogue(ask)
			},
		}}
	}}, nil)
	l.writeKey("id_ed25519", "")
}

func TestDuoMenuBecomesChoices(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateDuo(func(ask ssh.KeyboardInteractiveChallenge) error {
			answers, err := ask("", "", []string{duoMenu}, []bool{true})
			if err == nil && answers[0] != "1" && answers[0] != "123456" {
				_, _ = ask("", "Incorrect passcode. Please try again.", nil, nil)
				return errors.New("wrong")
			}
			return err
		})
		l.keyring.saved[l.passwordName()] = "123456"
		conn, prompts := l.dial(remembered("1"))
		require.Equal(t, tunnel.Prompt{Kind: tunnel.AskChallenge, Hop: prompts[0].Hop, Text: duoMenu, Echo: true, Choices: []tunnel.Choice{
			{Label: "Duo Push to XXX-XXX-0100", Reply: "1"},
			{Label: "Phone call to XXX-XXX-0100", Reply: "2"},
			{Label: "SMS passcodes to XXX-XXX-0100 (next code starts with: 1)", Reply: "3"},
		}}, prompts[0])
		require.False(t, conn.Unattended())

		_, prompts = l.dial(typed("654321"), typed("123456"))
		require.True(t, prompts[1].Rejected)
		require.Equal(t, "Incorrect passcode. Please try again.", prompts[1].Banner)
		require.Equal(t, secrets{l.passwordName(): "123456"}, l.keyring.all())
	})
}

func TestDuoPushWithoutAPrompt(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		var pushes atomic.Int32
		l.simulateDuo(func(ask ssh.KeyboardInteractiveChallenge) error {
			pushes.Add(1)
			_, err := ask("", "Autopushing login request to phone...", nil, nil)
			time.Sleep(2 * l.opts.Timing.Connect)
			return err
		})
		l.fails(tunnel.NeedsPerson)
		require.Zero(t, pushes.Load())

		l.opts.Prompter = &typist{}
		require.False(t, l.connect().Unattended())
	})
}

func TestDuoPushAfterASavedPasswordNeedsAPerson(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		l.simulateDuo(func(ask ssh.KeyboardInteractiveChallenge) error {
			_, _ = ask("", "", []string{"Password: "}, []bool{false})
			_, err := ask("", "Autopushing login request to phone...", nil, nil)
			return err
		})
		conn, _ := l.dial(remembered("secret"))
		require.False(t, conn.Unattended())
	})
}

func TestDuoPushThatIsDeniedIsNotRepeated(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		var pushes atomic.Int32
		l.simulateDuo(func(ask ssh.KeyboardInteractiveChallenge) error {
			pushes.Add(1)
			_, _ = ask("", "Login request denied.", nil, nil)
			return errors.New("denied")
		})
		l.opts.Prompter = &typist{}
		require.Equal(t, "Login request denied.", l.fails(tunnel.Denied).Detail)
		require.EqualValues(t, 1, pushes.Load())
	})
}
