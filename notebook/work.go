package notebook

import (
	"cmp"
	"path"
	"strings"

	"nbferry/notebook/scheduler"

	"al.essio.dev/pkg/shellescape"
)

// Work is what a batch job runs in the place of Jupyter.
type Work struct {
	Kind WorkKind `json:"kind"`
	// Command is a line of shell, for that kind.
	Command string `json:"command,omitempty"`
	// File is read like a Request's Requirements. Where a Text was sent, it is only that text's name.
	File      string   `json:"file,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
	// Text is the content of a script, and of any file that is not on the cluster.
	Text string `json:"text,omitempty"`
	// OnCluster marks a script whose Text was read from File there. It runs from that file's folder.
	OnCluster bool `json:"on_cluster,omitempty"`
	// Streams are what a script's directives say.
	Streams scheduler.Streams `json:"streams,omitzero"`
}

// WorkKind tells how Work is run.
type WorkKind string

// The kinds of Work.
const (
	WorkCommand  WorkKind = "command"
	WorkPython   WorkKind = "python"
	WorkNotebook WorkKind = "notebook" // executed into a copy
	WorkScript   WorkKind = "script"
)

// MaxWorkSize bounds a Work's Command or Text.
const MaxWorkSize = 256 << 10

// variables is the work as the job's scripts read it. A notebook has none, and gets empty ones.
func (w *Work) variables() string {
	var streams scheduler.Streams
	if w == nil {
		w = &Work{}
	} else {
		streams = w.Streams
		streams.Output = cmp.Or(streams.Output, "%N-%j.out")
		streams.Errors, streams.Input = cmp.Or(streams.Errors, streams.Output), cmp.Or(streams.Input, "/dev/null")
	}
	return assign("kind", string(w.Kind)) + assign("file", strings.TrimPrefix(w.File, OnCluster)) +
		assign("out", streams.Output) + assign("err", streams.Errors) + assign("in", streams.Input) + assign("append", flag(streams.Append)) +
		assign("title", cmp.Or(streams.JobName, path.Base(w.File))) + assign("warned", flag(streams.Warned)) + assign("on_cluster", flag(w.OnCluster)) +
		"nbf_arguments=(" + shellescape.QuoteCommand(w.Arguments) + ")\n"
}

// withoutText is the work as it is remembered once the job has its copy. It is nil for nil.
func (w *Work) withoutText() *Work {
	if w == nil || w.Text == "" {
		return w
	}
	bare := *w
	bare.Text = ""
	return &bare
}
