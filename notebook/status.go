package notebook

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is what the job last wrote about itself.
type Status struct {
	JobID, Node string
	Step        Step
	// Subject is what the step works on or failed at: a module, packages, a folder, a line number.
	Subject string
	// Choices are the versions that there are of a module that failed.
	Choices []string
	// GPUs are the job's cards, by their numbers on the node.
	GPUs []string
	Dir  string
	Bind Bind
	// Port is the one that the app was told to take, which it does unless another program was quicker.
	Port int
	// Host is the node's own name. It is set once Port is the one that the app has, and never by a job of an earlier release.
	Host string
	// Silence is how long ago the job wrote this. It writes every few seconds once Jupyter serves.
	Silence time.Duration
	// HomeReadOnly is known once Jupyter is starting.
	HomeReadOnly bool
	Busy         bool
	Idle         time.Duration
	// Unanswered is how long Jupyter has left the job's own requests without an answer.
	Unanswered time.Duration
	Exit       Exit
	// Files are a batch job's, and ExitCode is its work's once that has ended.
	Files    Files
	ExitCode *int
	Progress Progress
}

// Progress is the code cell that a batch notebook runs, or ran last, counted from 1. It is zero before the first.
type Progress struct {
	Cell  int `json:"cell"`
	Cells int `json:"cells"`
}

// Files are those that a batch job writes, by their absolute paths.
type Files struct {
	Output string `json:"output_file,omitempty"`
	// Errors is empty where they go to Output.
	Errors string `json:"error_file,omitempty"`
	// Result is the executed copy of a notebook.
	Result string `json:"result_file,omitempty"`
}

// Step is what the job is doing.
type Step string

// The steps of a job, in order.
const (
	StepModule      Step = "module"
	StepProject     Step = "project" // waiting for its files
	StepSetup       Step = "setup"
	StepImage       Step = "image"
	StepContainer   Step = "container"
	StepActivate    Step = "activate"
	StepEnvironment Step = "environment"
	StepVirtualenv  Step = "virtualenv"
	StepInstall     Step = "install"
	StepJupyter     Step = "jupyter" // the app is starting, whichever it is
	StepServing     Step = "serving"
	StepRunning     Step = "running" // a batch job's work, in the place of the last two
)

// Exit is how the job says that it ended. A step that failed is the Exit of the same name.
type Exit string

// The exits that are not a failed step.
const (
	ExitFolder       Exit = "folder"       // Jupyter's folder could not be entered
	ExitRequirements Exit = "requirements" // the file could not be read
	ExitNoConda      Exit = "no-conda"     // there is no program to build a conda file with
	ExitConda        Exit = "conda"        // that program failed
	ExitEngine       Exit = "engine"       // there is no program to run the container with
	ExitPython       Exit = "python"       // there is none, or it is too old
	ExitNoApp        Exit = "no-app"       // the app is a program, which is not on PATH
	ExitDisk         Exit = "disk"         // the job could not write
	ExitUnguarded    Exit = "unguarded"    // Jupyter did not demand its token
	ExitShutdown     Exit = "shutdown"     // from Jupyter's own menu
	ExitCrash        Exit = "crash"
	ExitKilled       Exit = "killed" // by SIGKILL, as when memory runs out
	ExitSignal       Exit = "signal" // by SIGTERM, as from the scheduler
	ExitIdle         Exit = "idle"
	ExitStopped      Exit = "stopped" // it found the stop file
	ExitDone         Exit = "done"    // a batch job's work ended by itself
)

// readStatus reads KEY=VALUE lines. Later releases may add keys.
func readStatus(text string, now time.Time) *Status {
	values := keyValues(text)
	if values["version"] != strconv.Itoa(folderVersion) {
		return nil
	}
	status := &Status{
		JobID: values["job"], Node: values["node"], Step: Step(values["step"]), Subject: values["subject"],
		Dir: values["dir"], Host: values["host"], Bind: Bind(values["bind"]), Port: number(values["port"]), Silence: now.Sub(unixTime(values["beat"])),
		Busy: values["busy"] == "1", Idle: time.Duration(number(values["idle"])) * time.Second,
		Exit: Exit(values["ending"]), Choices: splitList(values["choices"]), GPUs: splitList(values["gpus"]),
		HomeReadOnly: values["home"] == "read-only", Unanswered: time.Duration(number(values["unanswered"])) * time.Second,
		Files: Files{Output: values["output"], Errors: when(values["errors"] != values["output"], values["errors"]), Result: values["result"]},
	}
	if cell, cells, _ := strings.Cut(values["cell"], "/"); number(cell) > 0 && number(cell) <= number(cells) {
		status.Progress = Progress{number(cell), number(cells)}
	}
	if code, err := strconv.Atoi(values["exit"]); err == nil {
		status.ExitCode = &code
	}
	return status
}

// A Note is something that a job did or found, which the user should know of and which does not end it.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Subjects are the packages or files that it is about, if any.
	Subjects []string `json:"subjects"`
}

// NoteKind is the stable name of a Note.
type NoteKind string

// The kinds of Note.
const (
	NoteAddedWins    NoteKind = "added-package-wins"    // a later %pip install is used in the place of the profile's package
	NoteAddedDamaged NoteKind = "added-package-damaged" // one has lost files, and could not be installed again
	NoteOutOfReach   NoteKind = "source-out-of-reach"   // a package's source could not be asked for changes
	NotePlainJupyter NoteKind = "plain-jupyter"         // Jupyter started only without the user's settings and packages
	NoteOtherPython  NoteKind = "other-python"          // the environment file does not allow this version of Python
	NoteNoKernel     NoteKind = "no-kernel"             // this package, which only an editor's notebooks need, could not be installed
	NoteOwnLast      NoteKind = "own-packages-last"     // a kernel started only with ~/.local and PYTHONPATH last

	// The job has built an environment of the user's own, as the one that is shared in this folder could not be used.
	NoteSharedMissing   NoteKind = "shared-env-missing"   // it is not built, or cannot be read
	NoteSharedUntrusted NoteKind = "shared-env-untrusted" // someone other than its owner could have written it
	NoteSharedUnfit     NoteKind = "shared-env-unfit"     // it is for another Python, processor, module or interface
	NoteSharedDamaged   NoteKind = "shared-env-damaged"   // it has lost files
	NoteSharedUnbuilt   NoteKind = "shared-env-unbuilt"   // its owner's job could not write it

	NoteOutputKept    NoteKind = "output-kept"       // output that had no place in its notebook is in this file
	NoteOutputUnsaved NoteKind = "output-unsaved"    // this notebook's output could not be written anywhere
	NoteChangedKept   NoteKind = "changed-file-kept" // an app has saved over a file that had changed, and this is its copy
	NoteEditsMoved    NoteKind = "edits-moved"       // what the user had changed in a replaced environment went to this folder
	NoteFilesKept     NoteKind = "files-kept"        // what the job saved in a temporary or stand-in folder is in this one
	NoteFilesNotKept  NoteKind = "files-not-kept"    // edits to a fresh environment fitted nowhere, and were left in this NODE:FOLDER

	NoteHandoutKept    NoteKind = "handout-kept"    // the user had edited a file that the teacher has changed, and this is its new version
	NoteHandoutSkipped NoteKind = "handout-skipped" // this file of the course could not be copied
	NoteHandoutStale   NoteKind = "handout-stale"   // the course could not be brought up to date from this source
	NoteOpenMissing    NoteKind = "open-missing"    // the first notebook is not there
)

// NoteKinds lists them all.
var NoteKinds = []NoteKind{
	NoteAddedWins, NoteAddedDamaged, NoteOutOfReach, NotePlainJupyter, NoteOwnLast, NoteOutputKept, NoteOutputUnsaved, NoteEditsMoved, NoteFilesKept,
	NoteFilesNotKept, NoteSharedMissing, NoteSharedUntrusted, NoteSharedUnfit, NoteSharedDamaged, NoteSharedUnbuilt, NoteOtherPython,
	NoteHandoutKept, NoteHandoutSkipped, NoteHandoutStale, NoteOpenMissing, NoteNoKernel, NoteChangedKept,
}

// OutlastsJob reports whether the note is about the user's work, and so still matters when the job is over.
func (k NoteKind) OutlastsJob() bool {
	return k == NoteOutputKept || k == NoteOutputUnsaved || k == NoteEditsMoved || k == NoteFilesKept || k == NoteFilesNotKept || k == NoteSharedUnbuilt ||
		k == NoteHandoutKept || k == NoteChangedKept
}

const maxNoteSubjects = 10

// readNotes gathers KIND=SUBJECT lines into one Note for each kind. Later releases may add kinds.
func readNotes(text string) (notes []Note) {
	for _, kind := range NoteKinds {
		note, found := Note{Kind: kind}, false
		for line := range strings.Lines(text) {
			subject, is := strings.CutPrefix(line, string(kind)+"=")
			found, subject = found || is, oneLine(subject)
			if is && subject != "" && !slices.Contains(note.Subjects, subject) && len(note.Subjects) < maxNoteSubjects {
				note.Subjects = append(note.Subjects, subject)
			}
		}
		if found {
			notes = append(notes, note)
		}
	}
	return notes
}
