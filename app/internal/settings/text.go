package settings

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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

// ErrNotUTF8 is a character that was saved in another encoding, such as Windows-1252.
var ErrNotUTF8 = wording.Errorf("the text is not UTF-8; save the file again with that encoding")

// Decode reads data as its byte-order mark says, and as UTF-8 without one. Bytes that are not
// UTF-8 are left as they are: they do no harm in a comment, so the caller checks the parts that it uses.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders never fail.
	return string(text)
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// PlainText is Decode with LF at the end of every line.
func PlainText(data []byte) string {
	text := lineEnds.Replace(Decode(data))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// CheckUTF8 names the first line of text[from:to] that is not UTF-8. A NUL counts, as UTF-16 with no byte-order mark is full of them.
func CheckUTF8(text string, from, to int) error {
	for line := range strings.Lines(text[from:to]) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return AtLine(1+strings.Count(text[:from], "\n"), ErrNotUTF8)
		}
		from += len(line)
	}
	return nil
}

var spaces = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "\u3000", " ", "\u200B", "", "\uFEFF", "")

// PlainSpaces undoes what copying from a web page does to spaces, which TOML refuses outside quotes.
func PlainSpaces(text string) string { return spaces.Replace(text) }
