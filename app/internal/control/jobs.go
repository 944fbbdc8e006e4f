package control

import (
	"context"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

type jobsArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	Query   session.JobQuery `json:"query"`
}

type cancelJobsArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	IDs     []string         `json:"ids"`
}

var (
	jobs = define("jobs", func(ctx context.Context, c call, a jobsArgs) (session.JobList, error) {
		return c.service.Jobs(ctx, c.caller, a.Cluster, a.Query)
	})
	cancelJobs = define("cancel-jobs", func(ctx context.Context, c call, a cancelJobsArgs) ([]session.Cancellation, error) {
		return c.service.CancelJobs(ctx, c.caller, a.Cluster, a.IDs)
	})
)

// Jobs implements session.Service.
func (c *Client) Jobs(ctx context.Context, by session.Caller, cluster settings.Cluster, q session.JobQuery) (session.JobList, error) {
	return jobs.call(ctx, c, by, jobsArgs{cluster, q})
}

// CancelJobs implements session.Service.
func (c *Client) CancelJobs(ctx context.Context, by session.Caller, cluster settings.Cluster, ids []string) ([]session.Cancellation, error) {
	return cancelJobs.call(ctx, c, by, cancelJobsArgs{cluster, ids})
}
