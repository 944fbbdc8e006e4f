package shell

import (
	"bytes"
	"encoding/hex"
	"strconv"
)

const statusDigits = 3

// A frame picks one answer out of a stream: <MARK>, the output, </MARK and an exit status.
type frame struct {
	opening, closing []byte
	limit            int

	begun, ended, overflowed bool
	data                     []byte
	status                   int
}

func newFrame(mark string, limit int) frame {
	return frame{opening: []byte("<" + mark + ">"), closing: []byte("</" + mark), limit: limit}
}

func (f *frame) feed(p []byte) {
	if f.ended || f.overflowed {
		return
	}
	trailer := len(f.closing) + statusDigits
	searched := max(0, len(f.data)-trailer)
	f.data = append(f.data, p...)
	if !f.begun {
		_, after, found := bytes.Cut(f.data, f.opening)
		if !found {
			f.data = f.data[max(0, len(f.data)-len(f.opening)):]
			return
		}
		f.begun, f.data, searched = true, after, 0
	}
	if i := bytes.Index(f.data[searched:], f.closing); i >= 0 && searched+i+trailer <= len(f.data) {
		end := searched + i
		status, err := strconv.Atoi(string(f.data[end+len(f.closing) : end+trailer]))
		if err != nil {
			status = -1
		}
		f.ended, f.status, f.data = true, status, f.data[:end]
		trailer = 0
	}
	if len(f.data) > f.limit+trailer {
		f.overflowed, f.data = true, f.data[:f.limit]
	}
}

// output leaves out what came before the answer.
func (f *frame) output() []byte {
	if !f.begun {
		return nil
	}
	return f.data
}

// escape turns text into printable ASCII for printf %b and $'…', so that no locale changes its length.
func escape(text string) []byte {
	out := make([]byte, 0, len(text)+len(text)/8)
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' {
			out = hex.AppendEncode(append(out, `\x`...), []byte{c})
		} else {
			out = append(out, c)
		}
	}
	return out
}
