package copying

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"unicode"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/agent"
	"nbferry/notebook/tree"
	"nbferry/tunnel"
)

// shown is a path as one line of UTF-8.
func shown(path string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) {
			return unicode.ReplacementChar
		}
		return c
	}, path)
}

func pathsOf[S ~string](paths []S) (list session.Paths) {
	for _, path := range paths {
		list.Add(shown(string(path)))
	}
	return list
}

func reasonOf(failure *tree.Failure) string {
	if id := i18n.ID("copy.reason." + failure.Cause); failure.Cause != tree.Unknown && i18n.Has(id) {
		return i18n.Text(id)
	}
	return i18n.With("copy.reason.unknown", i18n.Args{"Subject": shown(i18n.Clip(failure.Detail, 200))})
}

// skippedOf also gives the problem with that code, or nil where nothing was skipped.
func skippedOf(all []files.Skipped, code session.Code) (skipped session.SkippedFiles, _ *session.Problem) {
	if skipped.Count = len(all); len(all) == 0 {
		return skipped, nil
	}
	for _, one := range all[:min(len(all), session.MostListed)] {
		skipped.First = append(skipped.First, session.SkippedFile{Path: shown(one.Path), Reason: reasonOf(one.Failure)})
	}
	return skipped, code.About(skipped.First[0].Path, "")
}

func progressOf(meter *move.Meter) session.CopyProgress {
	p := meter.Progress()
	return session.CopyProgress{
		Files: p.Files, TotalFiles: p.TotalFiles, Bytes: p.Bytes, TotalBytes: p.TotalBytes, BytesPerSecond: p.Rate, SecondsLeft: int(math.Ceil(p.Left.Seconds())),
	}
}

var faultCodes = map[files.Fault]session.Code{files.SourceMissing: session.CopySourceMissing, files.NoFolder: session.CopyNoFolder, files.SameName: session.CopySameName}

// aboutFiles is nil for an error that another connection might mend.
func aboutFiles(err error) *session.Problem {
	if p, ok := errors.AsType[*session.Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*files.RequestError](err); ok {
		if e.Fault == files.TooMany {
			return session.CopyTooMany.About(i18n.Number(files.MostFiles, 0), "")
		}
		return faultCodes[e.Fault].About(shown(e.Path), "")
	}
	if e, ok := errors.AsType[*project.FolderError](err); ok {
		p := session.ProjectNotAFolder.About(shown(e.Path), e.Detail)
		switch {
		case e.TooWide:
			p = session.ProjectTooWide.About(shown(e.Path), "")
		case e.NoRoom:
			return session.CopyClusterFull.About(shown(e.Path), e.Detail)
		case e.OnCluster:
			p = session.FolderMissing.About(shown(e.Path), e.Detail)
		}
		if p.Field = "project"; e.OnCluster {
			p.Field = "dir"
		}
		return p
	}
	if e, ok := errors.AsType[*project.BaseError](err); ok {
		return session.LocalDisk.OrInUse(e.File, e.Err)
	}
	return nil
}

// Explain is session.Explain with the errors of copying too.
func Explain(err error) *session.Problem {
	if e, ok := errors.AsType[*agent.StartError](err); ok {
		return session.NewProblem(session.CopyUnavailable, nil, session.CleanDetail(e.Detail))
	}
	if errors.Is(err, agent.ErrCutOff) {
		return session.NewProblem(session.CopyUnavailable, nil, err.Error())
	}
	p := cmp.Or(aboutFiles(err), session.Explain(err))
	if p != nil && p.Code == session.Code(tunnel.ForwardingOff) {
		p.Message = i18n.Text("problem.forwarding-off.message-copy")
		p.SetHint("problem.forwarding-off.hint-copy", nil)
	}
	return p
}
