package agent

import "cmp"

// lanesFor is how many lanes a request may choose from. The cluster sends 2 MiB on each without waiting, so on a slow link
// every further lane is as much more for a cell's answer to wait behind. That a link is slow shows by a large file's second block.
func (f *Files) lanesFor(request *message) int {
	switch {
	case f.Width == nil || !request.bulky:
		return mostLanes
	case request.block && f.blocks.Load() < 2:
		return 1
	}
	return cmp.Or(f.Width(), mostLanes)
}
