package control

import (
	"context"
	"encoding/json"

	"nbferry/app/internal/session"
)

// A method is one call of session.Service with arguments A and result R. A new
// one takes an entry in methods.go and a line in service.go.
type method[A, R any] struct{ name string }

type handler func(context.Context, *exchange, json.RawMessage) (json.RawMessage, error)

var handlers = map[string]handler{}

type none struct{}

// A call is what a method's entry has to work with on the broker's side.
type call struct {
	*exchange
	caller session.Caller
}

func define[A, R any](name string, run func(context.Context, call, A) (R, error)) method[A, R] {
	handlers[name] = func(ctx context.Context, x *exchange, raw json.RawMessage) (json.RawMessage, error) {
		var in body[A]
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, &in); err != nil {
				return nil, err
			}
		}
		result, failed := run(ctx, call{x, x.caller(session.Caller{Env: in.Env, Clusters: in.Clusters}, in.Prompts, in.Progress)}, in.Args)
		out, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		return out, failed
	}
	return method[A, R]{name}
}

func errorOf(_ none, err error) error { return err }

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
