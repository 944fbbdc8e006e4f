package advisor

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/profileio"
	"nbferry/notebook"
)

// readFile reads a file on the cluster as the request's job will find it. Where the course has yet to be copied, that is the teacher's.
func readFile(ctx context.Context, conn *cluster.Conn, r notebook.Request, name string) ([]byte, error) {
	data, err := conn.Files().ReadFile(ctx, name, r.Dir)
	if isUnseen(err) {
		if data, courseErr := readCourseFile(ctx, conn, r, name); !isUnseen(courseErr) {
			return data, courseErr
		}
	}
	return data, err
}

func isUnseen(err error) bool {
	return errors.Is(err, notebook.ErrJobOnly) || errors.Is(err, fs.ErrNotExist)
}

func mayBeInCourse(r notebook.Request, name string) bool {
	return r.Handout != "" && profileio.IsRelative(name) && !strings.HasPrefix(path.Clean(name), "../")
}

func readCourseFile(ctx context.Context, conn *cluster.Conn, r notebook.Request, name string) ([]byte, error) {
	if !mayBeInCourse(r, name) {
		return nil, fs.ErrNotExist
	}
	site, err := siteForNewJobs(ctx, conn)
	if err != nil {
		return nil, err
	}
	return site.ReadCourseFile(ctx, r.HandoutSource(), path.Clean(name))
}

// CourseBrings reports whether students get a file with the request's course, as that is today. It fetches a repository, and copies nothing.
func CourseBrings(ctx context.Context, conn *cluster.Conn, r notebook.Request, name string) (bool, error) {
	if !mayBeInCourse(r, name) {
		return false, nil
	}
	if r.HandoutSource().URL != "" {
		site, err := siteForNewJobs(ctx, conn)
		if err != nil {
			return false, err
		}
		course, err := site.HandOut(ctx, notebook.CourseQuery{Request: r, Fetch: true})
		if err != nil {
			return false, err
		}
		found := findings{request: r}
		if found.addCourse(notebook.Course{Failure: course.Failure, Detail: course.Detail, HasCopy: course.HasCopy}); found.problems != nil {
			return false, found.after()
		}
	}
	_, err := readCourseFile(ctx, conn, r, name)
	if isUnseen(err) {
		return false, nil
	}
	return err == nil, err
}
