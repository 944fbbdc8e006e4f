package broker

import (
	"cmp"
	"context"

	"nbferry/app/internal/broker/advisor"
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// Preview implements session.Service.
func (b *Broker) Preview(ctx context.Context, r session.StartRequest) (session.Preview, error) {
	c, leave := b.enter(ctx, session.Caller{})
	defer leave()
	if err := cmp.Or(r.Cluster.Check(), r.Request.Check()); err != nil {
		return session.Preview{}, session.BadRequest.About(err.Error(), "")
	}
	preset := session.Preview{Problem: cmp.Or(session.Retired(r.Cluster), session.Objection(r.Cluster, r.Request)), Caution: session.Caution(r.Cluster, r.Request)}
	if preset.Problem != nil {
		return preset, nil
	}
	on := b.remote(r.Cluster)
	conn := on.Conn()
	if conn == nil {
		return preset, nil
	}
	on.SetSettings(r.Cluster)
	preview, err := on.advisor.Preview(c.ctx, conn, r.Request, preset)
	return preview, c.failure(err)
}

// Survey implements session.Service.
func (b *Broker) Survey(ctx context.Context, caller session.Caller, set settings.Cluster, effort session.Effort) (session.Offerings, error) {
	return onCluster(ctx, b, caller, set, func(c *call, on *remote) (session.Offerings, error) {
		switch conn := on.Conn(); {
		case effort == session.Thorough:
			return fromConn(c, on, func(conn *cluster.Conn) (session.Offerings, error) { return on.advisor.Survey(c.ctx, conn, 0) })
		case effort == session.Quiet && conn != nil:
			found, err := on.advisor.Survey(c.ctx, conn, b.timing.SurveyFresh)
			return found, c.failure(err)
		}
		return on.advisor.Offerings(), nil
	})
}

// Check implements session.Service. It uses the cluster's own sign-in, so the second factor is not asked for twice.
func (b *Broker) Check(ctx context.Context, caller session.Caller, set settings.Cluster) (session.Report, error) {
	return onCluster(ctx, b, caller, set, func(c *call, on *remote) (session.Report, error) {
		conn, err := c.ping(on)
		return advisor.Diagnose(c.ctx, set.Name, conn, session.Explain(err)), context.Cause(c.ctx)
	})
}

// Export implements session.Service.
func (b *Broker) Export(ctx context.Context, caller session.Caller, r session.StartRequest) (profileio.Export, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	profile := settings.Profile{Name: r.Profile, Request: r.Request}
	if err := profile.Check(); err != nil {
		return profileio.Export{}, session.BadRequest.About(err.Error(), "")
	}
	on, err := c.remote(r.Cluster)
	if err != nil {
		return profileio.Export{}, err
	}
	host, err := tunnel.Describe(c.ctx, r.Cluster.Target(), caller.Env)
	if err != nil {
		return profileio.Export{}, c.failure(err)
	}
	if path := r.Request.RequirementsPath(); path != "" {
		if _, err := c.withConn(on, func(conn *cluster.Conn) error {
			text, err := profileio.Requirements(path, func(name string) ([]byte, error) { return conn.Files().ReadFile(c.ctx, name, r.Request.Dir) })
			if err == nil {
				profile.Request, err = profileio.WithRequirements(r.Request, text)
			}
			if err != nil && !conn.Lost() {
				return session.UnreadRequirements(path, err)
			}
			return err
		}); err != nil {
			return profileio.Export{}, err
		}
	}
	return profileio.NewExport(r.Cluster, profile, host, c.fingerprint(on, host)), context.Cause(c.ctx)
}

// fingerprint is empty if it cannot be had, or if one key would turn students away from the other login nodes.
func (c *call) fingerprint(on *remote, host tunnel.Description) string {
	found := on.Settings().HostKey
	if found != "" || host.SeveralHosts {
		return found
	}
	if len(host.Fingerprints) > 0 {
		return host.Fingerprints[0]
	}
	// The export says so if there is none.
	found, _ = fromConn(c, on, func(conn *cluster.Conn) (string, error) { return conn.Identity().Fingerprint, nil })
	return found
}
