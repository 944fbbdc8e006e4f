package forward

import (
	"bytes"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A program keeps what it is sent, and answers with its text.
type program struct {
	net.Conn
	answer io.Reader
	got    bytes.Buffer
}

func (p *program) Write(data []byte) (int, error) { return p.got.Write(data) }
func (p *program) Read(data []byte) (int, error)  { return p.answer.Read(data) }

func passed(t testing.TB, filter *cookieFilter, sent string, pieces int) string {
	t.Helper()
	behind := new(program)
	conn := &filteredConn{Conn: behind, filter: filter}
	for piece := range slices.Chunk([]byte(sent), pieces) {
		n, err := conn.Write(piece)
		require.NoError(t, err)
		require.Len(t, piece, n)
	}
	return behind.got.String()
}

const (
	login   = `username-127-0-0-1-20001="2|1:0|abc="`
	withAll = "GET / HTTP/1.1\r\nHost: 127.0.0.1:24817\r\ncookie: " + login + "; theme=dark; _xsrf=2|x; nbferry-20002=z; username-localhost-8888=y\r\n\r\n"
	cleaned = "GET / HTTP/1.1\r\nHost: 127.0.0.1:24817\r\ncookie: theme=dark\r\n\r\n"
	body    = "\r\nCookie: " + login + "\r\n\r\n"
)

func TestOnlyJupytersCookiesAreTakenOut(t *testing.T) {
	longURL := "GET /?" + strings.Repeat("q", 2*maxLine) + " HTTP/1.1\r\n"
	for sent, want := range map[string]string{
		"patch" + withAll[3:]: "patch" + cleaned[3:],
		withAll + withAll:     cleaned + cleaned,
		"GET / HTTP/1.0\nCookie: " + login + "\nA: b\n\n": "GET / HTTP/1.0\nA: b\n\n",
		longURL + "Cookie: _xsrf=1\r\n\r\n":               longURL + "\r\n",
	} {
		for _, pieces := range []int{1, 7, len(sent)} {
			require.Equal(t, want, passed(t, new(cookieFilter), sent, pieces))
		}
	}
	for _, before := range []string{
		"POST /a HTTP/1.1\r\nContent-Length: 51\r\n\r\n" + body,
		"PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n33;x=y\r\n" + body + "\r\n1\r\n\n\r\n0\r\nSum: 1\r\n\r\n",
		"GET / HTTP/1.1\r\nCookie:username=ada;  username-127-0-0-1-24817=its-own\r\n\r\n\r\n",
	} {
		require.Len(t, body, 51)
		for _, pieces := range []int{1, 7, 1000} {
			require.Equal(t, before+cleaned, passed(t, &cookieFilter{localPort: 24817}, before+withAll, pieces))
		}
	}
}

func TestOtherProtocolsPassAtOnceAndWhole(t *testing.T) {
	for _, sent := range []string{"GET ", "GET key\r\nCookie: _xsrf=1", "\x16\x03\x01", "GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n\x81\x05\n" + withAll} {
		require.Equal(t, sent, passed(t, new(cookieFilter), sent, 3))
	}
}

func TestAProgramThatSetsXSRFGetsItBack(t *testing.T) {
	filter := new(cookieFilter)
	for _, c := range []struct{ answer, want string }{
		{"HTTP/1.1 200 OK\r\n\r\n\nSet-Cookie: _xsrf=1", cleaned},
		{"HTTP/1.1 200 OK\r\nSet-Cookie: _xsrf=2|x; Path=/\r\n\r\n", strings.Replace(cleaned, "dark", "dark; _xsrf=2|x", 1)},
	} {
		_, err := io.ReadAll(&filteredConn{Conn: &program{answer: strings.NewReader(c.answer)}, filter: filter})
		require.NoError(t, err)
		require.Equal(t, c.want, passed(t, filter, withAll, 1000))
	}
}

func TestAnEndlessHeaderIsRefused(t *testing.T) {
	_, err := io.WriteString(&filteredConn{Conn: new(program), filter: new(cookieFilter)}, "GET / HTTP/1.1\r\nCookie: "+strings.Repeat("x", maxLine))
	require.ErrorIs(t, err, errLongLine)
}

func FuzzHowBytesAreSplitChangesNothing(f *testing.F) {
	f.Add(withAll+withAll, uint8(3))
	f.Add("PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"+withAll, uint8(0))
	f.Add("POST /a HTTP/1.1\r\nContent-Length: -5\r\n\r\n", uint8(9))
	f.Fuzz(func(t *testing.T, sent string, pieces uint8) {
		sent = sent[:min(len(sent), maxLine)]
		whole := passed(t, new(cookieFilter), sent, maxLine)
		require.Equal(t, whole, passed(t, new(cookieFilter), sent, int(pieces)+1))
		if !strings.Contains(sent, "_xsrf") && !strings.Contains(sent, "username-") {
			require.True(t, strings.HasPrefix(sent, whole))
		}
	})
}
