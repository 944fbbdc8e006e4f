package link

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrLocalNetwork marks a failure that looks like macOS's, from version 15 on, for an app that may not use the local
// network. No call tells whether it may, and a host there that is switched off can look the same.
var ErrLocalNetwork = errors.New("macOS may be keeping this app off the local network")

type localNetworkError struct{ error }

func (e localNetworkError) Unwrap() []error { return []error{e.error, ErrLocalNetwork} }

// Dial is TCP, which on a Mac also waits for the user to allow the local network.
func Dial(ctx context.Context, addr string, interval time.Duration) (net.Conn, error) {
	dial := func() (net.Conn, error) { return TCP(ctx, addr, interval) }
	if runtime.GOOS != "darwin" {
		return dial()
	}
	return onceAllowed(ctx, dial, interval, localNetworks)
}

// onceAllowed tries until ctx ends, as macOS refuses at once while its question is still on the screen.
func onceAllowed(ctx context.Context, dial func() (net.Conn, error), interval time.Duration, networks func() []*net.IPNet) (net.Conn, error) {
	var refusal error
	for {
		conn, err := dial()
		switch {
		case err != nil && refusal != nil && ctx.Err() != nil:
			return nil, refusal
		case !looksRefused(err, networks):
			return conn, err
		}
		refusal = localNetworkError{err}
		select {
		case <-ctx.Done():
			return nil, refusal
		case <-time.After(interval):
		}
	}
}

// looksRefused holds for a Bonjour name that is not found, and for no route to an address that needs no router.
func looksRefused(err error, networks func() []*net.IPNet) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		// One with more parts is a campus's own, as under Active Directory.
		_, domain, _ := strings.Cut(strings.TrimSuffix(lookup.Name, "."), ".")
		return strings.EqualFold(domain, "local")
	}
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || !errors.Is(err, syscall.EHOSTUNREACH) {
		return false
	}
	to, ok := op.Addr.(*net.TCPAddr)
	return ok && slices.ContainsFunc(networks(), func(network *net.IPNet) bool { return network.Contains(to.IP) })
}

// localNetworks are those of Wi-Fi and Ethernet. A VPN's interface cannot broadcast, and needs no permission.
func localNetworks() (networks []*net.IPNet) {
	interfaces, _ := net.Interfaces() // With none, no failure is put down to macOS.
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && i.Flags&net.FlagBroadcast != 0 {
				networks = append(networks, network)
			}
		}
	}
	return networks
}
