package tunnel

import (
	"cmp"
	"time"
)

// Timing holds every limit on waiting. A zero field takes its default.
type Timing struct {
	// Connect bounds reaching a server and exchanging keys with it.
	Connect time.Duration
	// Redial is the gap between fresh TCP attempts while none is answered.
	Redial time.Duration
	// Busy is how long to keep trying a server that drops new connections. One
	// that says it is at MaxStartups gets four times as long.
	Busy time.Duration
	// Auth bounds each wait for the server during a sign-in, such as for a
	// push to be approved. Time spent at a prompt does not count.
	Auth time.Duration
	// Approval is the least time in which a person approves a push. A server that takes
	// this much longer than the link does to accept a password is taken to have sent one.
	Approval time.Duration
	// Master is how long a ControlMaster has to show that it still reaches its server.
	Master time.Duration
	// Shell bounds the login shell's start-up files.
	Shell time.Duration
	// Run bounds a script whose context has no deadline.
	Run time.Duration
	// Keepalive is how long the server may be quiet before it is probed.
	Keepalive time.Duration
	// Dead is how long a probe may go unanswered.
	Dead time.Duration
	// Wake replaces Dead after the computer has slept.
	Wake time.Duration
}

// DefaultTiming returns the limits that suit a real network.
func DefaultTiming() Timing { return Timing{}.orDefault() }

func (t Timing) orDefault() Timing {
	return Timing{
		Connect:   cmp.Or(t.Connect, 15*time.Second),
		Redial:    cmp.Or(t.Redial, 500*time.Millisecond),
		Busy:      cmp.Or(t.Busy, 15*time.Second),
		Auth:      cmp.Or(t.Auth, 2*time.Minute),
		Approval:  cmp.Or(t.Approval, 2*time.Second),
		Master:    cmp.Or(t.Master, 4*time.Second),
		Shell:     cmp.Or(t.Shell, 90*time.Second),
		Run:       cmp.Or(t.Run, 30*time.Second),
		Keepalive: cmp.Or(t.Keepalive, 4*time.Second),
		Dead:      cmp.Or(t.Dead, 9*time.Second),
		Wake:      cmp.Or(t.Wake, 2*time.Second),
	}
}
