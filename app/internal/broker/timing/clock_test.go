package timing

import (
	"testing"
	"time"
)

func TestClockRunsOnWhenTheWallClockIsSetBack(t *testing.T) {
	noon := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	var c Clock
	first, same := c.follow(noon), c.follow(noon)
	c.follow(noon.Add(-time.Hour))
	next := c.follow(noon.Add(-time.Hour + time.Minute))
	if !same.After(first) || next.Sub(first).Round(time.Second) != time.Minute || !c.Wall(next).Equal(noon.Add(-59*time.Minute)) {
		t.Errorf("read %v, %v and %v", first, same, next)
	}
}
