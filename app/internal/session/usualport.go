package session

import (
	"slices"

	"nbferry/app/internal/session/port"
)

const usualPortsKept = 32

// A usualPort is offered to a profile's next notebook, since a browser keeps Jupyter's files by port.
// The folder must be the same too, as a tab that was left open may come to save to the new server.
type usualPort struct {
	Profile string `json:"profile,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Number  int    `json:"number"`
}

// listenFor binds the port that a session had on another computer, or else its usual one, if that is free.
func (b *Broker) listenFor(r record) (*port.Port, error) {
	if r.LocalPort != 0 || r.Attached != nil {
		return listen(r.LocalPort)
	}
	l, usual := b.link(r.Cluster), usualPort{Profile: r.Profile, Dir: r.Request.Dir}
	same := func(other usualPort) bool { return other.Profile == usual.Profile && other.Dir == usual.Dir }
	known := l.lessons().Ports
	if i := slices.IndexFunc(known, same); i >= 0 {
		usual = known[i]
	}
	p, err := listen(usual.Number)
	if err != nil {
		return nil, err
	}
	usual.Number = p.Number()
	l.learn(func(known *lessons) {
		others := slices.DeleteFunc(slices.Clone(known.Ports), func(other usualPort) bool { return same(other) || other.Number == usual.Number })
		known.Ports = append([]usualPort{usual}, others[:min(len(others), usualPortsKept-1)]...)
	})
	return p, nil
}
