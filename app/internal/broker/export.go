package broker

import (
	"context"
	"time"

	"nbferry/app/internal/broker/advisor"
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// readersTimeout keeps a file system that hangs from holding up an export.
const readersTimeout = 45 * time.Second

// Export implements session.Service.
func (b *Broker) Export(ctx context.Context, caller session.Caller, r session.StartRequest, choices []profileio.Choice) (profileio.Export, error) {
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
	if r.Request.RequirementsPath()+r.Request.EnvironmentPath() != "" {
		if profile.Request, err = fromConn(c, on, func(conn *cluster.Conn) (notebook.Request, error) {
			return withClusterFiles(c.ctx, conn, r)
		}); err != nil {
			return profileio.Export{}, err
		}
	}
	draft, err := profileio.NewDraft(r.Cluster, profile, host, choices)
	if err != nil {
		return profileio.Export{}, session.BadRequest.About(err.Error(), "")
	}
	var readers notebook.Readers
	if queries := draft.Queries(); draft.NeedsCluster() || len(queries) > 0 && on.Conn() != nil {
		readers, err = fromConn(c, on, func(conn *cluster.Conn) (notebook.Readers, error) {
			ctx, cancel := context.WithTimeout(c.ctx, readersTimeout)
			defer cancel()
			return conn.Files().Readers(ctx, queries)
		})
	}
	// A sign-in that has just failed is not tried again.
	export, err := draft.Export(c.fingerprint(on, host, err == nil || on.Conn() != nil), readers)
	if err != nil {
		return profileio.Export{}, session.BadRequest.About(err.Error(), "")
	}
	return export, context.Cause(c.ctx)
}

// withClusterFiles returns the request with what its files on the cluster ask for. One that comes with the course stays a name,
// so that the teacher's changes to it reach the class.
func withClusterFiles(ctx context.Context, conn *cluster.Conn, start session.StartRequest) (notebook.Request, error) {
	r, placed := start.Request, session.WithCourseFolder(start.Cluster, start.Request)
	if name := r.EnvironmentPath(); name != "" {
		brought, err := advisor.CourseBrings(ctx, conn, placed, name)
		if err != nil {
			return r, err
		}
		read, err := advisor.WithEnvironment(ctx, conn, placed)
		if err != nil {
			return r, err
		} else if !brought {
			r.FromFile = read.FromFile
		}
	}
	name := r.RequirementsPath()
	if brought, err := advisor.CourseBrings(ctx, conn, placed, name); err != nil || brought || name == "" {
		return r, err
	}
	text, err := profileio.Requirements(name, func(name string) ([]byte, error) { return conn.Files().ReadFile(ctx, name, placed.Dir) })
	if err == nil {
		r, err = profileio.WithRequirements(r, text)
	}
	if err != nil && !conn.Lost() {
		return r, session.UnreadRequirements(name, err)
	}
	return r, err
}

// fingerprint is empty if it cannot be had, or if one key would turn students away from the other login nodes.
func (c *call) fingerprint(on *remote, host tunnel.Description, maySignIn bool) string {
	found := on.Settings().HostKey
	if found != "" || host.SeveralHosts {
		return found
	}
	if len(host.Fingerprints) > 0 {
		return host.Fingerprints[0]
	}
	if maySignIn {
		// The export says so if there is none.
		found, _ = fromConn(c, on, func(conn *cluster.Conn) (string, error) { return conn.Identity().Fingerprint, nil })
	}
	return found
}
