package i18n

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	codesCell = regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|")
	// ownCode is a problem whose sentence the command line makes from an error, so that the catalogue has none.
	ownCode = regexp.MustCompile(`Problem\{Code: "([\w-]+)"`)
)

func TestTheManualHasEveryProblemCodeAndNoOther(t *testing.T) {
	listed := map[string]bool{}
	for id := range entriesOf(t, English) {
		if parts := strings.Split(id, "."); parts[0] == "problem" {
			listed[parts[1]] = false
		}
	}
	commands, _ := filepath.Glob(filepath.Join(root, "app/cli/*.go"))
	for _, file := range commands {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, m := range ownCode.FindAllStringSubmatch(string(source), -1) {
			if !strings.HasSuffix(file, "_test.go") {
				listed[m[1]] = false
			}
		}
	}

	const page = "docs/reference/problem-codes.md"
	text, err := os.ReadFile(filepath.Join(root, page))
	require.NoError(t, err)
	for _, m := range codesCell.FindAllStringSubmatch(string(text), -1) {
		for code := range strings.SplitSeq(strings.ReplaceAll(m[1], "`", ""), ", ") {
			if already, exists := listed[code]; !exists {
				t.Errorf("%s names %s, which is no problem's code", page, code)
			} else if already {
				t.Errorf("%s has two rows for %s", page, code)
			}
			listed[code] = true
		}
	}
	for code, has := range listed {
		if !has {
			t.Errorf("%s has no row for %s", page, code)
		}
	}
}
