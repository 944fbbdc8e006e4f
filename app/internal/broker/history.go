package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// History implements session.Service.
func (b *Broker) History(ctx context.Context, caller session.Caller, id session.ID) (history scheduler.History, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return scheduler.History{}, err
	}
	o := r.Latest()
	if _, keeps := o.Scheduler.Kind().New(nil).(scheduler.HistoryReader); !keeps || o.Session.JobID == "" {
		return scheduler.History{}, nil
	}
	err = c.withConn(r.remote(), func(conn *cluster.Conn) (err error) {
		ctx, cancel := context.WithTimeout(c.ctx, b.timing.Survey)
		defer cancel()
		history, err = conn.Site(ctx, o.Scheduler).History(ctx, o.Session.JobID)
		return err
	})
	return history, err
}
