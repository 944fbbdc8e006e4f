package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

type asker interface {
	ask(ctx context.Context, text string, echo bool) (string, error)
}

// A prompter words a sign-in's questions for a terminal or an askpass program.
type prompter struct {
	terminal *terminal
	stderr   io.Writer
	// turn is held during a question, as a command may sign in to several clusters at once.
	turn chan struct{}
	// shown is the banner that the terminal already has.
	shown string
	// noKeyring says so once.
	noKeyring func()
}

func newPrompter(t *terminal, out *output) *prompter {
	return &prompter{
		terminal: t, stderr: out.stderr, turn: make(chan struct{}, 1),
		noKeyring: sync.OnceFunc(func() { out.note(say("prompt.no-keyring")) }),
	}
}

// Ask implements tunnel.Prompter.
func (p *prompter) Ask(ctx context.Context, prompt tunnel.Prompt) (tunnel.Answer, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return tunnel.Answer{}, ctx.Err()
	}
	allowed, first := askpassRule(os.Getenv)
	program := findAskpass()
	var through asker
	switch {
	case allowed && program != "" && (first || !p.terminal.open()):
		through = askpass{program, p.stderr}
	case p.terminal.open():
		if prompt.Banner == p.shown {
			prompt.Banner = ""
		} else {
			p.shown = prompt.Banner
		}
		through = p.terminal
	default:
		return tunnel.Answer{}, session.NewProblem("cannot-ask", i18n.Args{"Hop": prompt.Hop}, question(prompt))
	}
	if !prompt.CanRemember && (prompt.Kind == tunnel.AskPassword || prompt.Kind == tunnel.AskPassphrase) {
		p.noKeyring()
	}
	return converse(ctx, through, prompt)
}

func converse(ctx context.Context, a asker, prompt tunnel.Prompt) (tunnel.Answer, error) {
	_, onTerminal := a.(*terminal)
	if prompt.Kind == tunnel.AskHostKey {
		return trust(ctx, a, prompt, onTerminal)
	}
	text, err := a.ask(ctx, question(prompt), prompt.Echo)
	// A stray Enter would count as a failed sign-in, and three can ban an address.
	for onTerminal && err == nil && text == "" && prompt.Kind == tunnel.AskPassword {
		text, err = a.ask(ctx, lastLine(prompt), false)
	}
	answer := tunnel.Answer{Text: text}
	if err != nil || !prompt.CanRemember || text == "" {
		return answer, err
	}
	if onTerminal {
		reply, err := a.ask(ctx, say("prompt.remember")+" ", true)
		answer.Remember = isOneOf(reply, "prompt.yes")
		return answer, err
	}
	// A script that says yes to host keys has not agreed to this, so it takes a word of its own.
	reply, _ := a.ask(ctx, say("prompt.remember-askpass")+" ", true)
	answer.Remember = isOneOf(reply, "prompt.keep")
	return answer, ctx.Err()
}

// trust takes the same answers as ssh: yes in full, no, or the fingerprint itself.
func trust(ctx context.Context, a asker, prompt tunnel.Prompt, insist bool) (tunnel.Answer, error) {
	text := question(prompt)
	for {
		reply, err := a.ask(ctx, text, true)
		reply = strings.TrimSpace(reply)
		switch {
		case err != nil:
			return tunnel.Answer{}, err
		case strings.EqualFold(reply, "yes") || reply != "" && reply == prompt.Fingerprint:
			return tunnel.Answer{Accept: true}, nil
		case !insist || isOneOf(reply, "prompt.no"):
			return tunnel.Answer{}, nil
		}
		text = say("prompt.host-key-again") + " "
	}
}

// question is all that is shown for a prompt. The answer is typed after its last line.
func question(p tunnel.Prompt) string {
	return lines(p.Banner, when(p.Rejected, say("prompt.rejected")), p.Instruction, menu(p), lastLine(p))
}

// menu lists the choices that the server's own words do not already show.
func menu(p tunnel.Prompt) string {
	var entries []string
	for _, choice := range p.Choices {
		if !strings.Contains(p.Instruction+p.Text, choice.Label) {
			entries = append(entries, " "+choice.Reply+". "+choice.Label)
		}
	}
	return lines(entries...)
}

func lastLine(p tunnel.Prompt) string {
	var text string
	switch {
	case p.Kind == tunnel.AskHostKey:
		text = say("prompt.host-key", "Hop", p.Hop, "Type", p.KeyType, "Fingerprint", p.Fingerprint)
	case p.Kind == tunnel.AskPassphrase:
		text = say("prompt.passphrase", "File", p.KeyFile)
	case strings.HasPrefix(p.Text, p.Hop+"'"):
		text = p.Text
	default:
		text = "(" + p.Hop + ") " + p.Text
	}
	return strings.TrimRight(text, " \r\n") + " "
}
