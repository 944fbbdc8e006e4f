package session

import (
	"context"
	"errors"
	"io/fs"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// UnreadRequirements is the problem of a requirements file, on either computer.
func UnreadRequirements(path string, why error) *Problem {
	return problemAbout(requirementsUnread, path, printable(why.Error()))
}

// checkRequirements refuses what pip is sure to fail on. It returns the request's file on the cluster, if it could read one.
func checkRequirements(ctx context.Context, conn *connection, r notebook.Request) ([]byte, error) {
	file, err := readRequirements(ctx, conn, r)
	if err != nil {
		return nil, err
	}
	// Whatever else is wrong with a file on the cluster, pip is the judge of.
	texts := profileio.WithIncluded(r.RequirementsPath(), file, func(name string) ([]byte, error) { return conn.files().ReadFile(ctx, name, r.Dir) })
	if line := notebook.FrozenByConda(append(append(texts, r.RequirementsText), r.Packages...)...); line != "" {
		return nil, NewProblem(requirementsFrozen, nil, printable(line))
	}
	return file, nil
}

func readRequirements(ctx context.Context, conn *connection, r notebook.Request) ([]byte, error) {
	path := r.RequirementsPath()
	if path == "" {
		return nil, nil
	}
	file, err := conn.files().ReadFile(ctx, path, r.Dir)
	switch {
	// Set-up lines may make the file, or the folder that it is in.
	case errors.Is(err, notebook.ErrJobOnly), errors.Is(err, fs.ErrNotExist) && r.Setup != "":
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, UnreadRequirements(path, err)
	case err == nil && len(file) > settings.MaxFileSize:
		return nil, UnreadRequirements(path, settings.ErrTooLarge)
	}
	return file, err
}
