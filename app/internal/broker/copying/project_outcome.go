package copying

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// note needs p.mu. It stores the user's choices, and what a round has found: all of that once it is whole.
func (p *Project) note(report project.Report, o order, whole bool) {
	before, outcome := p.stored, p.outcomeOf(report, o)
	if p.stored.Choices, p.stored.Partials = p.folders.Choices, p.folders.Partials; whole {
		p.stored.Outcome = outcome
	} else if p.stored.Outcome.Dir, p.stored.Outcome.Conflicts, p.stored.Outcome.LeftOut = outcome.Dir, outcome.Conflicts, outcome.LeftOut; report.Question != nil {
		p.stored.Outcome.Question = outcome.Question
	}
	if !reflect.DeepEqual(before, p.stored) {
		p.store()
	}
}

// outcomeOf needs p.mu.
func (p *Project) outcomeOf(report project.Report, o order) session.Project {
	out := p.stored.Outcome
	out.Dir, out.LeftOut = cmp.Or(shown(report.Root), out.Dir), pathsOf(slices.Concat(p.folders.KeptHere, p.folders.LeftOut))
	if !o.Quick && !o.SendOnly {
		out.Conflicts = slices.DeleteFunc(slices.Clone(out.Conflicts), func(c session.Conflict) bool {
			_, err := os.Lstat(filepath.Join(out.Folder, c.Copy))
			return err != nil
		})
	}
	for _, c := range report.Conflicts {
		if one := (session.Conflict{Path: shown(c.Path), Copy: shown(c.Copy)}); !slices.Contains(out.Conflicts, one) && len(out.Conflicts) < session.MostListed {
			out.Conflicts = append(slices.Clip(out.Conflicts), one)
		}
	}
	skipped, problem := skippedOf(report.Skipped, session.ProjectIncomplete)
	switch {
	case report.NoRoomThere != "":
		problem = session.CopyClusterFull.About(shown(report.NoRoomThere), "")
	case report.NoRoomHere != "":
		problem = session.CopyLocalFull.About(shown(report.NoRoomHere), "")
	}
	// A quick round has seen only one side, so it can add a problem and take none away.
	if !o.Quick || problem != nil && out.Problem == nil {
		out.Skipped, out.Problem = skipped, problem
	}
	if !o.Quick {
		out.Question = questionOf(report, out.Folder)
	}
	switch {
	case out.Question != nil:
		out.State, out.Status = session.ProjectAsking, out.Question.Message
	case out.Problem != nil:
		out.State, out.Status = session.ProjectFailed, out.Problem.Message
	case o.DryRun:
	case report.Postponed != "":
		out.State, out.Status = session.ProjectInStep, i18n.With("project.postponed", i18n.Args{"Subject": shown(report.Postponed)})
	case o.Quick && out.State == session.ProjectInStep && len(report.Sent)+len(report.Fetched) == 0:
		// It knows nothing that would change the last word.
	case report.Unsent:
		out.State, out.Status = session.ProjectInStep, i18n.Text("project.results-back")
	default:
		if out.State, out.Status = session.ProjectInStep, i18n.Text("project.in-step"); !o.Background || len(report.Sent)+len(report.Fetched)+len(report.Trashed) > 0 {
			out.SyncedAt = time.Now()
		}
	}
	return out
}

// questionOf is nil where the round has none.
func questionOf(report project.Report, folder string) *session.ProjectQuestion {
	if report.Question == nil {
		return nil
	}
	q, total := new(session.ProjectQuestion), int64(0)
	for _, one := range report.Question.Large {
		item := session.LargeItem{Path: shown(one.Path), Direction: session.Upload, Bytes: one.Bytes, Files: one.Files}
		if one.Fetch {
			item.Direction = session.Download
		}
		if total += one.Bytes; len(q.Large) < session.MostListed {
			q.Large = append(q.Large, item)
		}
	}
	choice := func(answer session.ProjectAnswer, label i18n.ID) session.ProjectChoice {
		return session.ProjectChoice{Answer: answer, Label: i18n.Text("project.choice." + label)}
	}
	leaveOut, fetch := choice(session.AnswerLeaveOut, "leave-out"), choice(session.AnswerRestore, "restore-here")
	var about *session.Problem
	switch report.Question.About {
	case project.TooLarge:
		about, q.Choices = session.ProjectLarge.About(i18n.FileSize(total), ""), []session.ProjectChoice{choice(session.AnswerCopy, "copy"), leaveOut}
	case project.TooMany:
		about, q.Choices = session.ProjectTooMany.About(i18n.Number(project.MostFiles, 0), ""), []session.ProjectChoice{leaveOut}
	case project.MissingHere:
		about, q.Choices = session.ProjectLocalMissing.About(folder, ""), []session.ProjectChoice{fetch}
	case project.EmptyHere:
		about, q.Choices = session.ProjectLocalEmpty.About(folder, ""), []session.ProjectChoice{fetch, choice(session.AnswerTrash, "trash")}
	case project.EmptyThere:
		about, q.Choices = session.ProjectClusterEmpty.About(shown(report.Root), ""), []session.ProjectChoice{choice(session.AnswerRestore, "restore-there")}
	}
	q.Code, q.Message, q.Hint = about.Code, about.Message, about.Hint
	return q
}
