package session

import (
	"context"
	"slices"
)

// A session's output is that of its jobs, one after the other. The upper bits of an offset
// are the job's number, so only a first read has the offset 0.
const jobShift = 42

// Logs implements Service.
func (b *Broker) Logs(ctx context.Context, caller Caller, id ID, offset int64) (LogChunk, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return LogChunk{}, err
	}
	o := r.latest.get()
	j, at := o.current(), offset
	if offset >= 0 {
		j, at = o.job(max(1, int(offset>>jobShift))), offset&(1<<jobShift-1)
	}
	if j == nil || !j.Launched {
		return o.afterOutput(j, LogChunk{Next: max(offset, 1<<jobShift)}), nil
	}
	// Someone who follows the output has not asked for a sign-in each time the connection drops.
	if offset > 0 && !o.ended() && o.link.phase != linkUp {
		if o.link.phase == linkNeedsPerson {
			return LogChunk{}, problemAbout(signInNeeded, string(id), "")
		}
		return LogChunk{Next: offset}, nil
	}
	c.retried = offset > 0
	var chunk LogChunk
	err = c.use(r.link(), func(conn *connection) error {
		out, err := conn.files().Output(c.ctx, o.ref(j), at)
		chunk = LogChunk{Text: out.Text, Next: int64(j.Number)<<jobShift | out.Next, More: out.Next < out.Size}
		if err != nil && offset > 0 && conn.lost() {
			chunk, err = LogChunk{Next: offset, More: o.ended()}, nil
		}
		return err
	})
	if err != nil || chunk.More || chunk.Text == "" && r.link().status.get().phase != linkUp {
		return chunk, err
	}
	return o.afterOutput(j, chunk), nil
}

// afterOutput says what follows once all that j has printed so far has been read.
func (k *known) afterOutput(j *job, chunk LogChunk) LogChunk {
	next := slices.IndexFunc(k.Jobs, func(other job) bool { return j != nil && other.Number > j.Number })
	if next >= 0 && j.Ending != nil {
		chunk.Next, chunk.More = int64(k.Jobs[next].Number)<<jobShift, true
	} else {
		chunk.Ended = k.ended() || k.Attached != nil
	}
	return chunk
}
