package agent

import (
	"cmp"
	"context"
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"nbferry/notebook/console"
)

const (
	// maxUnreadFrames is how many frames of keys, of maxKeys bytes, may wait for a command that does not read.
	maxUnreadFrames = 32
	maxKeys         = 32 << 10
)

// A Command is a program to run in the job.
type Command struct {
	Args     []string
	Terminal console.Terminal
	// Silence is how long the agent keeps it running once it no longer hears from this computer.
	Silence time.Duration
	// ForSSH has it run as sshd would: it is sent no signal when this computer goes, its output is awaited to the end, and
	// using it is activity. Only such a command can be InContainer, which runs it inside the job's.
	ForSSH, InContainer bool
}

// A StartError is a command that could not be started, or an agent that could not.
type StartError struct{ Detail string }

func (e *StartError) Error() string { return "it did not start: " + e.Detail }

// A Process is a command that has begun.
type Process struct {
	link    *link
	silence time.Duration
	// waiting has an item for each frame of keys that the command has yet to take.
	waiting chan struct{}
}

// Start turns a new connection to an agent into a Process. ctx bounds only the start, and conn is closed if that fails.
func Start(ctx context.Context, conn net.Conn, at Address, c Command) (*Process, error) {
	request := appendSize(binary.BigEndian.AppendUint32(nil, uint32(c.Silence.Milliseconds())), c.Terminal.Size)
	request = append(request, strings.ReplaceAll(c.Terminal.Type, "\x00", "")+"\x00"+strings.Join(c.Args, "\x00")...)
	kind := frameRun
	if c.ForSSH {
		kind, request = frameSSH, forSSH(c.InContainer, request)
	}
	if len(request) > maxFrameData || strings.ContainsRune(strings.Join(c.Args, ""), 0) {
		_ = conn.Close()
		return nil, &StartError{Detail: "the command is longer than 120 KB, or holds a NUL character"}
	}
	l, _, err := open(ctx, conn, at, 0, kind, request)
	if err != nil {
		return nil, err
	}
	if refusal, err := l.answer(ctx); refusal != "" || err != nil {
		if _ = conn.Close(); err != nil && !c.ForSSH {
			return nil, err
		}
		return nil, &StartError{Detail: cmp.Or(refusal, unanswered)}
	}
	return &Process{link: l, silence: c.Silence, waiting: make(chan struct{}, maxUnreadFrames)}, nil
}

func appendSize(to []byte, size console.Size) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(to, size.Rows), size.Columns)
}

// Attend joins the process to a user, and returns its exit code. If it returns sooner, the process is hung up on.
func (p *Process) Attend(ctx context.Context, user console.Console) (int, error) {
	ctx, end := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end(nil)
	workers.Go(func() {
		<-ctx.Done()
		_ = p.link.wire.Close()
	})
	workers.Go(func() { p.keepAlive(ctx) })
	workers.Go(func() {
		if err := p.sendInput(ctx, user); err != nil {
			end(err)
		}
	})
	code, err := p.receiveOutput(user)
	if err != nil {
		end(err)
		return 0, context.Cause(ctx)
	}
	return code, nil
}

// send leaves a failure to the reading side, which may still have the exit code to read.
func (p *Process) send(kind frameKind, data []byte) { _ = p.link.send(kind, data) }

// keepAlive lets the agent tell a quiet user from a laptop that is gone, which sshd may not notice for hours.
func (p *Process) keepAlive(ctx context.Context) {
	for ticks := time.Tick(p.silence / 6); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			p.send(frameKeepalive, nil)
		}
	}
}

func (p *Process) sendInput(ctx context.Context, user console.Console) error {
	for {
		in, err := user.Read(ctx)
		if err != nil {
			return err
		}
		if in.Size != (console.Size{}) {
			p.send(frameSize, appendSize(nil, in.Size))
		}
		if in.Signal != "" {
			p.send(frameSignal, []byte(in.Signal))
		}
		if in.Unread {
			p.send(frameUnread, nil)
		}
		for keys := range slices.Chunk(in.Keys, maxKeys) {
			select {
			case p.waiting <- struct{}{}:
				p.send(frameData, keys)
			case <-ctx.Done():
				return nil
			}
		}
		if in.End {
			p.send(frameEnd, nil)
		}
	}
}

func (p *Process) receiveOutput(user console.Console) (int, error) {
	for {
		switch kind, data, err := p.link.receive(); {
		case err != nil:
			return 0, ErrCutOff
		case kind == frameExit && len(data) == 1:
			return int(data[0]), nil
		case kind == frameAck && len(p.waiting) > 0:
			<-p.waiting
		case kind == frameData || kind == frameErrors:
			if err := user.Write(console.Output{Data: data, Errors: kind == frameErrors}); err != nil {
				return 0, err
			}
		default:
			return 0, ErrCutOff
		}
	}
}
