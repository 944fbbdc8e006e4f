package session

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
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

// Work is what a batch job runs, and what has come of it.
type Work struct {
	Kind notebook.WorkKind `json:"kind"`
	// Command or File is set. File is on the cluster, unless there is a Source on the computer that sent it.
	Command   string   `json:"command,omitempty"`
	File      string   `json:"file,omitempty"`
	Source    string   `json:"source,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
	notebook.Files
	// Given is what was set for this run alone.
	Given settings.Change `json:"given,omitempty"`
	// Directed is set where the file's directives beat the profile. StartDir is the folder from which they led to another.
	Directed bool   `json:"directed,omitempty"`
	StartDir string `json:"start_dir,omitempty"`
	// Notes name the directives that have no effect.
	Notes []string `json:"notes,omitempty"`
}

// A batch is what the store keeps of a RunRequest.
type batch struct {
	notebook.Work
	Given   settings.Change    `json:"given,omitempty"`
	Source  string             `json:"source,omitempty"`
	Remarks []profileio.Remark `json:"remarks,omitempty"`
	// Heeded is set once the request holds the directives. A sign-in that is repeated must not add them again.
	Heeded   bool   `json:"heeded,omitempty"`
	StartDir string `json:"start_dir,omitempty"`
	// Sized is set where they name cores, memory or GPUs, so that advice is for the script.
	Sized bool `json:"sized,omitempty"`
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
		profileio.ErrWorkTooLarge: workTooLarge, profileio.ErrNotNotebook: workNotNotebook, profileio.ErrNotText: workNotText,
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
	w := &Work{
		Kind: b.Kind, Command: b.Command, File: b.File, Source: b.Source, Arguments: b.Arguments, Files: k.current().Files,
		Given: b.Given, Directed: b.Heeded || b.Kind == notebook.WorkScript, StartDir: b.StartDir,
	}
	const most = 5
	for _, remark := range b.Remarks[:min(len(b.Remarks), most)] {
		w.Notes = append(w.Notes, i18n.With("batch.remark", i18n.Args{
			"Line": strconv.Itoa(remark.Line), "Text": printable(remark.Text), "Why": i18n.Text(i18n.ID("remark." + remark.Why)),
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
	id := i18n.ID("batch.hint." + ending.Code)
	if k.Batch == nil || !i18n.Has(id) {
		return ending
	}
	reworded := *ending
	reworded.Hint = i18n.Text(id)
	return &reworded
}

// WithCommand returns r with a command as its work: one line of shell, or a program and its arguments.
func (r RunRequest) WithCommand(words []string) RunRequest {
	r.Work, r.Source = profileio.CommandWork(words), ""
	return r
}

// WithFile returns r with a file as its work. It reads one that is on this computer.
func (r RunRequest) WithFile(typed string) (_ RunRequest, err error) {
	if r.Work, err = profileio.FileWork(typed); err != nil {
		return r, UnreadWork(typed, err)
	}
	if r.Source = ""; r.Work.Text != "" {
		r.Source = profileio.Locate(strings.TrimSpace(typed))
	}
	return r, nil
}

// AsTyped is the text that gives this work again, for WithFile or else for WithCommand.
func (w *Work) AsTyped() (text string, isFile bool) {
	switch {
	case w.Command != "":
		return w.Command, false
	case len(w.Arguments) > 0:
		return profileio.CommandWork(append([]string{"python", w.File}, w.Arguments...)).Command, false
	}
	return cmp.Or(w.Source, notebook.OnCluster+w.File), true
}
