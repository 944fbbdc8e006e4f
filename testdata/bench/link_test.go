//go:build linux

package bench

import (
	"time"

	"nbferry/testdata/testbed"
)

var (
	localLink = testbed.Link{}
	homeLink  = testbed.Link{RoundTrip: 40 * time.Millisecond, Rate: 20e6 / 8}
	farLink   = testbed.Link{RoundTrip: 40 * time.Millisecond}
)
