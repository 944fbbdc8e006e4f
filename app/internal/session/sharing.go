package session

import (
	"regexp"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

var unsafeInFolderName = regexp.MustCompile(`[^a-z0-9]+`)

// SharedFolderName is the name to suggest for a profile's shared folder. A space would break a virtualenv's scripts.
func SharedFolderName(profile string) string {
	return strings.TrimLeft(unsafeInFolderName.ReplaceAllString(strings.ToLower(profile)+"-env", "-"), "-")
}

// BuildShared returns the batch job that builds r's shared environment, on the kind of node that the class will have.
func (r StartRequest) BuildShared() RunRequest {
	// The class's reservation may not have begun.
	r.Request.Reservation = ""
	run := RunRequest{StartRequest: r}.WithCommand([]string{sharedBuildCommand()})
	run.Work.Streams.Output = "/dev/null"
	return run
}

// sharedBuildCommand only gives the job a title, as any job of the owner's builds.
func sharedBuildCommand() string { return "# " + i18n.Text("sharing.job") }

// BuildsShared reports whether s is such a job.
func (s Session) BuildsShared() bool { return s.Work != nil && s.Work.Command == sharedBuildCommand() }

// SpellBuilt says whether a shared environment is built, or else why this user cannot build it.
func SpellBuilt(s notebook.Sharing) string {
	id := i18n.ID("sharing.unbuilt")
	switch {
	case s.Built:
		id = "sharing.built"
	case !s.Mine:
		id = "sharing.not-mine"
	case !s.Writable:
		id = "sharing.unwritable"
	}
	return i18n.With(id, i18n.Args{"Subject": s.Folder, "Name": s.Owner})
}

// SpellReaders says who can read a shared environment.
func SpellReaders(s notebook.Sharing) string {
	with := func(id i18n.ID, subjects ...string) string {
		subject := i18n.Join(", ", subjects...)
		return i18n.When(subject != "", i18n.With(id, i18n.Args{"Subject": subject}))
	}
	if s.ClosedAt != "" {
		return with("sharing.closed", s.ClosedAt)
	}
	return i18n.Join(" ", i18n.When(s.Groups == nil && s.AccessLists == nil, i18n.Text("sharing.everyone")),
		with("sharing.groups", s.Groups...), with("sharing.access-lists", s.AccessLists...), with("sharing.exposed", s.ExposedAt))
}
