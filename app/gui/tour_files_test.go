package gui

import (
	"os"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// withFiles gives the usual cluster a home and a scratch.
func withFiles(w *world) {
	usual(w)
	w.offerings.Folders = []string{"$SCRATCH", "~/projects/def-lovelace/ada", "/project/shared"}
	w.putOnCluster("thesis/train.ipynb", "course/", "/scratch/ada/runs/", ".bashrc", "notes.txt", "model.pt", "2026-12-01_WMT_BENCHMARK_RESULTS_MEAN_MEDIAN_MAXIMUM_v2.csv")
	for name, size := range map[string]int64{"notes.txt": 12 << 10, "model.pt": 300 << 20} {
		if os.Truncate(w.onCluster(name), size) != nil || os.Chtimes(w.onCluster(name), time.Time{}, time.Unix(179e7+size>>10, 0)) != nil {
			panic(name)
		}
	}
}

// transferIn is the copy "t" of two things, with what it would have by that state.
func transferIn(state session.TransferState, direction session.Direction) session.Transfer {
	t := session.Transfer{ID: "t", Cluster: "rorqual", Direction: direction, State: state, Sources: []string{"/data/survey.csv", "/data/photos"}, Destination: "/home/ada/thesis"}
	t.Progress = session.CopyProgress{Files: 3, TotalFiles: 40, Bytes: 120 << 20, TotalBytes: 300 << 20, BytesPerSecond: 25 << 20, SecondsLeft: 7}
	switch state {
	case session.TransferCopying:
		t.Status = t.Progress.Spell()
	case session.TransferAsking:
		t.Status, t.Existing = i18n.Count("copy.asking", 3), session.Paths{Count: 3, First: []string{"survey.csv", "photos/a.jpg", "photos/b.jpg"}}
	case session.TransferDone:
		t.Status = i18n.With("copy.done", i18n.Args{"Files": i18n.Count("unit.files", 40), "Size": i18n.FileSize(300 << 20)})
	case session.TransferFailed:
		t.Problem, t.Skipped = session.CopyIncomplete.About("photos/12:30.jpg", ""), someSkipped()
		t.Status = t.Problem.Message
	default:
		t.Status = i18n.Text("copy." + i18n.ID(state))
	}
	return t
}

func someSkipped() session.SkippedFiles {
	return session.SkippedFiles{Count: 4, First: []session.SkippedFile{
		{Path: "photos/12:30.jpg", Reason: i18n.Text("copy.reason.bad-name")}, {Path: "photos/A.jpg", Reason: i18n.Text("copy.reason.same-name")},
		{Path: "photos/private", Reason: i18n.Text("copy.reason.denied")},
	}}
}

func filesScenes() []scene {
	open := func(v *tourist) {
		v.click("folder.title")
		v.sees("[notes.txt]")
		v.sees("[scratch]")
	}
	then := func(name string, play func(*tourist)) scene {
		return scene{"folder-" + name, withFiles, func(v *tourist) {
			open(v)
			play(v)
		}}
	}
	copying := func(name string, after func(*tourist), transfers ...session.Transfer) scene {
		for i := range transfers {
			transfers[i].ID += session.TransferID(rune('0' + i))
		}
		return then(name, func(v *tourist) {
			if v.show(session.Snapshot{Transfers: transfers}); after != nil {
				after(v)
			}
		})
	}
	full := transferIn(session.TransferFailed, session.Upload)
	full.Problem, full.Skipped = session.CopyClusterFull.About("photos/b.jpg", ""), session.SkippedFiles{}
	details := func(v *tourist) { v.click("row.details") }
	return []scene{
		{"folder-signed-out", func(w *world) {
			usual(w)
			w.signedOut = true
		}, func(v *tourist) {
			v.click("folder.title")
			v.sees(msg.WithValue("folder.signed-out", rorqual.Name))
		}},
		then("home", func(*tourist) {}),
		{"folder-clusters", func(w *world) {
			withFiles(w)
			having([]settings.Cluster{dgx})(w)
		}, func(v *tourist) {
			open(v)
			v.click("folder.select-all")
		}},
		then("empty", func(v *tourist) {
			v.clickOn("course")
			v.sees(msg.Text("files.empty"))
		}),
		then("missing", func(v *tourist) {
			v.clickOn("def-lovelace")
			v.sees(msg.Text("files.hint"))
		}),
		then("menu", func(v *tourist) {
			v.clickOn("notes.txt")
			v.clickOn("⋯")
		}),
		then("new", func(v *tourist) { v.click("folder.new") }),
		then("rename", func(v *tourist) {
			v.clickOn("notes.txt")
			v.click("folder.rename")
			v.fill("folder.name.label", "model.pt")
			v.click("folder.rename")
			v.answer("rename", session.FileNameTaken.About("model.pt", ""))
			v.sees(session.FileNameTaken.About("model.pt", "").Message)
		}),
		then("delete", func(v *tourist) { v.click("folder.select-all", "folder.delete") }),
		then("upload", func(v *tourist) {
			download(v.t, v.home)
			require.NoError(v.t, os.Mkdir(v.home+"/Documents", 0o700))
			v.click("folder.upload", "browse.downloads")
			v.clickOn("essay.pdf")
		}),
		copying("copying", nil, transferIn(session.TransferDone, session.Download), transferIn(session.TransferCopying, session.Upload)),
		copying("asking", nil, transferIn(session.TransferAsking, session.Upload)),
		copying("asking-which", details, transferIn(session.TransferAsking, session.Upload)),
		copying("stalled", nil, transferIn(session.TransferReconnecting, session.Upload), transferIn(session.TransferNeedsSignIn, session.Download)),
		copying("full", nil, transferIn(session.TransferCancelled, session.Download), transferIn(session.TransferDone, session.Upload), full),
		copying("skipped", nil, transferIn(session.TransferFailed, session.Download)),
		copying("skipped-which", details, transferIn(session.TransferFailed, session.Download)),
		copying("quit", func(v *tourist) { v.click("quit.label") }, transferIn(session.TransferCopying, session.Upload)),
	}
}
