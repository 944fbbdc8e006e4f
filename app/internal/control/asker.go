package control

import (
	"context"
	"sync"

	"nbferry/tunnel"
)

// An asker puts the broker's questions to the user while the call goes on reading.
type asker struct {
	ctx      context.Context
	wire     *wire
	prompter tunnel.Prompter
	open     map[int]context.CancelFunc
	running  sync.WaitGroup
}

func newAsker(ctx context.Context, w *wire, prompter tunnel.Prompter) *asker {
	return &asker{ctx: ctx, wire: w, prompter: prompter, open: map[int]context.CancelFunc{}}
}

func (a *asker) ask(q question) {
	ctx, cancel := context.WithCancel(a.ctx)
	a.open[q.Number] = cancel
	a.running.Go(func() {
		given, err := a.prompter.Ask(ctx, q.Prompt)
		// A broken connection shows on the reading side.
		_ = a.wire.send(frame{Answer: &answer{Number: q.Number, Answer: given, Failure: failureOf(err)}})
	})
}

func (a *asker) withdraw(number int) {
	if cancel, ok := a.open[number]; ok {
		cancel()
	}
}

func (a *asker) finish() {
	for _, cancel := range a.open {
		cancel()
	}
	a.running.Wait()
}
