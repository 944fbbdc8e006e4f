package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// cancelGrace is how long a cancelled call waits for the broker's reply.
const cancelGrace = 2 * time.Second

// A Client calls the broker that serves a folder. It holds nothing between calls, so it
// outlives that broker and reaches the next.
type Client struct {
	// Replace, if set, has a Watch outlast a broker that ends without being asked to, for as long as it reports that there is a new one.
	Replace func(context.Context) bool

	dir     string
	version int
}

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
	var who Identity
	raw, err := c.call(ctx, hello, session.Caller{}, nil, nil)
	if err == nil {
		err = json.Unmarshal(raw, &who)
	}
	if err == nil && who.Version != c.version {
		err = c.otherVersion(who)
	}
	return who, err
}

// call returns the result as JSON, which may come with a failure. each gets the frames that only this method has.
func (c *Client) call(ctx context.Context, method string, by session.Caller, args []json.RawMessage, each func(*wire, frame)) (json.RawMessage, error) {
	sent, err := json.Marshal(body{Args: args, Env: by.Env, Clusters: by.Clusters, Prompts: by.Prompter != nil, Progress: by.Progress != nil, Unattended: by.Unattended})
	if err != nil {
		return nil, err
	}
	last, err := c.exchange(ctx, request{Version: c.version, Method: method, Body: sent}, by, each)
	switch {
	case err != nil:
		return nil, cmp.Or(ctx.Err(), err)
	case last.Refused != nil:
		return nil, c.otherVersion(*last.Refused)
	case last.Failure != nil && last.Failure.Cancelled && ctx.Err() != nil:
		return last.Result, ctx.Err()
	}
	return last.Result, last.Failure.err()
}

func (c *Client) exchange(ctx context.Context, r request, by session.Caller, each func(*wire, frame)) (*reply, error) {
	conn, err := dial(ctx, c.dir)
	if err != nil {
		return nil, session.NewProblem(Gone, nil, err.Error())
	}
	w := newWire(conn)
	// The broker's questions are put to the user while the call goes on reading.
	var questions sync.WaitGroup
	defer questions.Wait()
	asking, withdrawAll := context.WithCancel(ctx)
	defer withdrawAll()
	withdraw := map[int]context.CancelFunc{}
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
			ctx, cancel := context.WithCancel(asking)
			withdraw[f.Question.Number] = cancel
			questions.Go(func() {
				given, err := by.Prompter.Ask(ctx, f.Question.Prompt)
				// A broken connection shows on the reading side.
				_ = w.send(frame{Answer: &answer{Number: f.Question.Number, Answer: given, Failure: failureOf(err)}})
			})
		case withdraw[f.Withdraw] != nil:
			withdraw[f.Withdraw]()
		case each != nil:
			each(w, f)
		}
	}
	if errors.Is(err, errTooLarge) {
		return nil, err
	}
	return nil, gone()
}

// IsGone reports whether err is the problem Gone.
func IsGone(err error) bool {
	problem, ok := errors.AsType[*session.Problem](err)
	return ok && problem.Code == Gone
}

func gone() error { return session.NewProblem(Gone, nil, "") }

func (c *Client) otherVersion(broker Identity) *session.Problem {
	return session.NewProblem(OtherVersion, i18n.Args{"Theirs": broker.Release, "Ours": settings.Product().Version},
		fmt.Sprintf("the broker has protocol %d, and this program %d", broker.Version, c.version))
}

// The problems of the connection itself.
const (
	// Gone means that no broker answered, or that it ended during the call.
	Gone session.Code = "broker-gone"
	// OtherVersion means that the broker speaks another version, and did nothing.
	OtherVersion session.Code = "broker-version"
)
