package format

import (
	"strconv"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

func andMore(count, listed int) string {
	return i18n.When(count > listed, Message("sync.more", "Count", strconv.Itoa(count-listed)))
}

// Skipped has a line for each file that could not be copied.
func Skipped(skipped session.SkippedFiles) (lines []string) {
	for _, one := range skipped.First {
		lines = append(lines, Message("sync.skipped", "Path", one.Path, "Reason", one.Reason))
	}
	if more := andMore(skipped.Count, len(lines)); more != "" {
		lines = append(lines, more)
	}
	return lines
}

// Changes has a line for each thing that a round did, or would do.
func Changes(r session.SyncReport) string {
	var lines []string
	for i, paths := range []session.Paths{r.Sent, r.Fetched, r.Trashed} {
		for _, path := range paths.First {
			lines = append(lines, Message("sync."+[]string{"send", "fetch", "trash"}[i], "Path", path))
		}
		lines = append(lines, andMore(paths.Count, len(paths.First)))
	}
	for _, c := range r.Conflicts {
		lines = append(lines, Message("sync.conflict", "Path", c.Path, "Copy", c.Copy))
	}
	return Lines(lines...)
}

// Synced is the last word on a round that went well.
func Synced(r session.SyncReport) string {
	last := Message("sync.done", "Folder", r.Folder, "Dir", r.Dir)
	if r.DryRun {
		last = Message("sync.dry-run")
	}
	return Lines(i18n.When(r.LeftOut.Count > 0, Message("sync.left-out", "Paths", i18n.Clip(i18n.Join(", ", r.LeftOut.First...), 300))), last)
}

// Results says where an ended session's files are, or why they are not back. It is empty for one with no project.
func Results(s session.Session) string {
	switch p := s.Project; {
	case p == nil || s.State != session.Ended:
		return ""
	case p.State == session.ProjectInStep:
		return Message("sync.results", "Folder", p.Folder)
	default:
		return Message("sync.no-results", "Status", p.Status, "ID", string(s.ID))
	}
}
