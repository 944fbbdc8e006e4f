package tunnel

import (
	"context"
	"errors"
)

// maxRejections ends a sign-in where ssh would.
const maxRejections = 3

// A person is the user and their keyring, over all hops of one Dial.
type person struct {
	prompter Prompter
	secrets  Secrets
	// needed is set once a step has been taken that could not be repeated without them.
	needed bool
	// rejected is set once a server has refused a password or a code.
	rejected bool
}

func (p *person) ask(ctx context.Context, prompt Prompt) (Answer, error) {
	if p.prompter == nil {
		return Answer{}, p.needsPersonError(prompt.Hop, "an answer to a "+string(prompt.Kind)+" prompt")
	}
	answer, err := p.prompter.Ask(ctx, prompt)
	if err != nil {
		return Answer{}, &Error{Kind: Cancelled, Hop: prompt.Hop, Err: err}
	}
	return answer, nil
}

func (p *person) needsPersonError(hop, what string) error {
	return &Error{Kind: NeedsPerson, Hop: hop, Err: errors.New("the sign-in needs " + what + ", and nobody can be asked")}
}

// savedSecret also reports whether there is a keyring to save into.
func (p *person) savedSecret(ctx context.Context, name SecretName) (secret string, usable bool) {
	if p.secrets == nil {
		return "", false
	}
	secret, err := p.secrets.Get(ctx, name)
	if err != nil {
		return "", false
	}
	return secret, true
}

// saveSecret is for a typed secret that the server has accepted.
func (p *person) saveSecret(ctx context.Context, name SecretName, answer Answer) {
	if !answer.Remember || p.secrets == nil || p.secrets.Set(ctx, name, answer.Text) != nil {
		p.needed = true
	}
}

// deleteSecret runs even for a sign-in that is being cancelled. If the keyring fails,
// the kind of Dial's error still stops an unasked second try.
func (p *person) deleteSecret(ctx context.Context, name SecretName) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), DefaultTiming().Connect)
	defer cancel()
	_ = p.secrets.Delete(ctx, name)
}

// explain upholds the rule on Kind: after a rejection, no failure has a Kind that allows a retry. It also sets Attended.
func (p *person) explain(err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if e.Attended = p.needed; !p.rejected {
		return err
	}
	switch e.Kind {
	case HostUnknown, Unreachable, Silent, Closed, AnswerLate, Lost:
		return &Error{Kind: Denied, Hop: e.Hop, Detail: e.Detail, Attended: e.Attended, Err: errors.New("an answer was refused, and then the connection failed (" + string(e.Kind) + ")")}
	default:
		return err
	}
}
