package settings

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"nbferry/notebook/wording"
)

// MaxFileSize bounds every file that a user hands to nbferry.
const MaxFileSize = 1 << 20

// ErrTooLarge is a file over MaxFileSize.
var ErrTooLarge = wording.Errorf("the file may not be larger than 1 MB")

// ReadAll stops reading as soon as there is too much.
func ReadAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, ErrTooLarge
	}
	return data, err
}

// ReadFile is ReadAll for a file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ReadAll(file)
}

// AtLine names the line of a mistake.
func AtLine(line int, err error) error { return wording.Errorf("line %d: %w", line, err) }

// PlainText returns UTF-8 with LF line ends, whichever way an editor saved it.
func PlainText(data []byte) ([]byte, error) {
	if len(data) >= 2 && (data[0] >= 0xFE || data[0] == 0 || data[1] == 0) {
		order := unicode.LittleEndian
		if data[0] == 0 {
			order = unicode.BigEndian
		}
		if decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	text := strings.TrimLeft(string(data), "\uFEFF")
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	var out bytes.Buffer
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return nil, AtLine(number, wording.Errorf("the text is not UTF-8; save the file again with that encoding"))
		}
		out.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.Bytes(), nil
}

// PlainSpaces undoes what copying from a web page does to spaces, which TOML refuses outside quotes.
func PlainSpaces(text []byte) []byte {
	return []byte(strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "\u3000", " ", "\u200B", "", "\uFEFF", "").Replace(string(text)))
}
