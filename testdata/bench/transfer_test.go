//go:build linux

package bench

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"
)

//go:embed source.py
var sourceProgram string

// source starts a session with source.py in Jupyter's place, and returns its URLs through nbferry and through ssh -L.
func (l *laptop) source() (ours, theirs string) {
	l.user.WriteFile(l, "source.py", sourceProgram)
	s := l.start("--module", labModule, "--setup", `cp ~/source.py "$nbf_job/launcher.py"`)
	return s.URL, "http://" + l.sshL(l.user.Run(l, "cat source.port"))
}

func download(t testing.TB, server, path string) float64 {
	var size float64
	took := timed(func() { size = drain(t, get(t.Context(), t, server, path).Body) }) //nolint:bodyclose // drain does
	return size / took
}

func upload(t testing.TB, server string, mebibytes int) float64 {
	address, err := url.Parse(server)
	must(t, err)
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	return float64(mebibytes<<20) / 1e6 / timed(func() {
		conn, err := net.Dial("tcp", address.Host)
		must(t, err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "PUT / HTTP/1.1\r\nContent-Length: %d\r\n\r\n", mebibytes<<20)
		for i := 0; i < mebibytes && err == nil; i++ {
			_, err = conn.Write(block)
		}
		must(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		must(t, err)
		must(t, response.Body.Close())
	})
}

func (l *laptop) bothWays(linkName string, mebibytes int, want target) {
	viaUs, viaSSH := l.source()
	path := "/" + strconv.Itoa(mebibytes)
	ours, theirs := inTurn(func() float64 { return download(l, viaUs, path) }, func() float64 { return download(l, viaSSH, path) })
	report(l.B, row{"Bulk download, " + linkName, perSecond, ours, theirs, "`ssh -L`", want})
	ours, theirs = inTurn(func() float64 { return upload(l, viaUs, mebibytes) }, func() float64 { return upload(l, viaSSH, mebibytes) })
	report(l.B, row{"Bulk upload, " + linkName, perSecond, ours, theirs, "`ssh -L`", want})
}

func BenchmarkBulk(b *testing.B) {
	l := newLaptop(b, localLink)
	l.bothWays("local link", 400, atLeastTimes(0.6))

	// Text is what compression would slow down.
	l.user.Run(b, "seq 12000000 >table.csv")
	s, viaSSH := l.twoLabs()
	ours, theirs := inTurn(func() float64 { return download(b, s.URL, "/files/table.csv") }, func() float64 { return download(b, viaSSH, "/files/table.csv") })
	report(b, row{"A 97 MB CSV file from Jupyter, local link", perSecond, ours, theirs, "`ssh -L`", target{}})
}

func BenchmarkFar(b *testing.B) { newLaptop(b, farLink).bothWays("far link", 40, atLeastTimes(1)) }

func BenchmarkByte(b *testing.B) {
	s, viaSSH := newLaptop(b, farLink).twoLabs()
	firstByte := func(server string) func() float64 {
		return func() float64 {
			time.Sleep(200 * time.Millisecond) // The connection before has gone by then.
			var body io.ReadCloser
			took := timed(func() { body = get(b.Context(), b, server, "/api/status").Body }) //nolint:bodyclose // drain does
			drain(b, body)
			return 1000 * took
		}
	}
	ours, theirs := inTurn(firstByte(s.URL), firstByte(viaSSH))
	report(b, row{"First byte on a new connection, far link", milliseconds, ours, theirs, "`ssh -L`", atMostTimes(0.6)})
}
