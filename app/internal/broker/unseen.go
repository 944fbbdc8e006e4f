package broker

import (
	"slices"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
)

// mostUnseen is how many batch jobs may outstay their week for not having been looked at. The command line marks none as seen.
const mostUnseen = 100

// surplusResults are the oldest of those, which are to go all the same.
func surplusResults(records []*machine.Record, now time.Time, t *timing.Timing) map[session.ID]bool {
	var overdue []*machine.Record
	for _, r := range records {
		if r.AwaitsLook() && now.Sub(r.NoticedAt) > t.KeepFolder {
			overdue = append(overdue, r)
		}
	}
	slices.SortFunc(overdue, func(a, b *machine.Record) int { return b.NoticedAt.Compare(a.NoticedAt) })
	surplus := map[session.ID]bool{}
	for _, r := range overdue[min(len(overdue), mostUnseen):] {
		surplus[r.ID] = true
	}
	return surplus
}

// listedResults are the ids of the ended batch jobs on the list. Their folders stay, so that their output can be read.
// It goes by the store, as a cluster may be dialled before each session has its runner.
func (b *Broker) listedResults() (ids []string) {
	for _, r := range b.store.Records() {
		if ids = append(ids, keptFolders(r)...); r.Kind() == machine.KindBatch && r.Ending != nil && !r.Dismissed {
			ids = append(ids, string(r.ID))
		}
	}
	return ids
}
