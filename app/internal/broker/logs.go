package broker

import (
	"context"
	"slices"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// A session's output is that of its jobs, one after the other. The upper bits of an offset
// are the job's number, so only a first read has the offset 0.
const jobShift = 42

// Logs implements session.Service.
func (b *Broker) Logs(ctx context.Context, caller session.Caller, id session.ID, offset int64) (session.LogChunk, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return session.LogChunk{}, err
	}
	o := r.Latest()
	j, at := o.Current(), offset
	if offset >= 0 {
		j, at = o.Job(max(1, int(offset>>jobShift))), offset&(1<<jobShift-1)
	}
	if j == nil || !j.Launched {
		return afterOutput(o, j, session.LogChunk{Next: max(offset, 1<<jobShift)}), nil
	}
	// Someone who follows the output has not asked for a sign-in each time the connection drops.
	if offset > 0 && !o.Ended() && o.Connection.Phase != machine.Connected {
		if o.Connection.Phase == machine.NeedsUser {
			return session.LogChunk{}, session.SignInNeeded.About(string(id), "")
		}
		return session.LogChunk{Next: offset}, nil
	}
	c.retried = offset > 0
	var chunk session.LogChunk
	err = c.withConn(r.remote(), func(conn *cluster.Conn) error {
		out, err := conn.Files().Output(c.ctx, o.Ref(j), at)
		chunk = session.LogChunk{Text: out.Text, Next: int64(j.Number)<<jobShift | out.Next, More: out.Next < out.Size}
		if err != nil && offset > 0 && conn.Lost() {
			chunk, err = session.LogChunk{Next: offset, More: o.Ended()}, nil
		}
		return err
	})
	if err != nil || chunk.More || chunk.Text == "" && r.remote().Conn() == nil {
		return chunk, err
	}
	return afterOutput(o, j, chunk), nil
}

// afterOutput says what follows once all that j has printed so far has been read.
func afterOutput(k *machine.Snapshot, j *machine.Job, chunk session.LogChunk) session.LogChunk {
	next := slices.IndexFunc(k.Jobs, func(other machine.Job) bool { return j != nil && other.Number > j.Number })
	if next >= 0 && j.Ending != nil {
		chunk.Next, chunk.More = int64(k.Jobs[next].Number)<<jobShift, true
	} else {
		chunk.Ended = k.Ended() || k.Kind() == machine.KindAttached
	}
	return chunk
}

// History implements session.Service.
func (b *Broker) History(ctx context.Context, caller session.Caller, id session.ID) (history scheduler.History, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return scheduler.History{}, err
	}
	o := r.Latest()
	if _, keeps := o.Scheduler.Kind().New(nil).(scheduler.HistoryReader); !keeps || o.Session.JobID == "" {
		return scheduler.History{}, nil
	}
	err = c.withConn(r.remote(), func(conn *cluster.Conn) (err error) {
		ctx, cancel := context.WithTimeout(c.ctx, b.timing.Survey)
		defer cancel()
		history, err = conn.Site(ctx, o.Scheduler).History(ctx, o.Session.JobID)
		return err
	})
	return history, err
}
