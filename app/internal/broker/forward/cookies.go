package forward

import (
	"bytes"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"nbferry/app/internal/broker/port"
)

// A cookieFilter keeps the sessions' cookies from the program behind one forward. A browser sends all of a host's
// cookies to each of its ports, and all of ours are on 127.0.0.1.
type cookieFilter struct {
	// localPort ends the name of the login cookie of a Jupyter that is itself behind the forward.
	localPort int
	// setsXSRF is set once the program has set _xsrf. Every Tornado server uses that name, and the cookie is then its own.
	setsXSRF atomic.Bool
}

func (f *cookieFilter) isJupyters(cookie string) bool {
	name, _, _ := strings.Cut(strings.TrimSpace(cookie), "=")
	return name == "_xsrf" && !f.setsXSRF.Load() || loginCookie.MatchString(name) && !strings.HasSuffix(name, "-"+strconv.Itoa(f.localPort))
}

var (
	loginCookie = regexp.MustCompile(`^(username-[\w-]+|nbferry)-\d+$`)
	requestLine = regexp.MustCompile(`^\S+ \S+ HTTP/1\.[01]\r?\n$`)

	errLongLine = errors.New("a line of the request's head is too long")
)

const (
	// maxLine leaves room for the cookies of every Jupyter that has ever been on 127.0.0.1.
	maxLine = 256 << 10
	// lineEnds is how much of each end of a first line is kept. A browser's URL can have megabytes.
	lineEnds = 64
)

// A part is what a client is sending.
type part int

const (
	firstLine part = iota
	headerLines
	chunkSize
	trailerLines
	notHTTP
)

// A filteredConn changes nothing but the Cookie lines of HTTP/1 requests, and holds back nothing but an
// unfinished header line. So any other protocol, and a websocket after its handshake, passes as it is.
type filteredConn struct {
	net.Conn
	filter *cookieFilter

	part part
	line []byte
	// skip is how many bytes of a body come before that part. length and chunked are what the head has said so far.
	skip, length int64
	chunked      bool
}

func (c *filteredConn) Write(data []byte) (int, error) {
	out := data
	if c.part != notHTTP && c.skip < int64(len(data)) {
		var err error
		if out, err = c.rewrite(data); err != nil {
			return 0, err
		}
	} else {
		c.skip -= int64(len(data))
	}
	if _, err := c.Conn.Write(out); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c *filteredConn) rewrite(data []byte) (out []byte, err error) {
	for len(data) > 0 && c.part != notHTTP {
		if c.skip > 0 {
			n := min(c.skip, int64(len(data)))
			out, data, c.skip = append(out, data[:n]...), data[n:], c.skip-n
			continue
		}
		piece, ended := data, false
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			piece, ended = data[:end+1], true
		}
		data, c.line = data[len(piece):], append(c.line, piece...)
		switch {
		case c.part != headerLines:
			if out = append(out, piece...); len(c.line) > 2*lineEnds {
				c.line = slices.Delete(c.line, lineEnds, len(c.line)-lineEnds)
			}
		case len(c.line) > maxLine:
			return nil, errLongLine
		case ended:
			out = append(out, c.withoutJupyters(string(c.line))...)
		}
		if ended {
			c.advance(string(c.line))
			c.line = nil
		}
	}
	return append(out, data...), nil
}

func (c *filteredConn) withoutJupyters(line string) string {
	name, value, _ := strings.Cut(line, ":")
	all := strings.Split(strings.TrimSpace(value), ";")
	if !strings.EqualFold(name, "Cookie") || !slices.ContainsFunc(all, c.filter.isJupyters) {
		return line
	}
	if kept := slices.DeleteFunc(all, c.filter.isJupyters); len(kept) > 0 {
		return name + ": " + strings.TrimSpace(strings.Join(kept, ";")) + "\r\n"
	}
	return ""
}

// advance works out what follows a whole line.
func (c *filteredConn) advance(line string) {
	text := strings.ToLower(strings.TrimSpace(line))
	name, value, _ := strings.Cut(text, ":")
	switch {
	case c.part == firstLine && requestLine.MatchString(line):
		c.part, c.length, c.chunked = headerLines, 0, false
	case c.part == firstLine && text != "":
		c.part = notHTTP
	case c.part == headerLines && name == "content-length":
		c.length, _ = strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	case c.part == headerLines && name == "transfer-encoding":
		c.chunked = true
	case c.part == headerLines && text == "" && c.chunked:
		c.part = chunkSize
	case c.part == headerLines && text == "":
		c.part, c.skip = firstLine, max(c.length, 0)
	case c.part == chunkSize:
		digits, _, _ := strings.Cut(text, ";")
		if size, _ := strconv.ParseUint(digits, 16, 62); size > 0 {
			c.skip = int64(size) + int64(len("\r\n"))
		} else {
			c.part = trailerLines
		}
	case c.part == trailerLines && text == "":
		c.part = firstLine
	}
}

func (c *filteredConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if bytes.HasPrefix(data[:n], []byte("HTTP/1.")) {
		if head, _, _ := bytes.Cut(data[:n], []byte("\r\n\r\n")); bytes.Contains(bytes.ToLower(head), []byte("\nset-cookie: _xsrf=")) {
			c.filter.setsXSRF.Store(true)
		}
	}
	return n, err
}

func (c *filteredConn) CloseWrite() error { return port.EndWrites(c.Conn) }
