package sshd

import (
	"cmp"
	"context"
	"io"
	"math"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// exitFailed is what ssh itself exits with, so that it does not pass for the command's own code.
const exitFailed = 255

// The requests of RFC 4254, section 6.
type (
	textRequest     struct{ Text string }
	sizeRequest     struct{ Columns, Rows, Width, Height uint32 }
	terminalRequest struct {
		Type                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}
)

func size(rows, columns uint32) console.Size {
	return console.Size{Rows: uint16(min(rows, math.MaxUint16)), Columns: uint16(min(columns, math.MaxUint16))}
}

// A sessionChannel is the user's console for one command.
type sessionChannel struct {
	ssh.Channel
	command Command
	started bool
	keys    chan console.Input
	// events are sizes, signals and the like. They never wait, as a request that is not taken stalls the whole connection.
	events chan console.Input
}

func serveSession(ctx context.Context, wanted ssh.NewChannel, job Job) {
	channel, requests, err := wanted.Accept()
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	s := &sessionChannel{Channel: channel, keys: make(chan console.Input), events: make(chan console.Input, 16)}
	for request := range requests {
		before := s.started
		_ = request.Reply(s.take(request), nil)
		if command := s.command; s.started && !before {
			running.Go(func() { s.readKeys(ctx) })
			running.Go(func() { s.run(ctx, job, command) })
		}
	}
}

// take refuses variables, since the job's own are the point, and the forwarding of keys and windows.
func (s *sessionChannel) take(request *ssh.Request) bool {
	var text textRequest
	var window sizeRequest
	var terminal terminalRequest
	isText := ssh.Unmarshal(request.Payload, &text) == nil
	switch kind := request.Type; {
	case kind == "window-change" && ssh.Unmarshal(request.Payload, &window) == nil:
		s.post(console.Input{Size: size(window.Rows, window.Columns)})
	case kind == "signal" && isText:
		s.post(console.Input{Signal: text.Text[:min(len(text.Text), 16)]})
	case kind == "eow@openssh.com":
		s.post(console.Input{Unread: true})
	case s.started:
		return false
	case kind == "pty-req" && ssh.Unmarshal(request.Payload, &terminal) == nil:
		s.command.Terminal = console.Terminal{Type: cmp.Or(terminal.Type, "dumb"), Size: size(terminal.Rows, terminal.Columns)}
	case kind == "shell":
		s.started = true
	case kind == "exec" && isText:
		s.command.Line, s.started = text.Text, true
	case kind == "subsystem" && text.Text == "sftp":
		s.command, s.started = Command{SFTP: true}, true
	default:
		return false
	}
	return true
}

// post drops the oldest event if there is no room, as the last size is the one that counts.
func (s *sessionChannel) post(event console.Input) {
	if len(s.events) == cap(s.events) {
		select {
		case <-s.events:
		default:
		}
	}
	s.events <- event
}

func (s *sessionChannel) readKeys(ctx context.Context) {
	for buffer, ended := make([]byte, 32<<10), false; !ended; {
		n, err := s.Channel.Read(buffer)
		ended = err != nil
		select {
		case s.keys <- console.Input{Keys: append([]byte(nil), buffer[:n]...), End: ended}:
		case <-ctx.Done():
			return
		}
	}
}

func (s *sessionChannel) run(ctx context.Context, job Job, command Command) {
	defer s.Close()
	code, err := job.Run(ctx, command, s)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		p := session.Explain(err)
		sentence := i18n.Join("\n", "nbferry: "+p.Message, p.Detail) + "\n"
		if command.Terminal.Type != "" {
			sentence = strings.ReplaceAll("\n"+sentence, "\n", "\r\n")
		}
		_, _ = io.WriteString(s.Stderr(), sentence)
		code = exitFailed
	}
	_, _ = s.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(code)}))
	_ = s.CloseWrite()
}

// Read implements console.Console.
func (s *sessionChannel) Read(ctx context.Context) (in console.Input, _ error) {
	select {
	case in = <-s.events:
	case in = <-s.keys:
	case <-ctx.Done():
	}
	return in, ctx.Err()
}

// Write implements console.Console.
func (s *sessionChannel) Write(out console.Output) (err error) {
	if out.Errors {
		_, err = s.Stderr().Write(out.Data)
	} else {
		_, err = s.Channel.Write(out.Data)
	}
	return err
}
