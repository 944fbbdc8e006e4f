package batch

import (
	"cmp"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A job is all that is asked for, before any file has been read.
type job struct {
	profile settings.Profile
	// given is what is set for this run alone, which beats the profile and a script's directives.
	given settings.Change
	// work is on the cluster, unless source names a file on this computer.
	work   notebook.Work
	source string
}

// with returns the job with a change, which takes the place of anything given that it excludes.
func (j job) with(change settings.Change) job {
	j.given = j.given.With(change)
	return j
}

// request reads the job's files on this computer. It blocks.
func (j job) request(acts *actions.Actions, cluster settings.Cluster) (r session.RunRequest, err error) {
	r.Work, r.Given = j.work, j.given
	if j.profile.Request, err = j.given.Apply(j.profile.Request); err != nil {
		return r, err
	}
	if r.StartRequest, err = acts.StartRequest(cluster, j.profile); err != nil || j.source == "" {
		return r, err
	}
	// A file of the same path on the cluster would be another one.
	if r, err = r.WithFile(j.source); err == nil && r.Source == "" {
		err = &session.Problem{Message: msg.WithValue("run.gone", msg.Printable(j.source)), Hint: msg.Text("run.gone-hint")}
	}
	r.Work.Sweep = j.work.Sweep
	return r, err
}

// submit calls listed once the job has a row, which tells the rest, or else refused.
func (j job) submit(acts *actions.Actions, listed func(), refused func(error)) {
	cluster, found := acts.State.ClusterOf(j.profile)
	if !found {
		refused(&session.Problem{Message: msg.Text("launcher.no-cluster"), Hint: msg.Text("launcher.choose-cluster")})
		return
	}
	submit(acts, func() (session.RunRequest, error) { return j.request(acts, cluster) }, listed, refused)
}

func submit(acts *actions.Actions, prepare func() (session.RunRequest, error), listed func(), refused func(error)) {
	fr := acts.Frame
	var hasRow bool
	fr.Win.Background(func() error {
		request, err := prepare()
		if err != nil {
			return err
		}
		caller := prompt.Caller(fr, forms.FixesFor(fr, request.Cluster, func() { resubmit(acts, request) }).User)
		caller.Progress = func(s session.Session) {
			fr.Win.Post(func() {
				if !hasRow {
					hasRow = true
					listed()
					acts.Began(s.ID)
				}
			})
		}
		return frame.ErrorOf(fr.Broker.Run(fr.Win.Ctx, caller, request))
	}, func(err error) {
		if err != nil && !hasRow {
			refused(err)
		}
	})
}

// resubmit follows a change to the cluster's sign-in, by when the job's page has been left.
func resubmit(acts *actions.Actions, request session.RunRequest) {
	request.Cluster = forms.AsSaved(acts.State, request.Cluster)
	submit(acts, func() (session.RunRequest, error) { return request, nil }, func() {}, func(err error) { acts.Win.Report(msg.Text("run.failed"), err) })
}

// Again opens the page that an ended job came from, as it was. With a change, which corrects why
// the job failed, it submits the job's own request at once, and of a sweep only the tasks that did not finish.
func Again(fr frame.Frame, acts *actions.Actions, s session.Session, change settings.Change) {
	own := settings.Profile{Name: s.Profile, Cluster: s.Cluster, Request: s.Request}
	profile, found := fr.State.Settings.Profile(s.Profile)
	if cluster, _ := fr.State.ClusterOf(profile); !found || change != nil || cluster.Name != s.Cluster {
		profile = own
	}
	// A script's directives are read again, and lead on from the same folder.
	profile.Request.Dir = cmp.Or(s.Work.StartDir, s.Request.Dir)
	// Another project must not be copied into that folder.
	profile.Request.Project = s.Request.Project
	w := s.Work
	j := job{profile: profile, given: w.Given, work: notebook.Work{Kind: w.Kind, Command: w.Command, File: w.File, Arguments: w.Arguments}, source: w.Source}
	j.work.Sweep = w.Sweep.Asked()
	switch {
	case change != nil && !acts.FirstRerun(s.ID):
	case change != nil && s.CanRetry():
		retry(acts, s, change)
	case change != nil:
		j.with(change).submitAtOnce(acts)
	case w.Kind == notebook.WorkNotebook && w.Sweep == nil:
		showOvernightAgain(fr, acts, j, s)
	default:
		showFormAgain(fr, acts, j, s)
	}
}

func (j job) submitAtOnce(acts *actions.Actions) {
	j.submit(acts, func() {}, func(err error) {
		if msg.Cancelled(err) {
			return
		}
		var dialog *ui.Dialog
		offers := forms.OfferRow(acts.Win, msg.ProblemOf(err), func(change settings.Change) {
			if acts.Win.Dialogs.Close(dialog) {
				j.with(change).submitAtOnce(acts)
			}
		})
		dialog = acts.Win.Ask(msg.Text("run.failed"), frame.ProblemPanel(msg.ProblemOf(err), offers), msg.Text("close"))
	})
}
