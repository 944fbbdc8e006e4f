package notebook_test

import (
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
