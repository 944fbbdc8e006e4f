package session

import (
	"strconv"
	"strings"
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

// ParsePort reads a port's number as a user gave it.
func ParsePort(text string) (int, error) {
	text = strings.TrimSpace(text)
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return 0, BadPort.About(CleanDetail(text[:min(len(text), 40)]), "")
	}
	return int(number), nil
}

// A Proxy is a SOCKS proxy into a cluster.
type Proxy struct {
	Cluster   string `json:"cluster"`
	LocalPort int    `json:"local_port"`
	// Address is the local one, as HOST:PORT. URL has the scheme that leaves names to the proxy.
	Address string `json:"address"`
	URL     string `json:"url"`
	// State is ready, reconnecting or needs-sign-in.
	State State `json:"state"`
}
