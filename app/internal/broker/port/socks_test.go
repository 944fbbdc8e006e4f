package port

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// askProxy sends a greeting and a request, and returns the reply's code.
func askProxy(t *testing.T, s *SOCKS, request string) (*net.TCPConn, byte) {
	t.Helper()
	conn, err := net.DialTCP("tcp", nil, s.listener.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	_, err = io.WriteString(conn, "\x05\x01\x00"+request)
	require.NoError(t, err)
	reply := make([]byte, 12)
	_, err = io.ReadFull(conn, reply)
	require.NoError(t, err)
	return conn, reply[3]
}

func TestTheProxyPassesNamesOnAndTakesOnlyConnect(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer server.Close()
	s, err := ListenSOCKS(TCP, 0, func(_ context.Context, address string) (net.Conn, error) {
		switch address {
		case "localhost:80", "127.0.0.2:80", "[::1]:80":
			return net.Dial("tcp", server.Addr().String())
		case "shut:80":
			return nil, ErrRefused
		case "away:80":
			return nil, ErrNoNetwork
		}
		return nil, errors.New(address)
	})
	require.NoError(t, err)
	defer s.Close()
	require.True(t, s.listener.Addr().(*net.TCPAddr).IP.IsLoopback())

	const localhost, http = "\x00\x03\x09localhost", "\x00\x50"
	for request, want := range map[string]byte{
		"\x05\x01\x00\x03\x04away" + http:    3,
		"\x05\x01\x00\x03\x07refused" + http: 4,
		"\x05\x01\x00\x03\x04shut" + http:    5,
		"\x05\x02" + localhost + http:        7, // BIND
		"\x05\x03" + localhost + http:        7, // UDP ASSOCIATE
		"\x05\x01\x00\x09":                   8,
	} {
		_, got := askProxy(t, s, request)
		require.Equal(t, want, got, "the reply to %q", request)
	}

	for _, host := range []string{localhost, "\x00\x01\x7f\x00\x00\x02", "\x00\x04" + string(net.IPv6loopback)} {
		client, code := askProxy(t, s, "\x05\x01"+host+http+"question")
		require.Zero(t, code, "the reply for %q", host)
		require.NoError(t, client.CloseWrite())
		far, err := server.Accept()
		require.NoError(t, err)
		question, err := io.ReadAll(far)
		require.NoError(t, err)
		_, err = far.Write(append(question, " and answer"...))
		require.NoError(t, errors.Join(err, far.Close()))
		answer, err := io.ReadAll(client)
		require.NoError(t, err)
		require.Equal(t, "question and answer", string(answer))
	}

	idle, _ := askProxy(t, s, "\x05\x01"+localhost+http)
	s.Close()
	_, err = idle.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}
