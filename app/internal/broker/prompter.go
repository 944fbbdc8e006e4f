package broker

import (
	"context"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

// A revocablePrompter is a caller's Prompter in the hands of work that outlives the call.
type revocablePrompter struct {
	prompter tunnel.Prompter
	life     context.Context
	end      context.CancelFunc
	asking   sync.Mutex
}

// Ask implements tunnel.Prompter, until revoke.
func (p *revocablePrompter) Ask(ctx context.Context, prompt tunnel.Prompt) (tunnel.Answer, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	if err := p.life.Err(); err != nil {
		return tunnel.Answer{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	return p.prompter.Ask(ctx, prompt)
}

// revoke returns once the Prompter is no longer in use.
func (p *revocablePrompter) revoke() {
	p.end()
	p.asking.Lock()
	defer p.asking.Unlock()
}

// revocableCaller is the caller for work that outlives the call. After revoke, its Prompter is no longer used.
func (c *call) revocableCaller() (caller session.Caller, revoke func()) {
	p := &revocablePrompter{prompter: c.Prompter}
	p.life, p.end = context.WithCancel(c.ctx)
	if caller.Env = c.Env; c.Prompter != nil {
		caller.Prompter = p
	}
	return caller, p.revoke
}
