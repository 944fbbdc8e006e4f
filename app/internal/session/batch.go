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

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/settings/exchange"
	"nbferry/app/internal/words"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A RunRequest is a StartRequest with what is to run in the place of Jupyter.
type RunRequest struct {
	StartRequest
	Work notebook.Work `json:"work"`
	// Given is the part of the request that the user set for this run, which beats a script's directives.
	Given settings.Change `json:"given,omitempty"`
	// Source is the whole path of a file that was read on this computer.
	Source string `json:"source,omitempty"`
}

// WorkScript is the kind of Work that has directives of its own.
const WorkScript = notebook.WorkScript

// Work is what a batch job runs, and what has come of it.
type Work struct {
	Kind notebook.WorkKind `json:"kind"`
	// Command or File is set. File is on the cluster, unless there is a Source on the computer that sent it.
	Command   string   `json:"command,omitempty"`
	File      string   `json:"file,omitempty"`
	Source    string   `json:"source,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
	notebook.Files
	// Notes name the directives that have no effect.
	Notes []string `json:"notes,omitempty"`
}

// A batch is what the store keeps of a RunRequest.
type batch struct {
	notebook.Work
	Given   settings.Change   `json:"given,omitempty"`
	Source  string            `json:"source,omitempty"`
	Remarks []exchange.Remark `json:"remarks,omitempty"`
	// Heeded is set once the request holds the directives. A sign-in that is repeated must not add them again.
	Heeded bool `json:"heeded,omitempty"`
}

// The endings of a batch job's work, and what keeps one from being submitted.
const (
	// Finished is the ending of work that exited with 0.
	Finished        Code = "finished"
	workFailed      Code = "work-failed"
	workKilled      Code = "work-killed"
	workMissing     Code = "work-missing"
	workUnread      Code = "work-unreadable"
	workTooLarge    Code = "work-too-large"
	workNotNotebook Code = "work-not-notebook"
	workNotText     Code = "work-not-text"
	severalJobs     Code = "several-jobs"
	containerNeeded Code = "container-needed"
	notANotebook    Code = "batch-job"
)

// UnreadWork is the problem of a file that is to be run, on either computer.
func UnreadWork(file string, why error) *Problem {
	for cause, code := range map[error]Code{
		exchange.ErrWorkTooLarge: workTooLarge, exchange.ErrNotNotebook: workNotNotebook, exchange.ErrNotText: workNotText,
	} {
		if errors.Is(why, cause) {
			return problemAbout(code, file, "")
		}
	}
	return problemAbout(workUnread, file, printable(why.Error()))
}

// Run implements Service.
func (b *Broker) Run(ctx context.Context, caller Caller, request RunRequest) (Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := request.check(); err != nil {
		return Session{}, err
	}
	r, recall, err := c.begin(request.Cluster, request.record())
	if err != nil {
		return Session{}, err
	}
	defer recall()
	o, err := c.await(r, nil, (*outcome).submitted)
	if err != nil || o.submitted() {
		return o.session, err
	}
	if better := r.link().explainRefusal(c.ctx, o); better != nil {
		r.send(explained{better})
	}
	o = r.latest.get()
	return o.session, o.Ending
}

func (r RunRequest) check() *Problem {
	w := r.Work
	switch all := w.Command + w.File + w.Text + strings.Join(w.Arguments, ""); {
	case r.Request.Check() != nil:
		return problemAbout(badRequest, r.Request.Check().Error(), "")
	case len(w.Text) > notebook.MaxWorkSize || len(all)-len(w.Text) > notebook.MaxWorkSize:
		return problemAbout(workTooLarge, w.File, "")
	case strings.TrimSpace(w.Command+w.File) == "" || strings.ContainsRune(all, 0) || strings.ContainsAny(w.File, "\r\n"):
		return problemAbout(workNotText, w.File, "")
	case r.Cluster.Preset().ContainersOnly && r.Request.Container+r.Request.Dockerfile == "":
		p := problemAbout(containerNeeded, r.Cluster.Preset().Title, "")
		return p.offer("dockerfile", "", settings.Change{"dockerfile": "Dockerfile"})
	}
	return nil
}

func (r RunRequest) record() record {
	work, request := r.Work, r.Request
	if work.Kind != notebook.WorkScript {
		request = r.completed()
	}
	// With no folder named, a file on the cluster runs where it is, as after a cd there.
	if dir, name := path.Split(work.File); request.Dir == "" && work.Text == "" && name != "" && path.Clean(dir) != "." {
		request.Dir, work.File = path.Clean(dir), name
	}
	request.Submit, request.IdleStop = scheduler.SubmitBatch, 0
	return record{Profile: r.Profile, Request: request, Batch: &batch{Work: work, Given: r.Given, Source: r.Source}}
}

// submitted holds once the scheduler has shown that it keeps the job, or the job has begun.
func (o *outcome) submitted() bool {
	j := o.current()
	return j.report.Status != nil || j.ID != "" && !j.leaving() && (j.listed || o.trouble != nil)
}

// direct reads what is to run, so that a mistake costs no wait in the queue, and heeds its directives.
func (r *runner) direct(ctx context.Context, conn *connection, name settings.Scheduler) error {
	o := r.latest.get()
	work, request := *o.Batch, o.Request
	text, err := work.read(ctx, conn, request)
	if err != nil {
		return err
	}
	if work.Kind == notebook.WorkScript {
		work.Text = text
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
	return kind == notebook.WorkScript || kind == notebook.WorkPython && exchange.Directs(text)
}

// read returns the text of the work's file. Only a job script's is sure to be there.
func (b *batch) read(ctx context.Context, conn *connection, request settings.Request) (string, error) {
	if b.Text != "" || b.File == "" {
		return b.Text, nil
	}
	data, err := conn.files().ReadFile(ctx, b.File, request.Dir)
	// Set-up lines may make the file, but a script's directives are needed now.
	unseen := errors.Is(err, notebook.ErrJobOnly) || errors.Is(err, fs.ErrNotExist)
	switch mayCome := errors.Is(err, notebook.ErrJobOnly) || request.Setup != "" || request.Container+request.Dockerfile != ""; {
	case unseen && (b.Kind == notebook.WorkScript || !mayCome):
		return "", NewProblem(workMissing, words.Args{"Subject": b.File, "Name": cmp.Or(request.Dir, "~")}, "")
	case err != nil && !unseen:
		return "", err
	case b.Kind != notebook.WorkScript:
		return strings.TrimPrefix(string(data), "\ufeff"), nil
	}
	text, err := exchange.WorkText(b.File, data)
	if err != nil {
		return "", UnreadWork(b.File, err)
	}
	return text, nil
}

// heed returns the request with the directives of text in it.
func (b *batch) heed(text string, request settings.Request, name settings.Scheduler) (settings.Request, error) {
	directed, err := exchange.Direct(text, request, b.Given, name)
	if several, ok := errors.AsType[*exchange.SeveralJobsError](err); ok {
		return request, NewProblem(severalJobs, words.Args{"Subject": printable(several.Text), "Name": strconv.Itoa(several.Line)}, "")
	} else if err != nil {
		return request, problemAbout(badRequest, err.Error(), "")
	}
	if b.Text == "" && directed.Request.Dir != request.Dir && !strings.ContainsAny(b.File[:1], "/~$") {
		// The file stays where it was found.
		b.File = path.Join(fromHome(request.Dir), b.File)
	}
	b.Streams, b.Remarks, b.Heeded = directed.Streams, directed.Remarks, true
	directed.Request.Submit, directed.Request.IdleStop = scheduler.SubmitBatch, 0
	return directed.Request, nil
}

// fromHome spells a folder so that it means the same from any other.
func fromHome(dir string) string {
	if strings.IndexAny(dir, "/~$") == 0 {
		return dir
	}
	return "~/" + dir
}

type directed struct {
	request settings.Request
	batch   *batch
}

func (e directed) apply(k *known, _ time.Time, _ *Timing) { k.Request, k.Batch = e.request, e.batch }

// forgetText keeps a script, which may hold secrets, in the store only while it may have to be sent.
func (k *known) forgetText() {
	if k.Batch != nil && k.Batch.Text != "" && (k.ended() || k.current().report.Status != nil) {
		bare := *k.Batch
		bare.Text, k.Batch = "", &bare
	}
}

// works holds while a batch job's own account says that its work runs.
func (j *job) works() bool {
	return j.report.Status != nil && j.report.Status.Step == notebook.StepRunning && !j.leaving()
}

// readWork takes in what a batch job says of its work.
func (j *job) readWork(status notebook.Status) {
	j.WasReady = j.WasReady || status.Step == notebook.StepRunning
	if status.Files.Output != "" {
		status.Files.Result = cmp.Or(status.Files.Result, j.Files.Result)
		j.Files = status.Files
	}
	j.ExitCode = cmp.Or(status.ExitCode, j.ExitCode)
}

// workEnding is the ending of work that gave an exit code.
func (j *job) workEnding(lastWords string) *Problem {
	if *j.ExitCode == 0 {
		return problem(Finished)
	}
	return problemAbout(workFailed, strconv.Itoa(*j.ExitCode), lastWords)
}

func (k *known) work() *Work {
	b := k.Batch
	if b == nil {
		return nil
	}
	w := &Work{Kind: b.Kind, Command: b.Command, File: b.File, Source: b.Source, Arguments: b.Arguments, Files: k.current().Files}
	const most = 5
	for _, remark := range b.Remarks[:min(len(b.Remarks), most)] {
		w.Notes = append(w.Notes, words.With("batch.remark", words.Args{
			"Line": strconv.Itoa(remark.Line), "Text": printable(remark.Text), "Why": words.Text(words.ID("remark." + remark.Why)),
		}))
	}
	return w
}

// Title is the command or the file's name, on one line.
func (w *Work) Title() string {
	title := cmp.Or(w.Command, strings.Join(append([]string{path.Base(w.File)}, w.Arguments...), " "))
	return strings.Join(strings.Fields(printable(title)), " ")
}

// inBatchWords gives a batch job's ending a next step of its own, where a notebook's would not do.
func (k *known) inBatchWords(ending *Problem) *Problem {
	id := words.ID("batch.hint." + ending.Code)
	if k.Batch == nil || !words.Has(id) {
		return ending
	}
	reworded := *ending
	reworded.Hint = words.Text(id)
	return &reworded
}

// WithCommand returns r with a command as its work: one line of shell, or a program and its arguments.
func (r RunRequest) WithCommand(words []string) RunRequest {
	r.Work, r.Source = exchange.CommandWork(words), ""
	return r
}

// WithFile returns r with a file as its work. It reads one that is on this computer.
func (r RunRequest) WithFile(typed string) (_ RunRequest, err error) {
	if r.Work, err = exchange.FileWork(typed); err != nil {
		return r, UnreadWork(typed, err)
	}
	if r.Source = ""; r.Work.Text != "" {
		r.Source = exchange.Locate(strings.TrimSpace(typed))
	}
	return r, nil
}

// ScriptTime is the time that a script from this computer asks for. known is false for one on the cluster.
func (r RunRequest) ScriptTime() (asked settings.Duration, known bool) {
	if !hasDirectives(r.Work.Kind, r.Work.Text) {
		return 0, true
	}
	directed, _ := exchange.Direct(r.Work.Text, settings.Request{}, nil, r.Cluster.NamedScheduler())
	return directed.Request.Time, r.Work.Text != ""
}

// AsTyped is the text that gives this work again, for WithFile or else for WithCommand.
func (w *Work) AsTyped() (text string, isFile bool) {
	switch {
	case w.Command != "":
		return w.Command, false
	case len(w.Arguments) > 0:
		return "python " + shellescape.QuoteCommand(append([]string{w.File}, w.Arguments...)), false
	}
	return cmp.Or(w.Source, w.File), true
}
