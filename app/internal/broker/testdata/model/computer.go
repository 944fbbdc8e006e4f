package model

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"

	"nbferry/tunnel"
)

// A Loopback is one computer's local ports.
type Loopback struct {
	mu        sync.Mutex
	listeners map[int]*listener
}

type listener struct {
	on       *Loopback
	number   int
	incoming chan net.Conn
	closed   chan struct{}
}

// Listen is a port.Loopback.
func (l *Loopback) Listen(number int) (net.Listener, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if number == 0 {
		for number = 40000; l.listeners[number] != nil; {
			number++
		}
	}
	if l.listeners[number] != nil {
		return nil, errors.New("address already in use")
	}
	if l.listeners == nil {
		l.listeners = map[int]*listener{}
	}
	l.listeners[number] = &listener{l, number, make(chan net.Conn), make(chan struct{})}
	return l.listeners[number], nil
}

// Listening reports whether a port is bound.
func (l *Loopback) Listening(number int) bool { return l.find(number) != nil }

func (l *Loopback) find(number int) *listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listeners[number]
}

// DialContext is that of a net.Dialer.
func (l *Loopback) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if found := l.find(int(to.Port())); err == nil && to.Addr().IsLoopback() && found != nil {
		near, far := newPipe()
		select {
		case found.incoming <- far:
			return near, nil
		case <-found.closed:
		case <-ctx.Done():
		}
	}
	return nil, errors.New("nothing listens on " + address)
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.on.mu.Lock()
	defer l.on.mu.Unlock()
	if l.on.listeners[l.number] == l {
		delete(l.on.listeners, l.number)
		close(l.closed)
	}
	return nil
}

func (l *listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: l.number} }

// A Vault is a keyring in memory.
type Vault struct {
	mu      sync.Mutex
	secrets map[tunnel.SecretName]string
}

func (v *Vault) Get(_ context.Context, name tunnel.SecretName) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.secrets[name], nil
}

func (v *Vault) Set(_ context.Context, name tunnel.SecretName, secret string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.secrets == nil {
		v.secrets = map[tunnel.SecretName]string{}
	}
	v.secrets[name] = secret
	return nil
}

func (v *Vault) Delete(_ context.Context, name tunnel.SecretName) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.secrets, name)
	return nil
}

func (v *Vault) Names(context.Context) ([]tunnel.SecretName, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Sorted(maps.Keys(v.secrets)), nil
}
