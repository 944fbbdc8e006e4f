package notebook

import (
	"regexp"
	"strings"
	"unicode"

	"nbferry/notebook/secrets"
)

const tokenValue = `(?:\x1b\[[\d;]*m)*([\w%~+-][\w.%~+-]*)`

var (
	// What follows these is a secret whatever it looks like: in a URL, a header, Jupyter's settings or its runtime file.
	certainToken = regexp.MustCompile(`(?i)(?:(?:[?&]|%3F|%26)(?:access_)?token(?:=|%3D)|authorization: *(?:token|bearer) +|` +
		`(?:jupyter\w*_|(?:app|provider)\.)token *= *['"]?)` + tokenValue + `|"token": *"([^"\n]+)",\s*"url": *"http`)
	// Language models print these too, as in next_token=Paris, so the value decides.
	possibleToken = regexp.MustCompile(`(?i)token['"]? *(?:[=:]|%3D) *['"]?` + tokenValue)
	escapes       = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))`)
)

// Redact hides tokens and passwords in text from the cluster, and leaves only what is safe to print.
// All such text passes through here. token may be empty, and known are a Request's Secrets.
func Redact(text, token string, known ...string) string {
	return redactPart(text, token, 0, len(text), known...)
}

// redactPart redacts text[from:to]. The rest is there so that a token cut by either edge is recognised.
func redactPart(text, token string, from, to int, known ...string) string {
	secret := secretBytes(text, token, known)
	var b strings.Builder
	for i := from; i < to; i++ {
		switch {
		case !secret[i]:
			b.WriteByte(text[i])
		case i == from || !secret[i-1]:
			b.WriteString("...")
		}
	}
	clean := PlainText(b.String())
	if token != "" {
		// Colour codes may have split it.
		clean = strings.ReplaceAll(clean, token, "...")
	}
	return clean
}

// secretBytes marks the bytes of text that must not be shown.
func secretBytes(text, token string, known []string) []bool {
	secret := make([]bool, len(text))
	hide := func(start, end int) {
		for i := start; i < end; i++ {
			secret[i] = true
		}
	}
	// Most output has no label at all, and is spared the patterns.
	if lower := strings.ToLower(text); strings.Contains(lower, "token") || strings.Contains(lower, "bearer") {
		for _, m := range certainToken.FindAllStringSubmatchIndex(text, -1) {
			hide(max(m[2], m[4]), max(m[3], m[5]))
		}
		for _, m := range possibleToken.FindAllStringSubmatchIndex(text, -1) {
			if secrets.LooksRandom(text[m[2]:m[3]]) {
				hide(m[2], m[3])
			}
		}
	}
	for _, s := range secrets.FindInOutput(text) {
		hide(s.Start, s.End)
	}
	for _, value := range known {
		for _, place := range placesOf(value, text) {
			hide(place[0], place[1])
		}
	}
	for _, piece := range piecesOf(token) {
		for at := 0; ; at += len(piece) {
			next := strings.Index(text[at:], piece)
			if next < 0 {
				break
			}
			at += next
			hide(at, at+len(piece))
		}
	}
	// A colour code inside a secret does not make two of it.
	for _, m := range escapes.FindAllStringIndex(text, -1) {
		if m[0] > 0 && m[1] < len(text) && secret[m[0]-1] && secret[m[1]] {
			hide(m[0], m[1])
		}
	}
	return secret
}

// tokenPiece is the shortest part of a random token that other text does not hold by chance.
const tokenPiece = 8

// piecesOf lets a token be recognised when it is half written, or wrapped over two lines.
// A short one was chosen by a person, and its parts may be ordinary words.
func piecesOf(token string) (pieces []string) {
	if len(token) < 4*tokenPiece {
		return strings.Fields(token)
	}
	for at := 0; at+tokenPiece <= len(token); at++ {
		pieces = append(pieces, token[at:at+tokenPiece])
	}
	return pieces
}

// longValue is the length from which a secret is hidden inside a word too. A shorter one may be a syllable.
const longValue = 8

// placesOf returns where a known secret stands in text. The text may end in its beginning, with the rest yet to be written.
func placesOf(value, text string) (places [][2]int) {
	inWord := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
	}
	for at := 0; ; at += len(value) {
		next := strings.Index(text[at:], value)
		if next < 0 {
			break
		}
		if at += next; len(value) >= longValue || !inWord(at-1) && !inWord(at+len(value)) {
			places = append(places, [2]int{at, at + len(value)})
		}
	}
	for size := min(len(value)-1, len(text)); size >= longValue/2; size-- {
		if at := len(text) - size; text[at:] == value[:size] && !inWord(at-1) {
			return append(places, [2]int{at, len(text)})
		}
	}
	return places
}

// PlainText drops colour codes and control characters, and ends lines with LF alone.
func PlainText(text string) string {
	text = strings.ReplaceAll(escapes.ReplaceAllString(text, ""), "\r\n", "\n")
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\r':
			return '\n'
		case unicode.IsControl(c) && c != '\n' && c != '\t':
			return -1
		}
		return c
	}, text)
}

func oneLine(text string) string {
	line, _, _ := strings.Cut(PlainText(text), "\n")
	return strings.ToValidUTF8(line[:min(len(line), 1024)], "")
}

// lastLines is as much of the end of a log as belongs under a problem.
// It begins with a whole word if it can, as half a secret could not be recognised later.
func lastLines(text, token string, known ...string) string {
	const maxLines, maxBytes, longestWord = 20, 3000, 300
	from := max(0, len(text)-maxBytes)
	if from > 0 {
		from += max(0, strings.IndexAny(text[from-1:from+longestWord], " \n"))
	}
	part := redactPart(text, token, from, len(text), known...)
	all := strings.FieldsFunc(part, func(c rune) bool { return c == '\n' })
	return strings.Join(all[max(0, len(all)-maxLines):], "\n")
}
