package broker

import (
	"context"
	"path"
	"slices"
	"strconv"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// Tasks implements session.Service.
func (b *Broker) Tasks(_ context.Context, id session.ID) ([]session.Task, error) {
	r, err := b.runner(id)
	if err != nil {
		return nil, err
	}
	o := r.Latest()
	if o.Sweep() == nil {
		return nil, session.NotASweep.About(string(id), "")
	}
	return o.Tasks(), nil
}

func taskOf(o *machine.Snapshot, number int) (session.Task, error) {
	if o.Sweep() == nil {
		return session.Task{}, session.NotASweep.About(string(o.ID), "")
	}
	tasks := o.Tasks()
	i := slices.IndexFunc(tasks, func(task session.Task) bool { return task.Number == number })
	if i < 0 {
		return session.Task{}, session.NewProblem(session.UnknownTask, i18n.Args{"Subject": string(o.ID), "Name": strconv.Itoa(number)}, "")
	}
	return tasks[i], nil
}

// shownAs is the session, or the task of it that the id names.
func shownAs(o *machine.Snapshot, id session.ID) (session.Session, error) {
	_, number, isTask := id.SplitTask()
	if !isTask {
		return o.Session, nil
	}
	task, err := taskOf(o, number)
	if err != nil {
		return session.Session{}, err
	}
	return o.Session.OfTask(task), nil
}

// taskLogs is Logs for one task. Its offsets count from 1, so that only a first read has the offset 0.
func (c *call) taskLogs(r *runner, number int, offset int64) (session.LogChunk, error) {
	o := r.Latest()
	task, err := taskOf(o, number)
	if err != nil {
		return session.LogChunk{}, err
	}
	if chunk, paused, err := pausedOutput(o, offset); paused {
		return chunk, err
	}
	folder, at := string(o.ID), offset
	if i := slices.IndexFunc(o.Sweep().Kept, func(kept notebook.KeptTask) bool { return kept.Number == number }); i >= 0 {
		folder = o.Sweep().Kept[i].Session
	}
	if c.noRetry = offset > 0; offset > 0 {
		at--
	}
	return fromConn(c, r.remote(), func(conn *cluster.Conn) (session.LogChunk, error) {
		out, err := conn.Files().TaskOutput(c.ctx, folder, number, at)
		if err != nil && offset > 0 && conn.Lost() {
			return session.LogChunk{Next: offset, More: o.Ended()}, nil
		}
		more := out.Next < out.Size
		return session.LogChunk{Text: out.Text, Next: out.Next + 1, More: more, Ended: !more && task.Over()}, err
	})
}

// newBatchSession is newSession for a batch job. A sweep is retried by only one session.
func (c *call) newBatchSession(request session.RunRequest) (*runner, func(), error) {
	b, rec := c.broker, recordOfRun(request)
	if request.Retries == "" {
		return c.newSession(rec)
	}
	b.retrying.Lock()
	defer b.retrying.Unlock()
	earlier, err := b.runner(request.Retries)
	if err != nil {
		return nil, nil, err
	}
	for _, other := range b.allRunners() {
		if o := other.Latest(); o.Batch != nil && o.Batch.Retries == request.Retries && (!o.Ended() || o.Session.JobID != "") {
			return nil, nil, session.RetriedAlready.About(string(o.ID), "")
		}
	}
	if err := takeOver(rec.Batch, earlier.Latest()); err != nil {
		return nil, nil, err
	}
	return c.newSession(rec)
}

// takeOver gives work the tasks of an earlier sweep, of which those that finished are kept.
func takeOver(work *machine.BatchWork, earlier *machine.Snapshot) error {
	switch id := string(earlier.ID); {
	case earlier.Sweep() == nil:
		return session.NotASweep.About(id, "")
	case !earlier.Ended():
		return session.RetryTooEarly.About(id, "")
	case earlier.Ending.Code == session.Finished:
		return session.RetryNeedless.About(id, "")
	}
	sweep, j := *earlier.Sweep(), earlier.Current()
	sweep.Kept = slices.Clone(sweep.Kept)
	for _, task := range earlier.Tasks() {
		if j.Tasks[task.Number].Finished {
			sweep.Kept = append(sweep.Kept, notebook.KeptTask{Number: task.Number, Session: string(earlier.ID), JobID: task.JobID, Files: task.Files})
		}
	}
	work.Sweep, work.Retries = &sweep, earlier.ID
	// This computer has neither the file that another one sent, nor the flags that overrode its directives there.
	if before := earlier.Batch; before.File != "" && (j.Discovered || before.EarlierCopy != "") {
		work.DirectivesApplied, work.Streams, work.File, work.OnCluster = true, before.Streams, before.File, before.OnCluster
		if work.EarlierCopy = before.EarlierCopy; j.Launched {
			work.EarlierCopy = path.Join("~/.nbferry/sessions", string(earlier.ID), strconv.Itoa(j.Number), "work")
		}
	}
	return nil
}

// dismissRetried leaves a sweep one row, once the scheduler has its retry. Those between that never reached the queue go too.
func (b *Broker) dismissRetried(o *machine.Snapshot) {
	if earlier, err := b.runner(o.Batch.Retries); err == nil {
		b.dismissRetried(earlier.Latest())
		earlier.Send(machine.Dismissed{})
	}
}

// keptFolders are the earlier sessions whose folders hold the logs of some of this one's tasks.
func keptFolders(r *machine.Record) (ids []string) {
	if r.Sweep() == nil || r.Dismissed {
		return nil
	}
	for _, task := range r.Sweep().Kept {
		ids = append(ids, task.Session)
	}
	return slices.Compact(ids)
}
