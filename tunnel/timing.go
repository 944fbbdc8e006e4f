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
func DefaultTiming() Timing {
	return Timing{
		Connect:   15 * time.Second,
		Redial:    500 * time.Millisecond,
		Busy:      15 * time.Second,
		Auth:      2 * time.Minute,
		Approval:  2 * time.Second,
		Master:    4 * time.Second,
		Shell:     90 * time.Second,
		Run:       30 * time.Second,
		Keepalive: 4 * time.Second,
		Dead:      9 * time.Second,
		Wake:      2 * time.Second,
	}
}

func (t Timing) orDefault() Timing {
	d := DefaultTiming()
	return Timing{
		Connect:   cmp.Or(t.Connect, d.Connect),
		Redial:    cmp.Or(t.Redial, d.Redial),
		Busy:      cmp.Or(t.Busy, d.Busy),
		Auth:      cmp.Or(t.Auth, d.Auth),
		Approval:  cmp.Or(t.Approval, d.Approval),
		Master:    cmp.Or(t.Master, d.Master),
		Shell:     cmp.Or(t.Shell, d.Shell),
		Run:       cmp.Or(t.Run, d.Run),
		Keepalive: cmp.Or(t.Keepalive, d.Keepalive),
		Dead:      cmp.Or(t.Dead, d.Dead),
		Wake:      cmp.Or(t.Wake, d.Wake),
	}
}
