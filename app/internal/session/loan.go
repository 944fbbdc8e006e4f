package session

import (
	"context"
	"sync"

	"nbferry/tunnel"
)

// A loan is a caller's Prompter in the hands of work that outlives the call.
type loan struct {
	prompter tunnel.Prompter
	life     context.Context
	end      context.CancelFunc
	asking   sync.Mutex
}

func (c *call) lendPrompter() *loan {
	l := &loan{prompter: c.Prompter}
	l.life, l.end = context.WithCancel(c.ctx)
	return l
}

// Ask implements Prompter, until the loan is over.
func (l *loan) Ask(ctx context.Context, p tunnel.Prompt) (tunnel.Answer, error) {
	l.asking.Lock()
	defer l.asking.Unlock()
	if err := l.life.Err(); err != nil {
		return tunnel.Answer{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	return l.prompter.Ask(ctx, p)
}

// recall returns once the Prompter is no longer in use.
func (l *loan) recall() {
	l.end()
	l.asking.Lock()
	defer l.asking.Unlock()
}
