package agent

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnswersThatHoldFilesKeepToTheLinksWidth(t *testing.T) {
	width := 0
	f := &Files{Width: func() int { return width }}
	lanes := func() []int {
		return []int{f.lanesFor(&message{}), f.lanesFor(&message{bulky: true}), f.lanesFor(&message{bulky: true, block: true})}
	}
	require.Equal(t, []int{mostLanes, mostLanes, 1}, lanes())
	f.blocks.Add(2)
	require.Equal(t, []int{mostLanes, mostLanes, mostLanes}, lanes())
	width = 2
	require.Equal(t, []int{mostLanes, 2, 2}, lanes())
}
