package control

import (
	"context"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// Start implements session.Service.
func (c *Client) Start(ctx context.Context, by session.Caller, r session.StartRequest) (session.Opened, error) {
	return start.call(ctx, c, by, r)
}

// Run implements session.Service.
func (c *Client) Run(ctx context.Context, by session.Caller, r session.RunRequest) (session.Session, error) {
	return run.call(ctx, c, by, r)
}

// Open implements session.Service.
func (c *Client) Open(ctx context.Context, by session.Caller, id session.ID) (session.Opened, error) {
	return open.call(ctx, c, by, id)
}

// Stop implements session.Service.
func (c *Client) Stop(ctx context.Context, by session.Caller, id session.ID) (session.Session, error) {
	return stop.call(ctx, c, by, id)
}

// Logs implements session.Service.
func (c *Client) Logs(ctx context.Context, by session.Caller, id session.ID, offset int64) (session.LogChunk, error) {
	return logs.call(ctx, c, by, logsArgs{id, offset})
}

// History implements session.Service.
func (c *Client) History(ctx context.Context, by session.Caller, id session.ID) (scheduler.History, error) {
	return history.call(ctx, c, by, id)
}

// Dismiss implements session.Service.
func (c *Client) Dismiss(ctx context.Context, id session.ID) error {
	return errorOf(dismiss.call(ctx, c, session.Caller{}, id))
}

// Renew implements session.Service.
func (c *Client) Renew(ctx context.Context, by session.Caller, id session.ID, r session.RenewRequest) (session.Session, error) {
	return renew.call(ctx, c, by, renewArgs{id, r})
}

// CancelRenewal implements session.Service.
func (c *Client) CancelRenewal(ctx context.Context, by session.Caller, id session.ID) (session.Session, error) {
	return cancelRenewal.call(ctx, c, by, id)
}

// Attach implements session.Service.
func (c *Client) Attach(ctx context.Context, by session.Caller, cluster settings.Cluster, pasted string) (session.Opened, error) {
	return attach.call(ctx, c, by, attachArgs{cluster, pasted})
}

// SignIn implements session.Service.
func (c *Client) SignIn(ctx context.Context, by session.Caller, cluster settings.Cluster) error {
	return errorOf(signIn.call(ctx, c, by, cluster))
}

// Attend implements session.Service.
func (c *Client) Attend(ctx context.Context, by session.Caller) error {
	return errorOf(attend.call(ctx, c, by, none{}))
}

// Check implements session.Service.
func (c *Client) Check(ctx context.Context, by session.Caller, cluster settings.Cluster) (session.Report, error) {
	return check.call(ctx, c, by, cluster)
}

// ForgetCluster implements session.Service.
func (c *Client) ForgetCluster(ctx context.Context, by session.Caller, cluster settings.Cluster, keep []settings.Cluster) error {
	return errorOf(forgetCluster.call(ctx, c, by, forgetArgs{cluster, keep}))
}

// Survey implements session.Service.
func (c *Client) Survey(ctx context.Context, by session.Caller, cluster settings.Cluster, effort session.Effort) (session.Offerings, error) {
	return survey.call(ctx, c, by, surveyArgs{cluster, effort})
}

// Preview implements session.Service.
func (c *Client) Preview(ctx context.Context, r session.StartRequest) (session.Preview, error) {
	return preview.call(ctx, c, session.Caller{}, r)
}

// Environments implements session.Service.
func (c *Client) Environments(ctx context.Context, by session.Caller, cluster settings.Cluster, change session.EnvironmentChange) ([]notebook.Environment, error) {
	return environments.call(ctx, c, by, environmentsArgs{cluster, change})
}

// Export implements session.Service.
func (c *Client) Export(ctx context.Context, by session.Caller, r session.StartRequest) (profileio.Export, error) {
	return export.call(ctx, c, by, r)
}

// Secrets implements session.Service.
func (c *Client) Secrets(ctx context.Context) ([]tunnel.SecretName, error) {
	return secrets.call(ctx, c, session.Caller{}, none{})
}

// ForgetSecret implements session.Service.
func (c *Client) ForgetSecret(ctx context.Context, name tunnel.SecretName) error {
	return errorOf(forgetSecret.call(ctx, c, session.Caller{}, name))
}

// Quit implements session.Service. It works on a broker of any version.
func (c *Client) Quit(ctx context.Context) error {
	return errorOf(quit.call(ctx, c, session.Caller{}, none{}))
}

// Jobs implements session.Service.
func (c *Client) Jobs(ctx context.Context, by session.Caller, cluster settings.Cluster, q session.JobQuery) (session.JobList, error) {
	return jobs.call(ctx, c, by, jobsArgs{cluster, q})
}

// CancelJobs implements session.Service.
func (c *Client) CancelJobs(ctx context.Context, by session.Caller, cluster settings.Cluster, ids []string) ([]session.Cancellation, error) {
	return cancelJobs.call(ctx, c, by, cancelJobsArgs{cluster, ids})
}

// Forward implements session.Service.
func (c *Client) Forward(ctx context.Context, by session.Caller, id session.ID, port int) (session.Forward, error) {
	return forward.call(ctx, c, by, forwardArgs{id, port})
}

// StopForward implements session.Service.
func (c *Client) StopForward(ctx context.Context, id session.ID, port int) error {
	return errorOf(stopForward.call(ctx, c, session.Caller{}, forwardArgs{id, port}))
}

// Proxy implements session.Service.
func (c *Client) Proxy(ctx context.Context, by session.Caller, cluster settings.Cluster, localPort int) (session.Proxy, error) {
	return proxy.call(ctx, c, by, proxyArgs{cluster, localPort})
}

// StopProxy implements session.Service.
func (c *Client) StopProxy(ctx context.Context, cluster string) error {
	return errorOf(stopProxy.call(ctx, c, session.Caller{}, cluster))
}

// Usage implements session.Service.
func (c *Client) Usage(ctx context.Context, by session.Caller, id session.ID, effort session.Effort) (usage.Report, error) {
	return usageOf.call(ctx, c, by, usageArgs{id, effort})
}
