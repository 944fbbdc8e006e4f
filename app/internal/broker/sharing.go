package broker

import (
	"context"

	"nbferry/app/internal/broker/advisor"
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// Sharing implements session.Service.
func (b *Broker) Sharing(ctx context.Context, caller session.Caller, r session.StartRequest) (notebook.Sharing, error) {
	return onCluster(ctx, b, caller, r.Cluster, func(c *call, on *remote) (notebook.Sharing, error) { return c.sharing(on, r) })
}

func (c *call) sharing(on *remote, r session.StartRequest) (notebook.Sharing, error) {
	if err := r.Request.Check(); err != nil {
		return notebook.Sharing{}, session.BadRequest.About(err.Error(), "")
	}
	return fromConn(c, on, func(conn *cluster.Conn) (notebook.Sharing, error) {
		r.Request = session.WithCourseFolder(r.Cluster, r.Request)
		// A repository must be fetched before its file can be read.
		_, err := advisor.CourseBrings(c.ctx, conn, r.Request, r.Request.EnvironmentPath())
		if err != nil {
			return notebook.Sharing{}, err
		}
		if r.Request, err = advisor.WithEnvironment(c.ctx, conn, r.Request); err != nil {
			return notebook.Sharing{}, err
		}
		return conn.Files().Sharing(c.ctx, r.WithSiteModules(), session.SharedFolderName(r.Profile))
	})
}
