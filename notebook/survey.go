package notebook

import (
	"context"
	"errors"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// Inventory asks the scheduler what it has, without holding up the shell.
func (s Site) Inventory(ctx context.Context) (scheduler.Inventory, error) {
	reader, ok := s.Scheduler.(scheduler.InventoryReader)
	if !ok {
		return scheduler.Inventory{}, errors.ErrUnsupported
	}
	return reader.Inventory(ctx, s.inBackground().Shell)
}

// Estimate tries a request from the folder that it would be submitted from, without holding up the shell.
func (s Site) Estimate(ctx context.Context, r scheduler.Resources) (scheduler.Estimate, error) {
	estimator, ok := s.Scheduler.(scheduler.Estimator)
	if !ok {
		return scheduler.Estimate{}, errors.ErrUnsupported
	}
	return estimator.Estimate(ctx, func(ctx context.Context, trial string) (scheduler.Output, error) {
		script := s.scriptWithPlaces(remote.Places)
		script.Call("from_submit_folder", trial)
		parts, err := s.inBackground().run(ctx, script)
		return scheduler.Output{Stdout: byName(parts)["output"]}, err
	}, r)
}

// Assigned returns the partition and QOS that a job was given, without holding up the shell.
func (s Site) Assigned(ctx context.Context, jobID string) (partition, qos string, err error) {
	estimator, ok := s.Scheduler.(scheduler.Estimator)
	if !ok {
		return "", "", errors.ErrUnsupported
	}
	return estimator.Assigned(ctx, s.inBackground().Shell, jobID)
}

// History returns a job's timeline, without holding up the shell. It is empty where the scheduler keeps none.
func (s Site) History(ctx context.Context, jobID string) (scheduler.History, error) {
	reader, ok := s.Scheduler.(scheduler.HistoryReader)
	if !ok {
		return scheduler.History{}, nil
	}
	history, err := reader.History(ctx, s.inBackground().Shell, jobID)
	for i, event := range history.Events {
		history.Events[i].What = Redact(event.What, "")
	}
	return history, err
}

// LimitIsZero reports whether the limit that a job waits for can never be met, without holding up the shell.
func (s Site) LimitIsZero(ctx context.Context, job scheduler.Status, gpus scheduler.GPUs) (bool, error) {
	estimator, ok := s.Scheduler.(scheduler.Estimator)
	if !ok {
		return false, nil
	}
	return estimator.LimitIsZero(ctx, s.inBackground().Shell, job.ID, job.Reason, gpus)
}
