// Package tracker lets goroutines wait for a value to change.
package tracker

import (
	"context"
	"sync"
)

// A Value holds the latest value of something. A slow reader skips ahead.
type Value[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// Watch returns the value, and a channel that closes at the next Set.
func (t *Value[T]) Watch() (T, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.value, t.changed
}

func (t *Value[T]) Get() T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.value
}

func (t *Value[T]) Set(value T) { t.Update(func(v *T) { *v = value }) }

func (t *Value[T]) Update(change func(*T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.value)
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// Wait returns the latest value once done holds for it, or ctx has ended.
func (t *Value[T]) Wait(ctx context.Context, done func(T) bool) T {
	for {
		value, changed := t.Watch()
		if ctx.Err() != nil || done(value) {
			return value
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
