package session

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// ProjectState is how a project's two folders stand.
type ProjectState string

// The states of a Project.
const (
	// ProjectComparing and ProjectCopying are a round that somebody waits for, or that takes a while.
	ProjectComparing ProjectState = "comparing"
	ProjectCopying   ProjectState = "copying"
	ProjectInStep    ProjectState = "in-step"
	// ProjectWaiting has a round to make at the next contact with the cluster.
	ProjectWaiting ProjectState = "waiting"
	ProjectAsking  ProjectState = "asking"
	ProjectFailed  ProjectState = "failed"
)

// Busy holds while a round is under way.
func (s ProjectState) Busy() bool { return s == ProjectComparing || s == ProjectCopying }

// A Project is a folder on this computer that is kept in step with one on a cluster, as front ends see it and as --json prints it.
type Project struct {
	// Folder is on this computer, and Dir on the cluster.
	Folder string       `json:"folder"`
	Dir    string       `json:"dir"`
	State  ProjectState `json:"state"`
	// Status says that in one plain line.
	Status string `json:"status"`
	// Progress is set while files are copied.
	Progress CopyProgress `json:"progress,omitzero"`
	// SyncedAt is when a round last left the folders in step.
	SyncedAt time.Time `json:"synced_at,omitzero"`
	// Question waits for a SyncRequest with an Answer. One that comes before a start holds the job back from the queue.
	Question *ProjectQuestion `json:"question,omitempty"`
	// Conflicts are listed until they are answered with AnswerSeen, or their copies are deleted.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// LeftOut is what the user chose not to have copied. AnswerCopyAll takes it in again.
	LeftOut Paths        `json:"left_out,omitzero"`
	Skipped SkippedFiles `json:"skipped,omitzero"`
	Problem *Problem     `json:"problem,omitempty"`
}

// Alerts are what the user must know of it. A nil project has none.
func (p *Project) Alerts() (alerts []Alert) {
	add := func(kind AlertKind, args i18n.Args) {
		alerts = append(alerts, Alert{kind, i18n.With(i18n.ID("alert."+kind), args)})
	}
	if p == nil {
		return nil
	}
	if p.Question != nil {
		add(AlertProjectQuestion, i18n.Args{"Subject": p.Question.Message})
	}
	if p.Problem != nil {
		add(AlertProjectFailed, i18n.Args{"Subject": p.Problem.Message})
	}
	if n := len(p.Conflicts); n > 0 {
		add(AlertProjectConflict, i18n.Args{"Subject": p.Conflicts[n-1].Path, "Name": path.Base(p.Conflicts[n-1].Copy)})
	}
	return alerts
}

// ProjectsFolder is where projects go on a cluster, beside nbferry's own folder.
const ProjectsFolder = "nbferry-projects"

// WithProjectDir gives a project that names no folder on the cluster its own. That depends on the whole path on
// this computer, so that two folders of the same name are never taken for one project.
func (r StartRequest) WithProjectDir() StartRequest {
	q := &r.Request
	if q.Project == "" {
		return r
	}
	if q.Project, q.Dir, q.CreateDir = profileio.WholeFolder(q.Project), strings.TrimSpace(q.Dir), true; q.Dir == "" {
		sum := sha256.Sum256([]byte(q.Project))
		name := i18n.Clip(notInFolderName.ReplaceAllString(filepath.Base(q.Project), "-"), 40)
		q.Dir = path.Join(cmp.Or(r.Cluster.SiteOptions().StateDir, "~"), ProjectsFolder, fmt.Sprintf("%s-%x", cmp.Or(strings.Trim(name, "-.…"), "project"), sum[:3]))
	}
	return r
}

// notInFolderName leaves out spaces too, which break many build scripts.
var notInFolderName = regexp.MustCompile(`[^\pL\pM\pN._]+`)

// A Conflict is a file that had changed on both sides. This computer's version keeps the Path, and the cluster's is beside it as Copy.
type Conflict struct {
	Path string `json:"path"`
	Copy string `json:"copy"`
}

// A ProjectQuestion is what the user must decide before files are copied.
type ProjectQuestion struct {
	// Code is also that of the problem, where nobody answers.
	Code Code `json:"code"`
	// Message says what was found, and Hint what the choices mean.
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Large are the largest of what is held back, largest first.
	Large []LargeItem `json:"large,omitempty"`
	// Choices has the likeliest first. None of them loses a file.
	Choices []ProjectChoice `json:"choices"`
}

// HoldsStart is false where all that waits is on its way down, and for no question.
func (q *ProjectQuestion) HoldsStart() bool {
	return q != nil && (q.Code != ProjectLarge || slices.ContainsFunc(q.Large, func(item LargeItem) bool { return item.Direction == Upload }))
}

// Problem is that of a question that nobody answers.
func (q *ProjectQuestion) Problem() *Problem {
	p := &Problem{Code: q.Code, Message: q.Message, Detail: q.SpellLarge()}
	p.SetHint(i18n.ID("problem."+q.Code+".hint"), nil)
	return p
}

// SpellLarge has a line for each of the ten largest.
func (q *ProjectQuestion) SpellLarge() string {
	var lines []string
	for _, item := range q.Large[:min(len(q.Large), 10)] {
		amount := i18n.Join(", ", i18n.FileSize(item.Bytes), i18n.When(item.Files > 1, i18n.Count("unit.files", item.Files)))
		lines = append(lines, i18n.With(i18n.ID("project.large."+item.Direction), i18n.Args{"Subject": item.Path, "Size": amount}))
	}
	return i18n.Join("\n", append(lines, i18n.When(len(q.Large) > len(lines), "…"))...)
}

// A LargeItem is a file or a folder, by its path in the project.
type LargeItem struct {
	Path      string    `json:"path"`
	Direction Direction `json:"direction"`
	Bytes     int64     `json:"bytes"`
	Files     int       `json:"files"`
}

// A ProjectChoice is an answer with the words for its button.
type ProjectChoice struct {
	Answer ProjectAnswer `json:"answer"`
	Label  string        `json:"label"`
}

// A ProjectAnswer settles a ProjectQuestion, or a notice.
type ProjectAnswer string

// The answers.
const (
	// AnswerCopyAll copies what is large, and all that was left out before.
	AnswerCopyAll ProjectAnswer = "copy-all"
	// AnswerCopy copies what the question shows as large, and AnswerLeaveOut has it stay where it is from now on.
	AnswerCopy     ProjectAnswer = "copy"
	AnswerLeaveOut ProjectAnswer = "leave-out"
	// AnswerRestore fills a folder that is missing or empty from the other side.
	AnswerRestore ProjectAnswer = "restore"
	// AnswerTrash says that this computer's folder was emptied on purpose, so the cluster's files go to its trash.
	AnswerTrash ProjectAnswer = "trash"
	// AnswerSeen takes the conflicts off the list. It needs no sign-in.
	AnswerSeen ProjectAnswer = "seen"
	// AnswerNotNow ends a start that waits for the question, and leaves the question open. It needs no sign-in.
	AnswerNotNow ProjectAnswer = "not-now"
)

// A SyncRequest names a project by a session's ID, or else by a Cluster and a profile's Request.
type SyncRequest struct {
	ID      ID               `json:"id,omitempty"`
	Cluster settings.Cluster `json:"cluster,omitzero"`
	Request notebook.Request `json:"request,omitzero"`
	// DryRun only tells what would be done.
	DryRun bool          `json:"dry_run,omitempty"`
	Answer ProjectAnswer `json:"answer,omitempty"`
}

// A SyncReport is a project after a round, with what that round did, or would do.
type SyncReport struct {
	Project
	DryRun bool `json:"dry_run,omitempty"`
	// These leave folders out, unless they are empty or go to the trash whole.
	Sent    Paths `json:"sent"`
	Fetched Paths `json:"fetched"`
	Trashed Paths `json:"trashed"`
}

// The alerts of a session's Project.
const (
	AlertProjectQuestion AlertKind = "project-question" // answer it
	AlertProjectConflict AlertKind = "project-conflict" // show the folder
	AlertProjectFailed   AlertKind = "project-failed"   // Sync
)

// What can keep a project from being in step. The first five are questions.
const (
	ProjectLarge        Code = "project-large"
	ProjectTooMany      Code = "project-too-many-files"
	ProjectLocalMissing Code = "project-folder-missing"
	ProjectLocalEmpty   Code = "project-folder-empty"
	ProjectClusterEmpty Code = "project-gone-from-cluster"
	ProjectNotAFolder   Code = "project-not-a-folder"
	ProjectTooWide      Code = "project-too-wide"
	ProjectDirTaken     Code = "project-dir-taken"
	ProjectIncomplete   Code = "project-incomplete"
	ProjectNotSent      Code = "project-not-sent"
	NoProject           Code = "no-project"
)
