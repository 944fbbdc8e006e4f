package frame

import (
	"context"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
)

// Go runs work on a goroutine that Close waits for.
func (w *Window) Go(work func()) { w.workers.Go(work) }

// Close ends all work in the background, and waits for it.
func (w *Window) Close() {
	w.cancel()
	w.workers.Wait()
}

// Exit ends the app and leaves the broker alone.
func (w *Window) Exit() {
	w.cancel()
	w.app.Quit()
}

// Post runs change on Fyne's goroutine, unless the app is ending. Any goroutine may call it.
func (w *Window) Post(change func()) {
	if w.Ctx.Err() != nil {
		return
	}
	fyne.Do(func() {
		if w.Ctx.Err() == nil {
			change()
		}
	})
}

// Call keeps slow work off Fyne's goroutine, and then gives its result to done on it.
func Call[T any](w *Window, work func() (T, error), done func(T, error)) {
	w.Go(func() {
		result, err := work()
		w.Post(func() { done(result, err) })
	})
}

// Background is Call for work with no result.
func (w *Window) Background(work func() error, done func(error)) {
	Call(w, func() (struct{}, error) { return struct{}{}, work() }, func(_ struct{}, err error) { done(err) })
}

// ErrorOf drops the result of a call whose effect comes in a snapshot.
func ErrorOf[T any](_ T, err error) error { return err }

// Try runs work in the background, and reports a failure under the title.
func (w *Window) Try(title i18n.ID, work func() error) {
	w.Background(work, func(err error) { w.Report(msg.Text(title), err) })
}

func (w *Window) After(delay time.Duration, change func()) {
	w.Go(func() {
		if Sleep(w.Ctx, delay) {
			w.Post(change)
		}
	})
}

// Every runs work in the background after each interval, until ctx ends.
func (w *Window) Every(ctx context.Context, interval time.Duration, work func()) {
	w.Go(func() {
		for Sleep(ctx, interval) {
			work()
		}
	})
}

// Sleep reports whether it slept the whole time.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}

// Receive handles each value from a channel on Fyne's goroutine.
func Receive[T any](w *Window, values <-chan T, handle func(T)) {
	w.Go(func() {
		for {
			select {
			case <-w.Ctx.Done():
				return
			case value := <-values:
				w.Post(func() { handle(value) })
			}
		}
	})
}
