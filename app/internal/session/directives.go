package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// direct reads what is to run, so that a mistake costs no wait in the queue, and heeds its directives.
func (r *runner) direct(ctx context.Context, conn *connection, name settings.Scheduler) error {
	o := r.latest.get()
	work, request := *o.Batch, o.Request
	text, err := work.read(ctx, conn, request)
	if err != nil {
		return err
	}
	if work.Kind == notebook.WorkScript {
		work.Text, work.OnCluster = text, work.OnCluster || work.Text == ""
	}
	if !work.Heeded && hasDirectives(work.Kind, text) {
		if request, err = work.heed(text, request, name); err != nil {
			return err
		}
		r.send(directed{request, &work})
	}
	if objection := resourceObjection(o.Cluster, request); objection != nil {
		return objection
	}
	return nil
}

// hasDirectives holds for any job script, and for a Python file that is written to be given to sbatch.
func hasDirectives(kind notebook.WorkKind, text string) bool {
	return kind == notebook.WorkScript || kind == notebook.WorkPython && profileio.Directs(text)
}

// read returns the text of the work's file. Only a job script's is sure to be there.
func (b *batch) read(ctx context.Context, conn *connection, request notebook.Request) (string, error) {
	if b.Text != "" || b.File == "" {
		return b.Text, nil
	}
	data, err := conn.files().ReadFile(ctx, b.File, request.Dir)
	// Set-up lines may make the file, but a script's directives are needed now.
	unseen := errors.Is(err, notebook.ErrJobOnly) || errors.Is(err, fs.ErrNotExist)
	switch mayCome := errors.Is(err, notebook.ErrJobOnly) || request.Setup != "" || request.Container+request.Dockerfile != ""; {
	case unseen && (b.Kind == notebook.WorkScript || !mayCome):
		return "", NewProblem(workMissing, i18n.Args{"Subject": b.File, "Name": cmp.Or(request.Dir, "~")}, "")
	case err != nil && !unseen:
		return "", err
	case b.Kind != notebook.WorkScript:
		return strings.TrimPrefix(string(data), "\ufeff"), nil
	}
	text, err := profileio.WorkText(b.File, data)
	if err != nil {
		return "", UnreadWork(b.File, err)
	}
	return text, nil
}

// heed returns the request with the directives of text in it.
func (b *batch) heed(text string, request notebook.Request, name settings.Scheduler) (notebook.Request, error) {
	directed, err := profileio.Direct(text, request, b.Given, name)
	if several, ok := errors.AsType[*profileio.SeveralJobsError](err); ok {
		return request, NewProblem(severalJobs, i18n.Args{"Subject": printable(several.Text), "Name": strconv.Itoa(several.Line)}, "")
	} else if err != nil {
		return request, problemAbout(badRequest, err.Error(), "")
	}
	if directed.Request.Dir != request.Dir {
		b.StartDir = cmp.Or(request.Dir, "~")
		if (b.Text == "" || b.OnCluster) && profileio.IsRelative(b.File) {
			// The file stays where it was found.
			b.File = path.Join(fromHome(request.Dir), b.File)
		}
	}
	b.Streams, b.Remarks, b.Sized, b.Heeded = directed.Streams, directed.Remarks, directed.Sized, true
	directed.Request.Submit, directed.Request.IdleStop = scheduler.SubmitBatch, 0
	return directed.Request, nil
}

// fromHome spells a folder so that it means the same from any other.
func fromHome(dir string) string {
	if dir == "" || profileio.IsRelative(dir) {
		return "~/" + dir
	}
	return dir
}

type directed struct {
	request notebook.Request
	batch   *batch
}

func (e directed) apply(k *known, _ time.Time, _ *Timing) { k.Request, k.Batch = e.request, e.batch }

// ScriptTime is the time that a script from this computer asks for. known is false for one on the cluster.
func (r RunRequest) ScriptTime() (asked scheduler.Duration, known bool) {
	if !hasDirectives(r.Work.Kind, r.Work.Text) {
		return 0, true
	}
	directed, _ := profileio.Direct(r.Work.Text, notebook.Request{}, nil, r.Cluster.NamedScheduler())
	return directed.Request.Time, r.Work.Text != ""
}
