package notebook_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"nbferry/notebook"
)

func TestRequirementsThatOnlyCondaCouldInstall(t *testing.T) {
	for line, frozen := range map[string]bool{
		"numpy @ file:///home/conda/feedstock_root/build_artifacts/numpy_1707225380409/work/dist/numpy-1.26.4.whl#sha256=51131fd8": true,
		"six @ file:///tmp/build/80754af9/six_1644875935023/work":                                                                  true,
		"pandas@file:///C:/b/abs_fej9bi0gew/croot/pandas_1702318041921/work/dist":                                                  true,
		"zipp @ file:///opt/conda/conda-bld/zipp_1/src":                                                                            true,
		"numpy=1.26.4=py311h64a7726_0":                                                                                             true,
		"mine @ file:///home/me/work/mine":                                                                                         false,
		"numpy==1.26.4  # was numpy @ file:///croot/numpy_1708638617955/work":                                                      false,
		"torch @ https://example.org/torch_1708638617955/work/torch-2-py3-none.whl":                                                false,
	} {
		got := notebook.FrozenByConda("tabulate", "# frozen\r\n  "+line+"\r\nscipy")
		equal(t, line, got != "", frozen)
	}
}

func TestTheJobSaysWhyItCannotReadRequirements(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("jobs run on Linux")
	}
	const read = `import requirements, sys
try: print(*requirements.read(sys.argv[1]))
except requirements.Unreadable as error: print(error.args[1])`
	for text, want := range map[string]string{
		"\xff\xfes\x00i\x00x\x00": "six",
		"\xff\xfes\x00i\x00x":     "it is cut off or damaged; save it again as UTF-8",
		"six # donn\xe9es\r\n":    "six",
		"six\r\n./donn\xe9es\r\n": "line 2 is not in UTF-8; save the file again as UTF-8",
	} {
		file := filepath.Join(t.TempDir(), "requirements.txt")
		check(t, os.WriteFile(file, []byte(text), 0o600))
		python := exec.CommandContext(t.Context(), "python3", "-Bc", read, file)
		python.Env = append(os.Environ(), "PYTHONPATH=internal/job/core:internal/job/python")
		out, err := python.CombinedOutput()
		check(t, err)
		equal(t, "the answer", string(out), want+"\n")
	}
}
