package tunnel

import (
	"context"
	"slices"

	"nbferry/tunnel/internal/dialogue"
)

// password is what the keyring has for a hop. It is read at the first need.
type password struct {
	read, canRemember bool
	// suspect is a saved password that was deleted when a step that used it failed.
	saved, suspect string
}

type sentPassword struct {
	Answer
	saved bool
}

func (a *attempt) savedPassword() string {
	if p := &a.password; !p.read {
		p.read = true
		a.withTimerPaused(func() { p.saved, p.canRemember = a.person.savedSecret(a.ctx, passwordName(a.host)) })
	}
	return a.password.saved
}

func (a *attempt) passwordPassed(ctx context.Context) {
	a.passwordTaken = true
	if a.sent.saved {
		return
	}
	// The same password again shows that it was the code that was wrong.
	a.sent.Remember = a.sent.Remember || a.sent.Text != "" && a.sent.Text == a.password.suspect
	a.person.saveSecret(ctx, passwordName(a.host), a.sent.Answer)
}

func (a *attempt) plainPassword() (string, error) {
	text, err := a.answer(Prompt{Text: a.host.String() + "'s password:"}, true)
	a.answered = err == nil
	return text, a.fail(err)
}

func (a *attempt) challenge(name, instruction string, questions []string, echoes []bool) ([]string, error) {
	a.noteReply()
	instruction = dialogue.Join(name, instruction)
	words := dialogue.Join(a.stepMessages(), instruction, dialogue.Join(questions...))
	if dialogue.Expired(words) || slices.ContainsFunc(questions, dialogue.WantsNewPassword) {
		return nil, a.fail(&Error{Kind: PasswordExpired, Hop: a.host.String(), Detail: words})
	}
	if len(questions) == 0 {
		a.person.needed = a.person.needed || dialogue.MayPush(instruction)
		a.timer.Reset(a.timeout())
		return nil, a.onBanner(instruction)
	}
	a.waited = a.waited || dialogue.Pushed(instruction)
	answers := make([]string, len(questions))
	for i, question := range questions {
		prompt := Prompt{Instruction: instruction, Text: question, Echo: echoes[i]}
		for _, option := range dialogue.Menu(a.messages[a.shown:] + instruction + "\n" + question) {
			prompt.Choices = append(prompt.Choices, Choice(option))
		}
		var err error
		if answers[i], err = a.answer(prompt, !echoes[i] && dialogue.WantsPassword(question)); err != nil {
			return nil, a.fail(err)
		}
	}
	a.answered = true
	a.timer.Reset(a.timeout())
	return answers, nil
}

// answer replies to one question. Once the password has been accepted, a later prompt with the same text asks for something else.
func (a *attempt) answer(prompt Prompt, isPassword bool) (string, error) {
	if !isPassword || a.passwordTaken {
		a.person.needed = true
		prompt.Kind, prompt.Rejected = AskChallenge, a.takeRejection()
		answer, err := a.ask(prompt)
		return answer.Text, err
	}
	if a.sent != nil {
		// PAM asks again within one step when a module has turned the password down.
		if err := a.rejected(a.ctx); err != nil {
			return "", err
		}
	}
	if saved := a.savedPassword(); saved != "" {
		a.sent = &sentPassword{Answer{Text: saved}, true}
		return saved, nil
	}
	prompt.Kind, prompt.Rejected, prompt.CanRemember = AskPassword, a.takeRejection(), a.password.canRemember
	answer, err := a.ask(prompt)
	if err == nil {
		a.sent = &sentPassword{Answer: answer}
	}
	return answer.Text, err
}

// takeRejection reports each rejection to one prompt only.
func (s *signIn) takeRejection() bool {
	fresh := s.rejections > s.reported
	s.reported = s.rejections
	return fresh
}
