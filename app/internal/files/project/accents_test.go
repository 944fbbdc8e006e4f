package project

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
)

// The Finder stores é as two characters, and an editor types it as one.
func TestAnIgnoredNameIsKeptHereHoweverItsAccentsAreStored(t *testing.T) {
	for _, onDisk := range []norm.Form{norm.NFC, norm.NFD} {
		for _, typed := range []norm.Form{norm.NFC, norm.NFD} {
			folder := t.TempDir()
			below := filepath.Join(folder, onDisk.String("enquête"))
			require.NoError(t, os.Mkdir(below, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(folder, ".gitignore"), typed.Bytes([]byte("données/\n명단.csv\n")), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(below, ".gitignore"), typed.Bytes([]byte("/réponses.csv\n")), 0o600))
			for file, goes := range map[string]bool{"données/a.csv": false, "명단.csv": false, "enquête/réponses.csv": false, "enquête/résumé.csv": true} {
				require.Equal(t, goes, GoesUp(folder, onDisk.String(file)), file)
			}
		}
	}
}
