package control

import (
	"context"
	"encoding/json"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	profiles "nbferry/app/internal/settings/exchange"
)

// A method is one call of session.Service with arguments A and result R. A new
// one takes an entry in this table and a line on Client.
type method[A, R any] struct{ name string }

type handler func(context.Context, *exchange, json.RawMessage) (json.RawMessage, error)

var handlers = map[string]handler{}

type none struct{}

// A call is what a method's entry has to work with on the broker's side.
type call struct {
	*exchange
	caller session.Caller
}

func define[A, R any](name string, run func(context.Context, call, A) (R, error)) method[A, R] {
	handlers[name] = func(ctx context.Context, x *exchange, raw json.RawMessage) (json.RawMessage, error) {
		var in body[A]
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, &in); err != nil {
				return nil, err
			}
		}
		result, failed := run(ctx, call{x, x.caller(session.Caller{Env: in.Env, Clusters: in.Clusters}, in.Prompts, in.Progress)}, in.Args)
		out, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		return out, failed
	}
	return method[A, R]{name}
}

type logsArgs struct {
	ID     session.ID `json:"id"`
	Offset int64      `json:"offset"`
}

type renewArgs struct {
	ID     session.ID `json:"id"`
	Switch bool       `json:"switch"`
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
	history = define("history", func(ctx context.Context, c call, id session.ID) (session.History, error) {
		return c.service.History(ctx, c.caller, id)
	})
	dismiss = define("dismiss", func(ctx context.Context, c call, id session.ID) (none, error) {
		return none{}, c.service.Dismiss(ctx, id)
	})
	renew = define("renew", func(ctx context.Context, c call, a renewArgs) (session.Session, error) {
		return c.service.Renew(ctx, c.caller, a.ID, a.Switch)
	})
	attach = define("attach", func(ctx context.Context, c call, a attachArgs) (session.Opened, error) {
		return c.service.Attach(ctx, c.caller, a.Cluster, a.Pasted)
	})
	signIn = define("sign-in", func(ctx context.Context, c call, cluster settings.Cluster) (none, error) {
		return none{}, c.service.SignIn(ctx, c.caller, cluster)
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
	environments = define("environments", func(ctx context.Context, c call, a environmentsArgs) ([]session.Environment, error) {
		return c.service.Environments(ctx, c.caller, a.Cluster, a.Change)
	})
	export = define("export", func(ctx context.Context, c call, r session.StartRequest) (profiles.Export, error) {
		return c.service.Export(ctx, c.caller, r)
	})
	secrets = define("secrets", func(ctx context.Context, c call, _ none) ([]session.SecretName, error) {
		return c.service.Secrets(ctx)
	})
	forgetSecret = define("forget-secret", func(ctx context.Context, c call, name session.SecretName) (none, error) {
		return none{}, c.service.ForgetSecret(ctx, name)
	})
)

func errorOf(_ none, err error) error { return err }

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
func (c *Client) History(ctx context.Context, by session.Caller, id session.ID) (session.History, error) {
	return history.call(ctx, c, by, id)
}

// Dismiss implements session.Service.
func (c *Client) Dismiss(ctx context.Context, id session.ID) error {
	return errorOf(dismiss.call(ctx, c, session.Caller{}, id))
}

// Renew implements session.Service.
func (c *Client) Renew(ctx context.Context, by session.Caller, id session.ID, switchWhenReady bool) (session.Session, error) {
	return renew.call(ctx, c, by, renewArgs{id, switchWhenReady})
}

// Attach implements session.Service.
func (c *Client) Attach(ctx context.Context, by session.Caller, cluster settings.Cluster, pasted string) (session.Opened, error) {
	return attach.call(ctx, c, by, attachArgs{cluster, pasted})
}

// SignIn implements session.Service.
func (c *Client) SignIn(ctx context.Context, by session.Caller, cluster settings.Cluster) error {
	return errorOf(signIn.call(ctx, c, by, cluster))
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
func (c *Client) Environments(ctx context.Context, by session.Caller, cluster settings.Cluster, change session.EnvironmentChange) ([]session.Environment, error) {
	return environments.call(ctx, c, by, environmentsArgs{cluster, change})
}

// Export implements session.Service.
func (c *Client) Export(ctx context.Context, by session.Caller, r session.StartRequest) (profiles.Export, error) {
	return export.call(ctx, c, by, r)
}

// Secrets implements session.Service.
func (c *Client) Secrets(ctx context.Context) ([]session.SecretName, error) {
	return secrets.call(ctx, c, session.Caller{}, none{})
}

// ForgetSecret implements session.Service.
func (c *Client) ForgetSecret(ctx context.Context, name session.SecretName) error {
	return errorOf(forgetSecret.call(ctx, c, session.Caller{}, name))
}

// Quit implements session.Service. It works on a broker of any version.
func (c *Client) Quit(ctx context.Context) error {
	return errorOf(quit.call(ctx, c, session.Caller{}, none{}))
}
