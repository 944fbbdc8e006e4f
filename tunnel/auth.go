package tunnel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/keys"
	"nbferry/tunnel/internal/sshconfig"
)

// progress is how far one connection has come through the server's chain of methods.
type progress struct {
	// methods have been accepted, and useless ones failed without a question.
	methods, useless []string
	// failures are what the server counts against MaxAuthTries.
	failures      int
	passwordTaken bool

	// The rest describes the method under way.
	step        string
	key         keys.Key
	heardBefore int
	// waited is set if the server has waited as if for a person.
	waited bool
	// answered is set once a password or code has gone out. sent is the password, if there was one.
	answered bool
	sent     *sentPassword
}

// limit is long only where the server may be waiting for a push to be approved.
func (a *attempt) limit() time.Duration {
	if a.step == sshconfig.Password || a.step == sshconfig.Interactive {
		return a.timing.Auth
	}
	return a.timing.Connect
}

// next takes the server's verdict on the last step, and chooses another.
func (a *attempt) next(state *ssh.ClientAuthContext) (method ssh.AuthMethod, err error) {
	if a.failure != nil {
		return nil, a.failure
	}
	// The library reports a broken stream as one more refusal.
	if err := a.stream.Err(); err != nil {
		return nil, err
	}
	a.replied()
	a.offClock(func() {
		if len(state.PartialSuccessMethods) > len(a.methods) {
			a.passed(a.ctx)
		} else if err = a.refused(a.ctx); err != nil {
			return
		}
		a.step, a.answered, a.waited, a.sent, a.heardBefore = "", false, false, nil, len(a.said)
		method, err = a.choose(state.AllowedMethods)
	})
	return method, a.fail(err)
}

func (a *attempt) passed(ctx context.Context) {
	a.person.needed = a.person.needed || a.approved()
	if a.step == "" {
		return
	}
	a.methods = append(a.methods, a.step)
	switch {
	case a.step == sshconfig.PublicKey:
		a.keyPassed()
	case a.sent != nil:
		a.passwordPassed(ctx)
	default:
		// A code was typed, or a push was approved without a question.
		a.person.needed = true
	}
}

func (a *attempt) refused(ctx context.Context) error {
	if a.step == "" {
		return nil
	}
	a.failures++
	switch {
	case dialogue.Expired(a.saidInStep()):
		return &Error{Kind: PasswordExpired, Hop: a.host.String(), Detail: dialogue.Join(a.saidInStep())}
	case a.step == sshconfig.PublicKey:
		a.keys.drop(a.key)
	case a.answered:
		return a.rejected(ctx)
	default:
		a.useless = append(a.useless, a.step)
	}
	return nil
}

// rejected deals with a wrong answer. Where a password went with a code, the
// server does not say which was wrong, so the password is not trusted again.
func (a *attempt) rejected(ctx context.Context) error {
	a.person.rejected = true
	a.rejections++
	if a.sent != nil && a.sent.saved {
		a.password.doubted, a.password.saved = a.password.saved, ""
		a.person.forget(ctx, passwordName(a.host))
	}
	a.answered, a.sent = false, nil
	switch {
	case a.person.prompter == nil:
		return a.person.absent(a.host.String(), "a new password in place of the saved one, which was refused")
	case a.rejections >= maxRejections:
		return a.denied(fmt.Errorf("the server refused %d answers", a.rejections))
	}
	return nil
}

// outOfTries learns the server's MaxAuthTries from its hanging up, and goes on where that left off.
func (a *attempt) outOfTries(ctx context.Context, e *Error) error {
	if a.step != sshconfig.PublicKey && !a.answered {
		e.Kind, e.Err = Denied, nil
		return e
	}
	if err := a.refused(ctx); err != nil {
		return err
	}
	a.keys.tries = a.failures
	return errAgain
}

func (a *attempt) choose(allowed []string) (ssh.AuthMethod, error) {
	usable := slices.DeleteFunc(slices.Clone(a.host.Methods), func(method string) bool {
		return !slices.Contains(allowed, method) || slices.Contains(a.useless, method)
	})
	for i, method := range usable {
		if method == sshconfig.PublicKey {
			if offer, err := a.offerKey(i+1 < len(usable)); offer != nil || err != nil {
				return offer, err
			}
			continue
		}
		// Merely starting one of these can send a push, and leaving it counts as a failure.
		if a.person.prompter == nil && (a.passwordTaken || a.savedPassword() == "") {
			return nil, a.person.absent(a.host.String(), "a password or a second factor")
		}
		a.step = method
		if method == sshconfig.Password {
			return ssh.PasswordCallback(a.plainPassword), nil
		}
		return ssh.KeyboardInteractive(a.challenge), nil
	}
	if a.keys.lockedOut != nil {
		return nil, a.keys.lockedOut
	}
	return nil, a.denied(errors.New(strings.Join(append([]string{
		fmt.Sprintf("the server wants %s; keys refused: %d", strings.Join(allowed, " or "), a.keys.refused),
	}, a.keys.skipped...), "; ")))
}

func (a *attempt) denied(err error) error {
	return &Error{Kind: Denied, Hop: a.host.String(), Err: err, Detail: dialogue.Join(a.said)}
}
