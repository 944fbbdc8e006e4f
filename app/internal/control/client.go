package control

import (
	"context"
	"errors"
	"sync"
	"time"

	"nbferry/app/internal/session"
)

// cancelGrace is how long a cancelled call waits for the broker's last word.
const cancelGrace = 2 * time.Second

// A Client is the session.Service of the broker that serves a folder. It holds
// nothing between calls, so it outlives that broker and reaches the next.
type Client struct {
	dir     string
	version int
}

var _ session.Service = (*Client)(nil)

// NewClient does not connect.
func NewClient(dir string) *Client { return &Client{dir: dir, version: version} }

// Identity tells one run of a broker from another.
type Identity struct {
	Version int `json:"version"`
	// Release is the program's own version, which may differ where Version does not.
	Release  string `json:"release"`
	Instance string `json:"instance"`
}

// Hello finds out who serves the folder. With the problem OtherVersion comes
// the identity too; the problem Gone means that nobody does.
func (c *Client) Hello(ctx context.Context) (Identity, error) {
	who, err := hello.call(ctx, c, session.Caller{}, none{})
	if err == nil && who.Version != c.version {
		err = c.otherVersion(who)
	}
	return who, err
}

// Watch implements session.Service.
func (c *Client) Watch(ctx context.Context) (<-chan session.Snapshot, error) {
	return c.WatchAcross(ctx, func(context.Context) bool { return false })
}

// WatchAcross is a Watch that outlasts a broker which ends without being asked
// to, for as long as replace reports that there is a new one.
func (c *Client) WatchAcross(ctx context.Context, replace func(context.Context) bool) (<-chan session.Snapshot, error) {
	snapshots := make(chan session.Snapshot, 1)
	begun := make(chan error, 1)
	var once sync.Once
	deliver := func(_ *wire, f frame) {
		if f.Snapshot == nil {
			return
		}
		select {
		case <-snapshots:
		default:
		}
		snapshots <- *f.Snapshot
		once.Do(func() { begun <- nil })
	}
	// The watcher owns this: it ends with ctx or the broker, and closing the channel says that it has.
	go func() {
		defer close(snapshots)
		_, err := watch.stream(ctx, c, session.Caller{}, none{}, deliver)
		for IsGone(err) && ctx.Err() == nil && replace(ctx) {
			_, err = watch.stream(ctx, c, session.Caller{}, none{}, deliver)
		}
		if err == nil {
			err = gone(nil)
		}
		once.Do(func() { begun <- err })
	}()
	if err := <-begun; err != nil {
		return nil, err
	}
	return snapshots, nil
}

func (c *Client) exchange(ctx context.Context, r request, by session.Caller, each func(*wire, frame)) (*reply, error) {
	conn, err := dial(ctx, c.dir)
	if err != nil {
		return nil, gone(err)
	}
	w := newWire(conn)
	asking := newAsker(ctx, w, by.Prompter)
	defer asking.finish()
	defer w.close()

	sent := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetDeadline(time.Now().Add(cancelGrace))
		<-sent
		_ = w.send(frame{Cancel: true})
	})()
	err = w.send(frame{Request: &r})
	close(sent)

	for err == nil {
		var f frame
		switch f, err = w.receive(); {
		case err != nil:
		case f.Reply != nil:
			return f.Reply, nil
		case f.Progress != nil && by.Progress != nil:
			by.Progress(*f.Progress)
		case f.Question != nil && by.Prompter != nil:
			asking.ask(*f.Question)
		case f.Withdraw != 0:
			asking.withdraw(f.Withdraw)
		case each != nil:
			each(w, f)
		}
	}
	if errors.Is(err, errTooLarge) {
		return nil, err
	}
	return nil, gone(nil)
}
