package advisor

import (
	"context"
	"errors"
	"io/fs"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// checkRequirements refuses what pip is sure to fail on. It returns the request's file on the cluster, if it could read one.
func checkRequirements(ctx context.Context, conn *cluster.Conn, r notebook.Request) ([]byte, error) {
	file, err := readRequirements(ctx, conn, r)
	if err != nil {
		return nil, err
	}
	// Whatever else is wrong with a file on the cluster, pip is the judge of.
	texts := profileio.WithIncluded(r.RequirementsPath(), file, func(name string) ([]byte, error) { return conn.Files().ReadFile(ctx, name, r.Dir) })
	if line := notebook.FrozenByConda(append(append(texts, r.RequirementsText), r.Packages...)...); line != "" {
		return nil, session.NewProblem(session.RequirementsFrozen, nil, session.CleanDetail(line))
	}
	return file, nil
}

func readRequirements(ctx context.Context, conn *cluster.Conn, r notebook.Request) ([]byte, error) {
	path := r.RequirementsPath()
	if path == "" {
		return nil, nil
	}
	file, err := conn.Files().ReadFile(ctx, path, r.Dir)
	switch {
	// Set-up lines may make the file, or the folder that it is in.
	case errors.Is(err, notebook.ErrJobOnly), errors.Is(err, fs.ErrNotExist) && r.Setup != "":
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, session.UnreadRequirements(path, err)
	case err == nil && len(file) > settings.MaxFileSize:
		return nil, session.UnreadRequirements(path, settings.ErrTooLarge)
	}
	return file, err
}
