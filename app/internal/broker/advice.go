package broker

import (
	"cmp"
	"context"

	"nbferry/app/internal/broker/advisor"
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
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
	remote := b.remote(r.Cluster)
	conn := remote.Conn()
	if conn == nil {
		return preset, nil
	}
	remote.SetSettings(r.Cluster)
	preview, err := remote.advisor.Preview(c.ctx, conn, r.Request, preset)
	return preview, c.failure(err)
}

// Survey implements session.Service.
func (b *Broker) Survey(ctx context.Context, caller session.Caller, set settings.Cluster, effort session.Effort) (found session.Offerings, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	remote, err := c.remote(set)
	if err != nil {
		return session.Offerings{}, err
	}
	switch conn := remote.Conn(); {
	case effort == session.Thorough:
		err = c.withConn(remote, func(conn *cluster.Conn) (err error) {
			found, err = remote.advisor.Survey(c.ctx, conn, 0)
			return err
		})
		return found, err
	case effort == session.Quiet && conn != nil:
		found, err = remote.advisor.Survey(c.ctx, conn, b.timing.SurveyFresh)
		return found, c.failure(err)
	}
	return remote.advisor.Offerings(), nil
}

// Check implements session.Service. It uses the cluster's own sign-in, so the second factor is not asked for twice.
func (b *Broker) Check(ctx context.Context, caller session.Caller, set settings.Cluster) (session.Report, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	remote, err := c.remote(set)
	if err != nil {
		return session.Report{}, err
	}
	var conn *cluster.Conn
	err = c.withConn(remote, func(made *cluster.Conn) error {
		conn = made
		return made.Ping(c.ctx)
	})
	return advisor.Diagnose(c.ctx, set.Name, conn, session.Explain(err)), context.Cause(c.ctx)
}
