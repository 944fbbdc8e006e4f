package link

import "time"

const (
	// queueGoal is how long other traffic should have to wait behind a transfer.
	queueGoal = 50 * time.Millisecond
	// The bounds of a round's bytes. The largest is more than the windows of all of a copy's channels.
	leastAllowance, mostAllowance = 4 << 10, 64 << 20
)

// A budget decides how many bytes transfers may move one way in each round: what the link carries in a round trip and
// queueGoal. It sets no limit until a ping has been late, so a fast link loses nothing. It has no clock.
type budget struct {
	allowance, left float64
	// limited is set once the link has shown a queue, and doubted when it has shown one on too few bytes to tell its rate.
	limited, doubted bool
	// wanted and held say that a transfer has asked for bytes in this round, and that it was refused.
	wanted, held bool
	// rate is the link's, in bytes a second. span is how many seconds of it a round may move.
	rate, span float64
	// calm and slow count the last rounds in which a transfer was held back though the link had room: with no queue, and with one.
	calm, slow int
}

// A round is what one ping has shown.
type round struct {
	took, quickest time.Duration
	// The link carried moved bytes in the time over.
	moved int64
	over  time.Duration
	// bothWays says that the other direction had a transfer too, whose queue the ping has also passed.
	bothWays bool
}

func newBudget() budget { return budget{allowance: mostAllowance, left: mostAllowance} }

// spend takes n bytes, unless they must wait for the next round. late says that the ping is overdue.
func (b *budget) spend(n int, late bool) bool {
	b.wanted = true
	if b.left <= 0 || late && !b.limited {
		b.held = true
		return false
	}
	b.left -= float64(n)
	return true
}

// piece is small enough that one of them does not overdraw a round by much.
func (b *budget) piece() int { return min(max(int(b.allowance/4), leastAllowance), largeChunk) }

func (b *budget) refill() { b.left = min(b.left, 0) + b.allowance }

func (b *budget) adjust(r round) {
	rate, held := float64(r.moved)/r.over.Seconds(), b.held
	b.wanted, b.held = false, false
	if !held {
		b.rate, b.calm, b.slow = max(b.rate, rate), 0, 0
		if b.limited {
			// More may have been allowed to take in the last of a download, which the next must not begin with.
			b.allow(b.rate * b.span)
		}
		return
	}
	goal, full := (r.quickest + queueGoal).Seconds(), rate > 0.9*b.rate && rate < 1.05*b.rate
	switch {
	case b.span <= goal: // The best rate fades, and is not simply replaced, so that one delayed ping costs nothing.
		b.rate *= 0.98
	case rate > 0.9*b.rate: // A longer span shrinks quickly for as long as that leaves the link full.
		b.span *= 0.9
	default:
		b.span *= 0.99
	}
	b.rate, b.span = max(b.rate, rate), max(b.span, goal)
	if !b.limited && !b.doubted && r.moved < 512<<10 {
		b.doubted = true
		return
	}
	b.limited = true
	queued := r.took-r.quickest > queueGoal/2
	// Figures that reach back over a much longer round say little of this one.
	roomLeft := rate < 0.7*b.rate && r.over < 2*r.took && !r.bothWays
	b.calm, b.slow = streak(b.calm, !queued && !full), streak(b.slow, queued && roomLeft)
	switch b.slow {
	case 2: // The queue may be someone else's, and holding back then does no good.
		b.span = max(b.span, 1.25*r.took.Seconds())
	case 5: // More did not get through, so the link itself has become slower.
		b.rate, b.span, b.slow = rate, goal, 0
	}
	allowance := b.rate * b.span
	if b.calm > 1 {
		allowance = max(allowance, 2*b.allowance)
	}
	b.allow(allowance)
}

func (b *budget) allow(bytes float64) {
	b.allowance = min(max(bytes, leastAllowance), mostAllowance)
	b.left = min(b.left, b.allowance)
}

func streak(length int, goesOn bool) int {
	if goesOn {
		return length + 1
	}
	return 0
}
