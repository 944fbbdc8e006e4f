package session

import "sync"

// A tracker holds the latest value of something. A slow reader skips ahead.
type tracker[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// watch returns the value, and a channel that closes at the next set.
func (t *tracker[T]) watch() (T, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.value, t.changed
}

func (t *tracker[T]) get() T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.value
}

func (t *tracker[T]) set(value T) { t.update(func(v *T) { *v = value }) }

func (t *tracker[T]) update(change func(*T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.value)
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}
