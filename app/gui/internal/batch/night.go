package batch

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

const night = scheduler.Duration(12 * time.Hour)

// allowedTime is a request's time, cut to what the site and its partition allow as far as that is known.
func allowedTime(r scheduler.Resources, site settings.Site, inventory scheduler.Inventory) scheduler.Duration {
	r.Time = scheduler.LowerLimit(r.Time, site.MaxTime)
	if over := inventory.Fit(r, site.PicksPartition); over != nil {
		for _, nearest := range over.Nearest {
			// A job with GPUs that names no partition is sent to one that has them.
			if nearest.Partition == r.Partition || r.Partition == "" && r.AskedGPUs().Count > 0 {
				return nearest.Time
			}
		}
	}
	return r.Time
}
