package session

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Forward leads from a local port to one on a job's node.
type Forward struct {
	// Port is the node's.
	Port      int `json:"port"`
	LocalPort int `json:"local_port"`
	// Address is the local one, as HOST:PORT, and URL the same for a browser.
	Address string       `json:"address"`
	URL     string       `json:"url"`
	State   ForwardState `json:"state"`
	// Status says that in plain words, and Detail is the cluster's own where it stood in the way.
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
}

// ForwardState is what was last seen at the far end of a Forward.
type ForwardState string

// The states of a Forward. It is kept in all of them.
const (
	ForwardWaiting      ForwardState = "waiting"       // for the job to run
	ForwardConnecting   ForwardState = "connecting"    // and holding connections meanwhile
	ForwardListening    ForwardState = "listening"     // a program took the last connection
	ForwardNotListening ForwardState = "not-listening" // on any of the node's addresses
	ForwardNoLoopback   ForwardState = "no-loopback"   // nothing answers on the node's name, and there is no way on to the node
)

const (
	badPort        Code = "bad-port"
	nothingForward Code = "nothing-to-forward"
	portTaken      Code = "port-taken"
	proxyElsewhere Code = "proxy-elsewhere"
)

const lastPort = 65535

// ParsePort reads a port's number as a user gave it.
func ParsePort(text string) (int, error) {
	text = strings.TrimSpace(text)
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return 0, problemAbout(badPort, printable(text[:min(len(text), 40)]), "")
	}
	return int(number), nil
}

func checkPortNumber(number int) error {
	if number < 1 || number > lastPort {
		return problemAbout(badPort, strconv.Itoa(number), "")
	}
	return nil
}

func localAddress(number int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(number)) }

// Forward implements Service.
func (b *Broker) Forward(ctx context.Context, caller Caller, id ID, number int) (Forward, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := checkPortNumber(number); err != nil {
		return Forward{}, err
	}
	r, err := b.runner(id)
	if err != nil {
		return Forward{}, err
	}
	over := problemAbout(nothingForward, string(id), "")
	if r.latest.get().Stop {
		return Forward{}, over
	}
	if err := c.resume(r); err != nil {
		return Forward{}, err
	}
	// The job may have ended while nobody was connected.
	o, err := c.await(r, time.After(b.timing.SettleWait), func(o *outcome) bool { return o.place(&b.timing).trust != inDoubt })
	switch {
	case err != nil && !errors.Is(err, errTimeUp):
		return Forward{}, err
	case o.ended():
		return Forward{}, over
	}
	// A batch job is started without this check.
	if conn := r.link().status.get().connection; conn != nil {
		if err := conn.checkForwarding(c.ctx); err != nil && !conn.lost() {
			return Forward{}, c.failure(err)
		}
	}
	r.send(forwardWished{number})
	f := r.others.find(number)
	switch {
	case f != nil:
	case r.latest.get().Ending != nil:
		return Forward{}, over
	default:
		r.send(forwardDropped{number})
		return Forward{}, c.failure(problem(noLocalPort))
	}
	now := f.lookAgain(c.ctx)
	// The address is stored before anyone is given it.
	r.send(forwardChanged{now})
	return now, context.Cause(c.ctx)
}

// StopForward implements Service.
func (b *Broker) StopForward(_ context.Context, id ID, number int) error {
	r, err := b.runner(id)
	if err == nil {
		r.send(forwardDropped{number})
	}
	return err
}

func (k *known) forwardOf(number int) int {
	return slices.IndexFunc(k.Forwards, func(f Forward) bool { return f.Port == number })
}

// These events leave the list that they find as it is, since earlier outcomes share it.

type forwardWished struct{ port int }

func (e forwardWished) apply(k *known, _ time.Time, _ *Timing) {
	if !k.ended() && k.forwardOf(e.port) < 0 {
		k.Forwards = append(slices.Clone(k.Forwards), Forward{Port: e.port, State: ForwardConnecting})
	}
}

type forwardDropped struct{ port int }

func (e forwardDropped) apply(k *known, _ time.Time, _ *Timing) {
	if i := k.forwardOf(e.port); i >= 0 {
		k.Forwards = slices.Concat(k.Forwards[:i], k.Forwards[i+1:])
	}
}

type forwardChanged struct{ to Forward }

func (e forwardChanged) apply(k *known, _ time.Time, _ *Timing) {
	if i := k.forwardOf(e.to.Port); i >= 0 {
		k.Forwards = slices.Clone(k.Forwards)
		k.Forwards[i] = e.to
	}
}
