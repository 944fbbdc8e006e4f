package peer

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t testing.TB) *net.TCPListener {
	t.Helper()
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	require.NoError(t, l.SetDeadline(time.Now().Add(time.Minute)))
	return l
}

func dial(t testing.TB, l net.Listener) *net.TCPConn {
	t.Helper()
	conn, err := net.DialTCP("tcp4", nil, l.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

func accept(t testing.TB, l net.Listener) *net.TCPConn {
	t.Helper()
	conn, err := l.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.IsType(t, &net.TCPConn{}, conn)
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn.(*net.TCPConn)
}

func reasonAsText(reason error) []byte { return []byte(reason.Error()) }

// This asks the real system, whichever that is.
func TestTheOwnerIsAcceptedEvenAfterAHalfClose(t *testing.T) {
	l := OwnerOnly(listen(t), reasonAsText)
	defer l.Close()
	client := dial(t, l)
	server := accept(t, l)
	require.NoError(t, client.CloseWrite())
	_, err := io.ReadAll(server)
	require.NoError(t, err)
	assert.NoError(t, check(server))
}

// refuseFirst returns a listener that takes its first n clients for strangers.
func refuseFirst(t *testing.T, n int32, reason error) *listener {
	var seen atomic.Int32
	l := guard(listen(t), func(*net.TCPConn) error {
		if seen.Add(1) <= n {
			return reason
		}
		return nil
	}, reasonAsText)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestARefusedClientIsToldWhyAndNeverAccepted(t *testing.T) {
	for _, reason := range []error{ErrOtherUser, errors.New("the system is broken")} {
		l := refuseFirst(t, 1, reason)
		stranger := dial(t, l)
		_, err := io.WriteString(stranger, strings.Repeat("a request ", 500))
		require.NoError(t, err)
		owner := dial(t, l)
		assert.Equal(t, owner.LocalAddr().String(), accept(t, l).RemoteAddr().String())
		answer, err := io.ReadAll(stranger)
		assert.NoError(t, err)
		assert.Equal(t, reason.Error(), string(answer))
	}
}

func TestSilentStrangersHoldNeitherTheOwnerNorCloseUp(t *testing.T) {
	const extra = 8
	l := refuseFirst(t, maxRefusals+extra, ErrOtherUser)
	l.wait = time.Hour
	var strangers []net.Conn
	for range maxRefusals + extra {
		strangers = append(strangers, dial(t, l))
	}
	owner := dial(t, l)
	assert.Equal(t, owner.LocalAddr().String(), accept(t, l).RemoteAddr().String())
	areCutOff := func(conns []net.Conn) {
		for _, conn := range conns {
			_, err := conn.Read(make([]byte, 1))
			require.ErrorIs(t, err, io.EOF)
		}
	}
	areCutOff(strangers[maxRefusals:])
	require.NoError(t, l.Close())
	areCutOff(strangers[:maxRefusals])
	_, err := l.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestASilentStrangerIsCutOffInTime(t *testing.T) {
	l := refuseFirst(t, 1, ErrOtherUser)
	l.wait = time.Millisecond
	stranger := dial(t, l)
	dial(t, l)
	accept(t, l)
	_, err := stranger.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	assert.Empty(t, l.slots)
}
