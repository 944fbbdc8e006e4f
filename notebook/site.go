// Package notebook runs an app or a batch job on a cluster: it keeps the session's folder there,
// launches and stops the job, and reads what the job reports. It knows nothing of SSH; it is handed a
// way to run a script. What differs between apps is in package apps, and between schedulers in package scheduler.
package notebook

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
)

// A Site is one cluster, as seen through a shell on its login node.
type Site struct {
	Shell     scheduler.Shell
	Scheduler scheduler.Scheduler
	SiteOptions
}

// SiteOptions are the ways in which a site differs. The zero value suits most.
type SiteOptions struct {
	// StateDir holds the folder for sessions and environments, where jobs cannot write to home.
	// It is read like a Request's Dir.
	StateDir string
	// OnScratch, with no StateDir, has the user's scratch folder found and used.
	OnScratch bool
	// SubmitDir is the folder to submit from.
	SubmitDir string
	// Wheelhouse keeps pip from trying the internet, even where its settings show no wheelhouse.
	Wheelhouse bool
}

// scriptWithPlaces begins a script that knows where the site keeps things. The library must hold remote.Places.
func (s Site) scriptWithPlaces(library remote.Library) *remote.Script {
	script := remote.New(library)
	script.Call("places", s.StateDir, s.SubmitDir, flag(s.OnScratch))
	return script
}

func flag(set bool) string { return when(set, "1") }

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// A Job is one of a session's jobs. They are numbered from 1.
type Job struct {
	Session string
	Number  int
}

// Name is the job's name with the scheduler, which no other job has.
func (j Job) Name() string { return fmt.Sprintf("nbferry-%s-%d", j.Session, j.Number) }

func (j Job) args(more ...string) []string {
	return append([]string{j.Session, strconv.Itoa(j.Number)}, more...)
}

// A FolderError is a failure to read or write the session folders, such as a full disk.
type FolderError struct{ Detail string }

func (e *FolderError) Error() string { return "the session folder on the cluster: " + e.Detail }

// NoScratch reports whether the failure is that SiteOptions.OnScratch found no such folder.
func (e *FolderError) NoScratch() bool {
	return strings.Contains(e.Detail, "nbferry: there is no scratch folder")
}

// NotPrivate reports whether the failure is that other users could read the folder, and so the token.
func (e *FolderError) NotPrivate() bool {
	return strings.Contains(e.Detail, "nbferry: other users can read")
}

func (s Site) run(ctx context.Context, script *remote.Script) ([]remote.Part, error) {
	out, err := s.Shell(ctx, script.String())
	if err != nil {
		return nil, err
	}
	parts, complete := script.Parts(out.Stdout)
	if !complete {
		return nil, &FolderError{Detail: Redact(strings.TrimSpace(out.Stderr), "")}
	}
	return parts, nil
}

func (s Site) call(ctx context.Context, function string, args ...string) ([]remote.Part, error) {
	return s.callIn(ctx, "", function, args...)
}

func (s Site) callIn(ctx context.Context, library remote.Library, function string, args ...string) ([]remote.Part, error) {
	script := remote.New(library)
	script.Call(function, args...)
	return s.run(ctx, script)
}
