package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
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

func (m method[A, R]) call(ctx context.Context, c *Client, by session.Caller, args A) (R, error) {
	return m.stream(ctx, c, by, args, nil)
}

// stream gives each the frames that only this method has.
func (m method[A, R]) stream(ctx context.Context, c *Client, by session.Caller, args A, each func(*wire, frame)) (R, error) {
	var result R
	raw, err := json.Marshal(body[A]{Args: args, Env: by.Env, Clusters: by.Clusters, Prompts: by.Prompter != nil, Progress: by.Progress != nil})
	if err != nil {
		return result, err
	}
	last, err := c.exchange(ctx, request{Version: c.version, Method: m.name, Body: raw}, by, each)
	switch {
	case err != nil && ctx.Err() != nil:
		return result, ctx.Err()
	case err != nil:
		return result, err
	case last.Refused != nil:
		return result, c.otherVersion(*last.Refused)
	case len(last.Result) > 0:
		if err := json.Unmarshal(last.Result, &result); err != nil {
			return result, err
		}
	}
	if last.Failure != nil && last.Failure.Cancelled && ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, last.Failure.err()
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

// An asker puts the broker's questions to the user while the call goes on reading.
type asker struct {
	ctx      context.Context
	wire     *wire
	prompter session.Prompter
	open     map[int]context.CancelFunc
	running  sync.WaitGroup
}

func newAsker(ctx context.Context, w *wire, prompter session.Prompter) *asker {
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

// IsGone reports whether err is the problem Gone.
func IsGone(err error) bool {
	problem, ok := errors.AsType[*session.Problem](err)
	return ok && problem.Code == Gone
}

func gone(cause error) *session.Problem {
	detail := ""
	if cause != nil {
		detail = cause.Error()
	}
	return session.NewProblem(Gone, nil, detail)
}

func (c *Client) otherVersion(broker Identity) *session.Problem {
	return session.NewProblem(OtherVersion, words.Args{"Theirs": broker.Release, "Ours": settings.Product().Version},
		fmt.Sprintf("the broker has protocol %d, and this program %d", broker.Version, c.version))
}
