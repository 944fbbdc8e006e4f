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
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.LogChunk, error) {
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
		chunk, err := fromConn(c, r.remote(), func(conn *cluster.Conn) (session.LogChunk, error) {
			out, err := conn.Files().Output(c.ctx, o.Ref(j), at)
			if err != nil && offset > 0 && conn.Lost() {
				return session.LogChunk{Next: offset, More: o.Ended()}, nil
			}
			return session.LogChunk{Text: out.Text, Next: int64(j.Number)<<jobShift | out.Next, More: out.Next < out.Size}, err
		})
		if err != nil || chunk.More || chunk.Text == "" && r.remote().Conn() == nil {
			return chunk, err
		}
		return afterOutput(o, j, chunk), nil
	})
}

// afterOutput says what follows once all that j has printed so far has been read.
func afterOutput(o *machine.Snapshot, j *machine.Job, chunk session.LogChunk) session.LogChunk {
	next := slices.IndexFunc(o.Jobs, func(other machine.Job) bool { return j != nil && other.Number > j.Number })
	if next >= 0 && j.Ending != nil {
		chunk.Next, chunk.More = int64(o.Jobs[next].Number)<<jobShift, true
	} else {
		chunk.Ended = o.Ended() || o.Kind() == machine.KindAttached
	}
	return chunk
}

// History implements session.Service.
func (b *Broker) History(ctx context.Context, caller session.Caller, id session.ID) (scheduler.History, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (scheduler.History, error) {
		o := r.Latest()
		if _, keeps := o.Scheduler.Kind().New(nil).(scheduler.HistoryReader); !keeps || o.Session.JobID == "" {
			return scheduler.History{}, nil
		}
		return fromConn(c, r.remote(), func(conn *cluster.Conn) (scheduler.History, error) {
			ctx, cancel := context.WithTimeout(c.ctx, b.timing.Survey)
			defer cancel()
			return conn.Site(ctx, o.Scheduler).History(ctx, o.Session.JobID)
		})
	})
}
