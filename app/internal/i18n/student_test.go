package i18n

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// command finds what someone would type in a terminal or a cell.
var command = regexp.MustCompile("`" + `|(^|[\s(])--[a-z]|%(pip|conda)\b|\bpip (install|list|cache|freeze)\b|\bmodule (load|avail|spider)\b|\bssh(-keygen| -)|` +
	`\b(sbatch|salloc|srun|scancel|squeue|sacct|bsub|bkill)\b|\bjupyter (lab|notebook|server)\b|\b([Ii]n|from|[Dd]ans|depuis) (a|un) terminal\b|` +
	`\bnbferry (attach|cancel|cluster|doctor|env|forward|jobs|list|logs|open|profile|proxy|quit|renew|run|secret|shell|space|start|stop|usage)\b`)

// mayNameCommands matches the messages that hold a command without telling a student to type it in a terminal.
var mayNameCommands = regexp.MustCompile(`^(` + strings.Join([]string{
	`cli\..*`, `.*hint.*-command`, `gui\.arguments\.usage`,
	// There is no window, so the command line is the only way on.
	`gui\.fatal\.use-commands`,
	// These tell what a field takes, or what the student may paste from a site's guide.
	`gui\..*\.example`, `gui\.field\.(submit|scheduler-arg|fresh)\..*`, `gui\.import\.explain`,
	`%q is not a way to submit.*`, `the scheduler argument .*`, `no request was found.*`,
}, "|") + `)$`)

// commandLinesOwn reports whether only the command line's source names the problem that a message belongs to.
func commandLinesOwn(t *testing.T) func(id string) bool {
	t.Helper()
	var commandLine, others strings.Builder
	require.NoError(t, filepath.WalkDir(filepath.Join(root, "app"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if strings.HasPrefix(path, filepath.Join(root, "app/cli")) {
			commandLine.Write(source)
		} else {
			others.Write(source)
		}
		return err
	}))
	return func(id string) bool {
		parts := strings.Split(id, ".")
		code := `"` + parts[1] + `"`
		return parts[0] == "problem" && strings.Contains(commandLine.String(), code) && !strings.Contains(others.String(), code)
	}
}

// eachForStudents visits, in every language, the messages that the window, the tray, a notification or a tab can show.
func eachForStudents(t *testing.T, visit func(id, text string)) {
	t.Helper()
	notInTheWindow := commandLinesOwn(t)
	require.True(t, notInTheWindow("problem.no-such-profile.hint"))
	require.False(t, notInTheWindow("problem.no-browser.hint"))
	for _, l := range languages {
		for id, e := range entriesOf(t, l) {
			if !mayNameCommands.MatchString(id) && !notInTheWindow(id) {
				visit(id, e.Other)
				visit(id, e.One)
			}
		}
		for english, translated := range load(l).sentences {
			if !mayNameCommands.MatchString(english) {
				visit(english, english)
				visit(english, translated)
			}
		}
	}
}

func TestNoSentenceTellsAStudentToTypeACommand(t *testing.T) {
	for _, text := range []string{"Run nbferry quit.", "Add --yes.", "Try ssh-keygen -R.", "Run %pip cache purge.", "Start it with sbatch.", "Use `ls`."} {
		require.Regexp(t, command, text)
	}
	eachForStudents(t, func(id, text string) {
		assert.Empty(t, command.FindString(text), "%s: %s\nA hint's command goes into HINT-command, which only the command line prints.", id, text)
	})
}

// A row has two lines for a problem's message, and the hint under them.
func TestProblemsAreShortEnoughForARow(t *testing.T) {
	const longestMessage, longestHint = 110, 135
	eachForStudents(t, func(id, text string) {
		length := utf8.RuneCountInString(action.ReplaceAllString(text, ""))
		switch {
		case !strings.HasPrefix(id, "problem."):
		case strings.HasSuffix(id, ".message"):
			assert.LessOrEqual(t, length, longestMessage, "%s: %s", id, text)
		default:
			assert.LessOrEqual(t, length, longestHint, "%s: %s", id, text)
		}
	})
}
