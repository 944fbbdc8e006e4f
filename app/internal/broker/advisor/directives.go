package advisor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// ReadDirectives reads what a batch job is to run, so that a mistake costs no wait in the queue.
// It returns nil unless that has a text or directives which the record does not yet hold.
func ReadDirectives(ctx context.Context, conn *cluster.Conn, r *machine.Record, name settings.Scheduler) (*machine.DirectivesRead, error) {
	work, request := *r.Batch, r.Request
	text, err := readWork(ctx, &work, conn, request)
	if err != nil {
		return nil, err
	}
	if work.Kind == notebook.WorkScript {
		work.Text, work.OnCluster = text, work.OnCluster || work.Text == ""
	}
	directs := !work.DirectivesApplied && session.HasDirectives(work.Kind, text)
	if directs {
		if request, err = applyDirectives(&work, text, request, name); err != nil {
			return nil, err
		}
	}
	if objection := session.SweepObjection(work.Sweep, name); objection != nil {
		return nil, objection
	}
	if !directs && work.Text == r.Batch.Text {
		return nil, nil
	}
	return &machine.DirectivesRead{Request: request, Work: &work}, nil
}

// readWork returns the text of the work's file. Only a job script's is sure to be there.
func readWork(ctx context.Context, b *machine.BatchWork, conn *cluster.Conn, request notebook.Request) (string, error) {
	if b.EarlierCopy != "" && b.Text == "" && !b.OnCluster {
		// There is none of a file that is on the cluster.
		data, err := conn.Files().ReadFile(ctx, b.EarlierCopy, "")
		if b.Text = string(data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if b.Text != "" || b.File == "" {
		return b.Text, nil
	}
	data, err := []byte(nil), fs.ErrNotExist
	if request.Project != "" && profileio.IsRelative(b.File) && project.GoesUp(request.Project, b.File) {
		// It may still be on its way.
		data, err = settings.ReadFile(filepath.Join(request.Project, b.File))
	}
	if err != nil {
		data, err = readFile(ctx, conn, request, b.File)
	}
	// Set-up lines or an earlier job may make the file, but a script's directives are needed now.
	unseen := isUnseen(err)
	switch mayCome := errors.Is(err, notebook.ErrJobOnly) || request.Setup != "" || request.ArgsMayProvide() || request.InContainer(); {
	case unseen && (b.Kind == notebook.WorkScript || !mayCome):
		return "", session.NewProblem(session.WorkMissing, i18n.Args{"Subject": b.File, "Name": cmp.Or(request.Dir, "~")}, "")
	case err != nil && !unseen:
		return "", err
	case b.Kind != notebook.WorkScript:
		return settings.Decode(data), nil
	}
	text, err := profileio.WorkText(b.File, data)
	if err != nil {
		return "", session.UnreadWork(b.File, err)
	}
	return text, nil
}

// applyDirectives returns the request with the directives of text in it.
func applyDirectives(b *machine.BatchWork, text string, request notebook.Request, name settings.Scheduler) (notebook.Request, error) {
	directed, err := profileio.Direct(text, request, b.Given, name)
	if several, ok := errors.AsType[*profileio.SeveralJobsError](err); ok {
		return request, session.NewProblem(session.SeveralJobs, i18n.Args{"Subject": session.CleanDetail(several.Text), "Name": strconv.Itoa(several.Line)}, "")
	} else if err != nil {
		return request, session.BadRequest.About(err.Error(), "")
	}
	if directed.Request.Dir != request.Dir {
		b.StartDir = cmp.Or(request.Dir, "~")
		if (b.Text == "" || b.OnCluster) && profileio.IsRelative(b.File) {
			// The file stays where it was found.
			b.File = path.Join(fromHome(request.Dir), b.File)
		}
	}
	// A retry keeps its tasks, whatever the script says by now.
	if directed.Array != "" && b.Retries == "" {
		b.Sweep = new(*cmp.Or(b.Sweep, &notebook.Sweep{}))
		b.Sweep.ScriptRange = directed.Array
	}
	b.Streams, b.Remarks, b.Sized, b.DirectivesApplied = directed.Streams, directed.Remarks, directed.Sized, true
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
