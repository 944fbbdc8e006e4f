package files_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
)

func TestNamesThatWindowsCannotHold(t *testing.T) {
	for _, name := range []string{"a:b", "CON", "con.txt", "Nul .tar.gz", "COM1", "lpt²", "what?", `a\b`, "dot.", "space ", "tab\t", "caf\xe9"} {
		require.False(t, local.WindowsHolds(name), name)
	}
	for _, name := range []string{"console", "COM10", ".hidden", "a b.txt", "café", "x.con"} {
		require.True(t, local.WindowsHolds(name), name)
	}
}

func TestATagGoesBeforeTheExtension(t *testing.T) {
	for name, want := range map[string]string{
		"a.b/x.ipynb": "a.b/x (2).ipynb", "x.tar.gz": "x (2).tar.gz", ".env": ".env (2)", "Makefile": "Makefile (2)",
		strings.Repeat("é", 120) + ".csv": strings.Repeat("é", 75) + " (2).csv",
	} {
		require.Equal(t, want, files.Tagged(name, "2"))
	}
}
