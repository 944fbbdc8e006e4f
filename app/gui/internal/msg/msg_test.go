package msg

import (
	"strings"
	"testing"
)

func TestPrintableDropsOnlyTerminalCodes(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\r\n":  "red\n",
		"\x1b]0;title\a10%\r20%\a":  "10%\n20%",
		"é\t*a* <b>_c_</b> $x\x00y": "é\t*a* <b>_c_</b> $xy",
	} {
		if got := Printable(text); got != want {
			t.Errorf("printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTailCutsAtLinesAndCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\n":                 "a\nb\n",
		"a\nb\nc":                "…\nb\nc",
		strings.Repeat("é", 100): "…\néééé",
	} {
		if got := Tail(text, 2, 9); got != want {
			t.Errorf("tail(%q) = %q, want %q", text, got, want)
		}
	}
}
