package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// A method is named by its field of session.Service, in lower case. These have code of their own.
const (
	hello = "hello"
	quit  = "quit"
	watch = "watch"
)

// Service returns the broker's calls, each of which makes its own connection.
func (c *Client) Service() *session.Service {
	service := new(session.Service)
	for field, call := range reflect.ValueOf(service).Elem().Fields() {
		call.Set(reflect.MakeFunc(field.Type, func(in []reflect.Value) (out []reflect.Value) {
			result, err := c.send(strings.ToLower(field.Name), in)
			if field.Type.NumOut() == 2 {
				value := reflect.New(field.Type.Out(0))
				if len(result) > 0 {
					if unread := json.Unmarshal(result, value.Interface()); unread != nil {
						err = unread
					}
				}
				out = append(out, value.Elem())
			}
			return append(out, reflect.ValueOf(&err).Elem())
		}))
	}
	service.Watch = c.watch
	return service
}

// send keeps the context, the Caller and a console on this side, and sends the other arguments as JSON.
func (c *Client) send(method string, in []reflect.Value) (json.RawMessage, error) {
	var by session.Caller
	var user console.Console
	var args []json.RawMessage
	for _, value := range in[1:] {
		switch arg := value.Interface().(type) {
		case session.Caller:
			by = arg
		case console.Console:
			user = arg
		default:
			text, err := json.Marshal(arg)
			if err != nil {
				return nil, err
			}
			args = append(args, text)
		}
	}
	ctx := in[0].Interface().(context.Context)
	if user != nil {
		return c.callWithConsole(ctx, method, by, args, user)
	}
	return c.call(ctx, method, by, args, nil)
}

// dispatch is the other end of send.
func (s *Server) dispatch(ctx context.Context, x *exchange, r *request) (json.RawMessage, error) {
	call := reflect.ValueOf(s.service).Elem().FieldByNameFunc(func(name string) bool { return strings.ToLower(name) == r.Method })
	if !call.IsValid() || call.IsNil() {
		return nil, fmt.Errorf("the background process has no call %.40q", r.Method)
	}
	var sent body
	if err := json.Unmarshal(r.Body, &sent); err != nil {
		return nil, err
	}
	var in []reflect.Value
	for parameter := range call.Type().Ins() {
		value := reflect.New(parameter)
		switch arg := value.Interface().(type) {
		case *context.Context:
			*arg = ctx
		case *session.Caller:
			*arg = x.caller(sent)
		case *console.Console:
			*arg = remoteConsole{x}
		default:
			if len(sent.Args) == 0 {
				return nil, errors.New("the call lacks an argument")
			}
			if err := json.Unmarshal(sent.Args[0], arg); err != nil {
				return nil, err
			}
			sent.Args = sent.Args[1:]
		}
		in = append(in, value.Elem())
	}
	out := call.Call(in)
	failure, _ := out[len(out)-1].Interface().(error)
	if len(out) == 1 {
		return nil, failure
	}
	result, err := json.Marshal(out[0].Interface())
	if err != nil {
		return nil, err
	}
	return result, failure
}

// A remoteConsole is the client's console, as the broker sees it. It goes past the exchange's
// queue, so that a client which does not read holds up its own shell and fills no memory.
type remoteConsole struct{ *exchange }

func (c remoteConsole) Write(out console.Output) error { return c.wire.send(frame{Printed: &out}) }

func (c remoteConsole) Read(ctx context.Context) (console.Input, error) {
	if err := c.wire.send(frame{Listen: true}); err != nil {
		return console.Input{}, err
	}
	select {
	case in := <-c.typed:
		return in, nil
	case <-ctx.Done():
		return console.Input{}, ctx.Err()
	}
}

// callWithConsole is call, while the broker reads from user and writes to it.
func (c *Client) callWithConsole(ctx context.Context, method string, by session.Caller, args []json.RawMessage, user console.Console) (json.RawMessage, error) {
	ctx, end := context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer end(nil)
	result, err := c.call(ctx, method, by, args, func(w *wire, f frame) {
		if f.Printed != nil {
			if err := user.Write(*f.Printed); err != nil {
				end(err)
			}
		} else if f.Listen {
			reading.Go(func() {
				if in, err := user.Read(ctx); err != nil {
					end(err)
				} else {
					_ = w.send(frame{Typed: &in}) // A broken connection shows on the reading side.
				}
			})
		}
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}
