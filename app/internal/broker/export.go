package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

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
