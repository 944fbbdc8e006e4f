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

type logsArgs struct {
	ID     session.ID `json:"id"`
	Offset int64      `json:"offset"`
}

type renewArgs struct {
	ID session.ID `json:"id"`
	session.RenewRequest
}

type attachArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	Pasted  string           `json:"pasted"`
}

type forgetArgs struct {
	Cluster settings.Cluster   `json:"cluster"`
	Keep    []settings.Cluster `json:"keep"`
}

type surveyArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	Effort  session.Effort   `json:"effort"`
}

type environmentsArgs struct {
	Cluster settings.Cluster          `json:"cluster"`
	Change  session.EnvironmentChange `json:"change"`
}

type jobsArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	Query   session.JobQuery `json:"query"`
}

type cancelJobsArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	IDs     []string         `json:"ids"`
}

type forwardArgs struct {
	ID   session.ID `json:"id"`
	Port int        `json:"port"`
}

type proxyArgs struct {
	Cluster   settings.Cluster `json:"cluster"`
	LocalPort int              `json:"local_port"`
}

type usageArgs struct {
	ID     session.ID     `json:"id"`
	Effort session.Effort `json:"effort"`
}

var (
	hello = define("hello", func(_ context.Context, c call, _ none) (Identity, error) {
		return c.server.identity, nil
	})
	quit = define("quit", func(ctx context.Context, c call, _ none) (none, error) {
		c.server.quitting.Store(true)
		return none{}, c.service.Quit(ctx)
	})
	watch = define("watch", func(ctx context.Context, c call, _ none) (none, error) {
		return none{}, c.relaySnapshots(ctx)
	})
	start = define("start", func(ctx context.Context, c call, r session.StartRequest) (session.Opened, error) {
		return c.service.Start(ctx, c.caller, r)
	})
	run = define("run", func(ctx context.Context, c call, r session.RunRequest) (session.Session, error) {
		return c.service.Run(ctx, c.caller, r)
	})
	open = define("open", func(ctx context.Context, c call, id session.ID) (session.Opened, error) {
		return c.service.Open(ctx, c.caller, id)
	})
	stop = define("stop", func(ctx context.Context, c call, id session.ID) (session.Session, error) {
		return c.service.Stop(ctx, c.caller, id)
	})
	logs = define("logs", func(ctx context.Context, c call, a logsArgs) (session.LogChunk, error) {
		return c.service.Logs(ctx, c.caller, a.ID, a.Offset)
	})
	history = define("history", func(ctx context.Context, c call, id session.ID) (scheduler.History, error) {
		return c.service.History(ctx, c.caller, id)
	})
	dismiss = define("dismiss", func(ctx context.Context, c call, id session.ID) (none, error) {
		return none{}, c.service.Dismiss(ctx, id)
	})
	// A broker that knows only "renew" would ignore the request. It refuses this name.
	renew = define("renew-as", func(ctx context.Context, c call, a renewArgs) (session.Session, error) {
		return c.service.Renew(ctx, c.caller, a.ID, a.RenewRequest)
	})
	cancelRenewal = define("cancel-renewal", func(ctx context.Context, c call, id session.ID) (session.Session, error) {
		return c.service.CancelRenewal(ctx, c.caller, id)
	})
	attach = define("attach", func(ctx context.Context, c call, a attachArgs) (session.Opened, error) {
		return c.service.Attach(ctx, c.caller, a.Cluster, a.Pasted)
	})
	signIn = define("sign-in", func(ctx context.Context, c call, cluster settings.Cluster) (none, error) {
		return none{}, c.service.SignIn(ctx, c.caller, cluster)
	})
	attend = define("attend", func(ctx context.Context, c call, _ none) (none, error) {
		return none{}, c.service.Attend(ctx, c.caller)
	})
	check = define("check", func(ctx context.Context, c call, cluster settings.Cluster) (session.Report, error) {
		return c.service.Check(ctx, c.caller, cluster)
	})
	forgetCluster = define("forget-cluster", func(ctx context.Context, c call, a forgetArgs) (none, error) {
		return none{}, c.service.ForgetCluster(ctx, c.caller, a.Cluster, a.Keep)
	})
	survey = define("survey", func(ctx context.Context, c call, a surveyArgs) (session.Offerings, error) {
		return c.service.Survey(ctx, c.caller, a.Cluster, a.Effort)
	})
	preview = define("preview", func(ctx context.Context, c call, r session.StartRequest) (session.Preview, error) {
		return c.service.Preview(ctx, r)
	})
	environments = define("environments", func(ctx context.Context, c call, a environmentsArgs) ([]notebook.Environment, error) {
		return c.service.Environments(ctx, c.caller, a.Cluster, a.Change)
	})
	export = define("export", func(ctx context.Context, c call, r session.StartRequest) (profileio.Export, error) {
		return c.service.Export(ctx, c.caller, r)
	})
	secrets = define("secrets", func(ctx context.Context, c call, _ none) ([]tunnel.SecretName, error) {
		return c.service.Secrets(ctx)
	})
	forgetSecret = define("forget-secret", func(ctx context.Context, c call, name tunnel.SecretName) (none, error) {
		return none{}, c.service.ForgetSecret(ctx, name)
	})
	jobs = define("jobs", func(ctx context.Context, c call, a jobsArgs) (session.JobList, error) {
		return c.service.Jobs(ctx, c.caller, a.Cluster, a.Query)
	})
	cancelJobs = define("cancel-jobs", func(ctx context.Context, c call, a cancelJobsArgs) ([]session.Cancellation, error) {
		return c.service.CancelJobs(ctx, c.caller, a.Cluster, a.IDs)
	})
	forward = define("forward", func(ctx context.Context, c call, a forwardArgs) (session.Forward, error) {
		return c.service.Forward(ctx, c.caller, a.ID, a.Port)
	})
	stopForward = define("stop-forward", func(ctx context.Context, c call, a forwardArgs) (none, error) {
		return none{}, c.service.StopForward(ctx, a.ID, a.Port)
	})
	proxy = define("proxy", func(ctx context.Context, c call, a proxyArgs) (session.Proxy, error) {
		return c.service.Proxy(ctx, c.caller, a.Cluster, a.LocalPort)
	})
	stopProxy = define("stop-proxy", func(ctx context.Context, c call, cluster string) (none, error) {
		return none{}, c.service.StopProxy(ctx, cluster)
	})
	usageOf = define("usage", func(ctx context.Context, c call, a usageArgs) (usage.Report, error) {
		return c.service.Usage(ctx, c.caller, a.ID, a.Effort)
	})
)
