package notebook

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"sync"

	"nbferry/notebook/internal/job"
)

// TabKey is what a session's Jupyter gives to its signed-in pages, and to nobody else. The token cannot be had from it.
func TabKey(token string) string {
	sum := sha256.Sum256([]byte("nbferry tab " + token))
	return hex.EncodeToString(sum[:])
}

// TabStatusScript is the script that shows nbferry in those pages, for a page that stands in for them.
func TabStatusScript() string { return tabStatusScript() }

var tabStatusScript = sync.OnceValue(func() string {
	text, _ := fs.ReadFile(job.Jupyter, "tab_status.js") // It is embedded.
	return unixLines(string(text))
})
