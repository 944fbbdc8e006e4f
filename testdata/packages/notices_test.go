package packages

import (
	"bytes"
	"debug/buildinfo"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/image/font/sfnt"
)

// foreignCode gives, for a text that only some C code puts into a program, a part of that code's notice.
var foreignCode = map[string]string{
	"The GLFW library is not initialized": "Camilla Löwy",
	"go-gl/gl/v2.1/gl":                    "The Khronos Group",
	"Mingw-w64 runtime failure":           "======== The MinGW-w64 runtime",
	"NullsoftInst":                        "Igor Pavlov",
}

// hasEveryNotice goes by what is in the built programs, where the notices were written from the source.
func hasEveryNotice(t *testing.T, notices string, programs ...string) {
	t.Helper()
	for _, program := range programs {
		data := []byte(read(t, program))
		var wanted []string
		for mark, notice := range foreignCode {
			if bytes.Contains(data, []byte(mark)) {
				wanted = append(wanted, notice)
			}
		}
		if info, err := buildinfo.Read(bytes.NewReader(data)); err == nil {
			for _, module := range info.Deps {
				wanted = append(wanted, "\n======== "+module.Path+" "+module.Version+": ")
			}
		}
		fonts := fontNotices(data)
		assert.Equal(t, strings.Contains(program, "nbferry-desktop"), len(fonts) > 0, "%s has the fonts of %q", program, fonts)
		assert.NotEmpty(t, wanted, program)
		for _, notice := range append(wanted, fonts...) {
			assert.True(t, strings.Contains(notices, notice), "the notices of %s lack %q", program, notice)
		}
	}
}

// firstTable follows a font's header, which says how many tables it has.
var firstTable = regexp.MustCompile(`^[A-Z][A-Za-z/2 ]{3}$`)

// fontNotices returns the copyright line of each font that is embedded in a program.
func fontNotices(program []byte) (lines []string) {
	for _, signature := range []string{"\x00\x01\x00\x00\x00", "OTTO\x00"} {
		for rest := program; ; rest = rest[1:] {
			at := bytes.Index(rest, []byte(signature))
			if at < 0 || len(rest) < at+16 {
				break
			}
			if rest = rest[at:]; !firstTable.Match(rest[12:16]) {
				continue
			}
			if font, err := sfnt.Parse(rest); err == nil {
				line, _ := font.Name(nil, sfnt.NameIDCopyright)
				// The licence of Go's own fonts words the line without "by".
				lines = append(lines, strings.Replace(line, " by Bigelow", " Bigelow", 1))
			}
		}
	}
	return lines
}
