package forms

import "testing"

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
