package link

import (
	"context"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func wifi() []*net.IPNet {
	return []*net.IPNet{{IP: net.ParseIP("192.0.2.7"), Mask: net.CIDRMask(24, 32)}}
}

func connectError(ip string, number syscall.Errno) error {
	return &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.ParseIP(ip), Port: 22}, Err: os.NewSyscallError("connect", number)}
}

// failingFor has 15 s for a dial that fails for a while and then works.
func failingFor(t *testing.T, while time.Duration, failure error) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		began := time.Now()
		_, err = onceAllowed(ctx, func() (net.Conn, error) {
			if ctx.Err() == nil && time.Since(began) < while {
				return nil, failure
			}
			return nil, ctx.Err()
		}, time.Second, wifi)
		took = time.Since(began)
	})
	return took, err
}

func TestADialWaitsForTheLocalNetworkToBeAllowed(t *testing.T) {
	for _, refusal := range []error{connectError("192.0.2.20", syscall.EHOSTUNREACH), &net.DNSError{Name: "lab-gpu.local", IsNotFound: true}} {
		took, err := failingFor(t, 6*time.Second, refusal)
		require.NoError(t, err)
		require.Equal(t, 6*time.Second, took)

		_, err = failingFor(t, time.Hour, refusal)
		require.ErrorIs(t, err, ErrLocalNetwork)
		require.ErrorIs(t, err, refusal)
		require.EqualError(t, err, refusal.Error())
	}
}

func TestOtherFailuresAreNotPutDownToMacOS(t *testing.T) {
	for _, failure := range []error{
		connectError("198.51.100.20", syscall.EHOSTUNREACH), connectError("192.0.2.20", syscall.ECONNREFUSED), &net.DNSError{Name: "local.example.org"},
		&net.DNSError{Name: "hpc.ad.example.local"},
	} {
		took, err := failingFor(t, time.Hour, failure)
		require.Equal(t, failure, err)
		require.Zero(t, took)
	}
	for _, network := range localNetworks() {
		require.False(t, network.IP.IsLoopback())
	}
}
