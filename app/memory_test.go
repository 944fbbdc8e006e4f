package app

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMemoryIsGivenBackOnlyInALullAndWhenThatIsWorthIt(t *testing.T) {
	var (
		trim  trimmer
		total uint64
		got   []int
	)
	for i, megabytes := range []uint64{500, 500, 0, 0, 1, 1, 1, 1, 1, 1, 0} {
		if total += megabytes << 20; trim.due(total) {
			got = append(got, i)
		}
	}
	require.Equal(t, []int{2, 9}, got)
}
