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
		var err error
		if r.Request, err = advisor.WithEnvironment(c.ctx, conn, r.Request); err != nil {
			return notebook.Sharing{}, err
		}
		return conn.Files().Sharing(c.ctx, r.WithSiteModules(), session.SharedFolderName(r.Profile))
	})
}
