package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"nbferry/app/internal/session"
)

// cancelGrace is how long a cancelled call waits for the broker's last word.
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
	sent, err := json.Marshal(body{Args: args, Env: by.Env, Clusters: by.Clusters, Prompts: by.Prompter != nil, Progress: by.Progress != nil})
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
