package tunnel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/hostkey"
	"nbferry/tunnel/internal/link"
)

// An attempt is one connection of a signIn.
type attempt struct {
	*signIn
	// ctx ends with the stream, which takes any prompt off the screen.
	ctx    context.Context
	stream *link.Watched
	timer  *time.Timer
	silent atomic.Bool
	clock  replyClock
	// checking is held during the host key check, which runs on the library's goroutine.
	checking sync.Mutex

	hostKey ssh.PublicKey
	// said is all of the server's messages. shown is how much of it a prompt has carried.
	said    string
	shown   int
	failure error
	// dropped is set if the server hung up before the sign-in began, as under MaxStartups.
	dropped bool
	progress
}

func (a *attempt) connect(parent context.Context) (*client, error) {
	raw, err := a.reach(parent)
	if err != nil {
		return nil, err
	}
	var cancel context.CancelFunc
	a.ctx, cancel = context.WithCancel(parent)
	defer cancel()
	a.stream = link.Watch(raw, cancel)
	stop := context.AfterFunc(parent, func() { raw.Close() })
	a.timer = time.AfterFunc(a.timing.Connect, func() {
		a.silent.Store(true)
		raw.Close()
	})
	defer a.timer.Stop()
	a.clock.asked = time.Now()

	conn, channels, requests, err := ssh.NewClientConn(a.stream, a.host.Addr(), &ssh.ClientConfig{
		Config:            algorithms(),
		User:              a.host.User,
		ClientVersion:     "SSH-2.0-nbferry",
		HostKeyAlgorithms: a.trust.algorithms(),
		HostKeyCallback:   a.checkHost,
		BannerCallback:    a.hear,
		AuthCallback:      a.next,
	})
	a.timer.Stop()
	cancelled := !stop()
	if err != nil {
		cancel()
		a.checking.Lock()
		defer a.checking.Unlock()
		a.person.needed = a.person.needed || a.proxyPushed()
		return nil, a.explain(parent, err)
	}
	c := newSSHClient(a.host.String(), sshCarrier{conn, a.stream}, channels, requests)
	if cancelled {
		c.close()
		return nil, parent.Err()
	}
	a.replied()
	a.passed(parent)
	a.person.needed = a.person.needed || a.proxyPushed()
	a.linkTime = a.clock.link
	a.identity = Identity{
		User: a.host.User, Host: a.host.Name, Port: a.host.Port, Methods: a.methods,
		KeyType: a.hostKey.Type(), Fingerprint: ssh.FingerprintSHA256(a.hostKey),
	}
	return c, nil
}

// algorithms adds the stronger key exchanges that the library leaves out by default, which hardened sites insist on.
func algorithms() ssh.Config {
	var config ssh.Config
	config.SetDefaults()
	config.KeyExchanges = append(config.KeyExchanges, ssh.KeyExchangeDH16SHA512, ssh.KeyExchangeDHGEXSHA256)
	return config
}

func (a *attempt) checkHost(_ string, _ net.Addr, shown ssh.PublicKey) error {
	a.checking.Lock()
	defer a.checking.Unlock()
	key := hostkey.Plain(shown)
	if a.hostKey != nil {
		if !bytes.Equal(key.Marshal(), a.hostKey.Marshal()) {
			return errors.New("the host key changed during the connection")
		}
		return nil
	}
	a.hostKey = key
	a.replied()
	return a.fail(a.trust.check(shown, a.person, a.ask))
}

func (a *attempt) hear(message string) error {
	const most = 64 << 10
	a.replied()
	if message != "" && !strings.HasSuffix(message, "\n") {
		message += "\n"
	}
	a.said += message[:min(len(message), most-len(a.said))]
	return nil
}

// fail records why the attempt must end, since the library would go on to another method.
func (a *attempt) fail(err error) error {
	if a.failure == nil {
		a.failure = err
	}
	return err
}

// offClock runs local work, such as a prompt, and then gives the server its full time again.
func (a *attempt) offClock(work func()) {
	a.timer.Stop()
	work()
	a.clock.asked = time.Now()
	a.timer.Reset(a.limit())
}

func (a *attempt) ask(p Prompt) (answer Answer, err error) {
	p.Hop = a.host.String()
	p.Banner, a.shown = strings.TrimRight(a.said[a.shown:], "\r\n"), len(a.said)
	a.offClock(func() { answer, err = a.person.ask(a.ctx, p) })
	if a.ctx.Err() != nil {
		return Answer{}, errHungUp
	}
	return answer, err
}

var errHungUp = errors.New("the server stopped waiting for an answer")

// explain names the cause of a failed handshake.
func (a *attempt) explain(ctx context.Context, err error) error {
	e := &Error{Hop: a.host.String(), Err: err}
	farewell, disconnected := dialogue.Farewell(err)
	hungUp := disconnected || link.Broken(err) || errors.Is(a.failure, errHungUp)
	greeting, complaint := a.stream.Greeting(), ""
	command, proxied := a.stream.Conn.(*link.Command)
	if proxied {
		complaint = command.Stderr.String()
	}
	e.Detail = dialogue.Join(greeting, a.said, farewell, complaint)
	_, noAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err)

	switch {
	case a.failure != nil && !errors.Is(a.failure, errHungUp):
		return a.failure
	case ctx.Err() != nil:
		return ctx.Err()
	case dialogue.Expired(dialogue.Join(a.saidInStep(), farewell)) && a.step != "":
		e.Kind, e.Err = PasswordExpired, nil
	case dialogue.OutOfTries(farewell):
		return a.outOfTries(ctx, e)
	case a.answered && a.failure == nil:
		// The answer may have been wrong, so only a person may send it again.
		e.Kind, e.Err = Denied, errors.New("the connection ended before the server judged the answer")
		if a.person.prompter == nil {
			e.Kind = NeedsPerson
		}
	case a.silent.Load():
		a.person.needed = a.person.needed || a.awaitsApproval()
		e.Kind, e.Err = Silent, fmt.Errorf("the server said nothing for %v", a.limit())
	case noAlgorithm && len(a.trust.unpinned) > 0:
		return a.trust.pinError()
	case noAlgorithm:
		e.Kind = BadConfig
	case proxied && a.stream.Received() == 0 && complaint != "":
		e.Kind, e.Err = Unreachable, errors.New("the ProxyCommand ended")
	case a.failure != nil:
		e.Kind = AnswerLate
	case hungUp:
		e.Kind, e.Err = Closed, errors.New("the server hung up")
		a.dropped = a.step == "" && (e.Detail == "" || dialogue.Crowded(greeting))
	default:
		e.Kind = Closed
	}
	return e
}
