package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
)

func (in *invocation) renew() *cobra.Command {
	return in.sessionCommand("renew", func(ctx context.Context, service session.Service, s session.Session) error {
		if s.Busy {
			in.out.note(say("renew.busy"))
		}
		renewed, err := service.Renew(ctx, in.caller(in.progressBeyond(news(s))), s.ID, true)
		if err != nil {
			if ctx.Err() != nil {
				in.out.note(say("renew.left", "ID", string(s.ID)))
			}
			return err
		}
		return result(in.out, renewed, say("renew.done", "ID", string(renewed.ID), "Job", renewed.JobID, "Node", renewed.Node))
	})
}
