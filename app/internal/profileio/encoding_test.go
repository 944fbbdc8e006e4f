package profileio

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// windows1252 gives text as an old Windows editor saves it.
func windows1252(text string) []byte {
	return []byte(strings.NewReplacer("é", "\xe9", "–", "\x96", "\u00a0", "\xa0").Replace(text))
}

func assertNotUTF8(t *testing.T, err error, line int, text string) {
	t.Helper()
	assert.ErrorIs(t, err, settings.ErrNotUTF8, text)
	assert.ErrorContains(t, err, fmt.Sprintf("line %d: ", line), text)
}

func TestAnImportRefusesAnotherEncodingOnlyInWhatItUses(t *testing.T) {
	in, err := Read(windows1252("# é\n#SBATCH --time=1:00:00 # durée\nX=é\nmodule load python # é\necho début\n"), "")
	require.NoError(t, err)
	assert.Equal(t, change{"time": "1h", "module": "python"}, fields(in.Profile.Request))

	for text, line := range map[string]int{
		"# é\n#SBATCH --account=rené":                         2,
		"#SBATCH -t 1:00:00\n#SBATCH –mem=4G":                 2,
		"#SBATCH -c 2\n#SBATCH\u00a0--mem=4G":                 2,
		"salloc -J thése":                                     1,
		"# é\n\ncd données":                                   3,
		"module load python\nX=é\nexport Y=$X":                2,
		"#\x00S\x00B\x00A\x00T\x00C\x00H\x00":                 1,
		"[cluster.a]\nhost = 'a' # é\n[profile.a]\ndir = 'é'": 4,
	} {
		_, err := Read(windows1252(text), "")
		assertNotUTF8(t, err, line, text)
	}
	_, err = Requirements("r.txt", func(string) ([]byte, error) { return windows1252("numpy # é\n./données\n"), nil })
	assertNotUTF8(t, err, 2, "requirements")
}

func TestAFileThatIsRunChangesOnlyInItsComments(t *testing.T) {
	for _, c := range []struct {
		file, text string
		// line is where it is refused, or 0.
		line int
	}{
		{"job.sh", "#!/bin/bash\n# l'été\n#SBATCH -t 5 # é\nprintf '1\r2' # é\n", 0},
		{"job.py", "# l'été\nprint('#', \"\\\"\") # é\n", 0},
		{"job.R", "#!/usr/bin/env Rscript\nf(1) # é\n", 0},
		{"job.sh", "# é\necho $# é\n", 2},
		{"job.sh", "cat <<END\n# é\nEND\n", 2},
		{"job.sh", "#!/home/rené/bash\n", 1},
		{"job.sh", "# é\n#SBATCH -J thése\nls\n", 2},
		{"job.py", "s = \"\"\"\n# é\n\"\"\"\n", 2},
		{"job.ipynb", "{\"cells\": [\n{\"source\": \"# é\"}]}", 2},
	} {
		text, err := WorkText(c.file, windows1252(c.text))
		if err == nil {
			_, err = Direct(text, notebook.Request{}, nil, "slurm")
		}
		if c.line > 0 {
			assertNotUTF8(t, err, c.line, c.text)
		} else if assert.NoError(t, err, c.text) {
			assert.Equal(t, strings.ReplaceAll(c.text, "é", "\uFFFD"), text)
		}
	}
	text, err := WorkText("job.py", []byte("print('\uFFFD é')\n"))
	require.NoError(t, err)
	assert.Equal(t, "print('\uFFFD é')\n", text)
}
