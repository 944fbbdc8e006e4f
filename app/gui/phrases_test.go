package gui

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nbferry/app/internal/words"
)

func TestEveryMessageInTheCodeIsInTheCatalogue(t *testing.T) {
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	use := regexp.MustCompile(`\bsay(With|Of|If|Count)?\("([a-z.-]*[a-z])"[,)]`)
	var checked int
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range use.FindAllStringSubmatch(string(source), -1) {
			if checked++; !words.Has(words.ID("gui." + m[2])) {
				t.Errorf("%s uses gui.%s, which the catalogue lacks", file, m[2])
			}
		}
	}
	if checked == 0 {
		t.Error("the pattern finds no message")
	}
}

func TestPrintableDropsOnlyTerminalCodes(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\r\n":  "red\n",
		"\x1b]0;title\a10%\r20%\a":  "10%\n20%",
		"é\t*a* <b>_c_</b> $x\x00y": "é\t*a* <b>_c_</b> $xy",
	} {
		if got := printable(text); got != want {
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
		if got := tail(text, 2, 9); got != want {
			t.Errorf("tail(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestListsSplitOnlyBetweenNames(t *testing.T) {
	for text, want := range map[string]string{
		"numpy,pandas scipy":             "numpy\npandas\nscipy",
		"numpy>=2,<3 dask[array,dot]":    "numpy>=2,<3\ndask[array,dot]",
		"dask[array, dot]":               "dask[array, dot]",
		"numpy == 2.1":                   "numpy == 2.1",
		"x @ file:///w/x.whl":            "x @ file:///w/x.whl",
		`tomli; python_version < "3.11"`: `tomli; python_version < "3.11"`,
		"StdEnv/2023 gcc/12.3,\r\ncuda":  "StdEnv/2023\ngcc/12.3\ncuda",
		"pip install numpy pandas":       "numpy\npandas",
		"module load gcc python/3.12":    "gcc\npython/3.12",
	} {
		if got := oneNameALine(text); got != want {
			t.Errorf("oneNameALine(%q) = %q, want %q", text, got, want)
		}
	}
}
