package gui

import (
	"context"
	"slices"
	"testing"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

var (
	someSpace = []notebook.Space{
		{Kind: notebook.SpaceEnvironments, Folder: "/home/me/.nbferry/envs", Bytes: 2900 << 20, Files: 41200},
		{Kind: "pip-cache", Folder: "/home/me/.cache/pip", Bytes: 2600 << 20, Files: 310},
		{Kind: notebook.SpaceEnded, Folder: "/home/me/.nbferry/sessions", Bytes: 196 << 20, Files: 530},
		{Kind: "homes", Folder: "/scratch/me/.nbferry/home", Bytes: 12 << 20, Files: 90},
		{Kind: "moved", Folder: "/home/me/nbferry-files", Bytes: 3 << 20, Files: 12},
		{Kind: "live-sessions", Folder: "/home/me/.nbferry/sessions", Bytes: 1 << 20, Files: 64},
	}
	ownWork = notebook.Environment{
		ID: "e1", Kind: notebook.Added, Profiles: []string{"Thesis"}, Holds: "seaborn-0.13", Edited: []string{"src/torchgeo"}, Whole: true,
	}
)

func (w *world) ClearPipCache(ctx context.Context, _ session.Caller, _ settings.Cluster) ([]notebook.Space, error) {
	c, err := w.await(ctx, &call{name: "clear pip cache"})
	return c.space, err
}

func TestSpaceIsShownAndFreed(t *testing.T) {
	laterRun(t, func(s *student) {
		answer := func(name string, space []notebook.Space, kept ...notebook.Environment) {
			call := s.called(name)
			call.space, call.kept = space, kept
			s.end(call, nil)
		}
		s.click("Clusters", "Disk space")
		answer("space", someSpace)
		s.sees("Ended sessions · 196 MB", "/scratch/me/.nbferry/home")
		s.click("Remove the downloads", "Remove the downloads")
		answer("clear pip cache", slices.Delete(slices.Clone(someSpace), 1, 2))
		s.seesNo("Downloaded packages")
		s.click("Remove now", "Remove now")
		answer("space clean", someSpace[:1])
		s.sees("nbferry takes 2.8 GB in all.")

		// The list was made before the user installed anything, so the first question did not cover that.
		s.click("Choose which to delete")
		answer("environments rebuild [] remove []", nil, notebook.Environment{ID: "e1", Kind: "built"})
		s.click("Delete", "Delete")
		s.end(s.called("environments rebuild [] remove [e1]"), session.NewProblem(session.HoldsOwnWork, nil, ""))
		answer("environments rebuild [] remove []", nil, ownWork)
		s.sees("Nothing was deleted")
		s.click("Delete")
		s.sees("install them again: seaborn-0.13", "changes in src/torchgeo")
		s.click("Delete")
		answer("environments rebuild [] remove [e1] agreed", nil)
		s.sees("now in the folder nbferry-files")
	})
}
