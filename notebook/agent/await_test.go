//go:build linux

package agent

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatIsSentToAProgramThatIsStartingArrivesOnceItListens(t *testing.T) {
	t.Parallel()
	a := run(t, nil)
	// No other test has this address, so the port stays free there.
	listener, err := net.Listen("tcp", "127.0.0.9:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	port := listener.Addr().(*net.TCPAddr).Port
	conn, err := Await(t.Context(), a.dial(), a.Address, port)
	require.NoError(t, err)
	_, err = io.WriteString(conn, "early")
	require.NoError(t, err)
	require.NoError(t, conn.(*stream).CloseWrite())
	_, err = Connect(t.Context(), a.dial(), a.Address, port)
	require.ErrorIs(t, err, ErrNoListener)

	listener, err = net.Listen("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if program, err := listener.Accept(); err == nil {
			defer program.Close()
			echo(program)
		}
	}()
	echoed, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "early", string(echoed))
}
