package kinds

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
)

func TestOptionsAreReadInAnyCase(t *testing.T) {
	options, err := ParseOptions("mem-unit=GB  MEM-PER=slot")
	require.NoError(t, err)
	require.Equal(t, scheduler.Options{"mem-unit": "gb", "mem-per": "slot"}, options)
}
