package wsl

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheKernelsNameOrTheVariableTells(t *testing.T) {
	for release, want := range map[string]int{"4.4.0-26100-Microsoft": 1, "6.6.87.2-microsoft-standard-WSL2": 2, "4.4.0-210-generic": 0, "": 0} {
		assert.Equal(t, want, version(release, ""), release)
	}
	assert.Equal(t, 2, version("6.12.0-mine", "Debian"))

	t.Setenv("WSL_DISTRO_NAME", "Ubuntu")
	assert.Equal(t, runtime.GOOS == "linux", Inside())
}
