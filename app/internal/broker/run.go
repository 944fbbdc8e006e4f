package broker

import (
	"context"
	"path"
	"strings"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Run implements session.Service.
func (b *Broker) Run(ctx context.Context, caller session.Caller, request session.RunRequest) (session.Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := checkRun(request); err != nil {
		return session.Session{}, err
	}
	r, revoke, err := c.newSession(recordOfRun(request))
	if err != nil {
		return session.Session{}, err
	}
	defer revoke()
	o, err := c.await(r, nil, (*machine.Snapshot).Submitted)
	if err != nil || o.Submitted() {
		return o.Session, err
	}
	c.explainRefusal(r)
	o = r.Latest()
	return o.Session, o.Ending
}

func checkRun(r session.RunRequest) *session.Problem {
	w := r.Work
	switch all := w.Command + w.File + w.Text + strings.Join(w.Arguments, ""); {
	case r.Request.Check() != nil:
		return session.BadRequest.About(r.Request.Check().Error(), "")
	case len(w.Text) > notebook.MaxWorkSize || len(all)-len(w.Text) > notebook.MaxWorkSize:
		return session.WorkTooLarge.About(w.File, "")
	case strings.TrimSpace(w.Command+w.File) == "" || strings.ContainsRune(all, 0) || strings.ContainsAny(w.File, "\r\n"):
		return session.WorkNotText.About(w.File, "")
	case r.Cluster.Preset().ContainersOnly && r.Request.Container+r.Request.Dockerfile == "":
		p := session.ContainerNeeded.About(r.Cluster.Preset().Title, "")
		return p.Offer("dockerfile", "", settings.Change{"dockerfile": "Dockerfile"})
	}
	return nil
}

func recordOfRun(r session.RunRequest) machine.Record {
	work, request := r.Work, r.Request
	if work.Kind != notebook.WorkScript {
		request = r.WithSiteModules()
	}
	// With no folder named, a file on the cluster runs where it is, as after a cd there.
	if dir, name := path.Split(work.File); request.Dir == "" && work.Text == "" && name != "" && path.Clean(dir) != "." {
		request.Dir, work.File = path.Clean(dir), name
	}
	request.Submit, request.IdleStop = scheduler.SubmitBatch, 0
	return machine.Record{Cluster: r.Cluster, Profile: r.Profile, Request: request, Batch: &machine.BatchWork{Work: work, Given: r.Given, Source: r.Source}}
}
