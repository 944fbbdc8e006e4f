package advisor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// HandOut gives a session its course's files, before the checks that may read them. It fails only for a student who would
// have none, or whose first notebook is not among them. All else is for the job to tell.
func HandOut(ctx context.Context, conn *cluster.Conn, id session.ID, r notebook.Request) error {
	if r.Handout == "" {
		return nil
	}
	name, err := conn.Scheduler(ctx)
	if err != nil {
		return err
	}
	course, err := conn.Site(ctx, name).HandOut(ctx, notebook.CourseQuery{Request: r, Session: string(id), Local: name.Kind().Local})
	if _, onCluster := errors.AsType[*notebook.FolderError](err); err != nil && !onCluster {
		return err
	}
	found := findings{request: r}
	found.addCourse(course)
	found.offerToSkip()
	if p := found.after(); p != nil && !r.SkipChecks {
		return p
	}
	return nil
}

// checkCourse neither fetches nor copies.
func (c *check) checkCourse(ctx context.Context) {
	r := c.request
	if r.Handout+r.Open == "" {
		return
	}
	key := keyOf([]string{r.Handout, r.Open, r.Dir, r.Project, strconv.FormatBool(r.SetupMayProvide() || r.ArgsMayProvide())})
	isFault := func(c notebook.Course) bool { return c.Failure != "" || c.Open != "" && c.Open != notebook.OpenThere }
	c.addCourse(recall(ctx, &c.asker, &c.answers.courses, key, isFault, func() (notebook.Course, error) {
		return c.site.HandOut(ctx, notebook.CourseQuery{Request: r, Local: c.local})
	}))
}

func (f *findings) addCourse(course notebook.Course) {
	r := f.request
	if course.Failure != "" && !course.HasCopy {
		code := session.HandoutFailed
		if course.Failure == notebook.HandoutFull {
			code = session.ClusterDisk
		}
		args := i18n.Args{
			"Subject": r.HandoutSource().String(), "Name": r.Dir,
			"Size": i18n.Bytes(notebook.MaxHandoutBytes), "Count": strconv.Itoa(notebook.MaxHandoutFiles),
		}
		// Its removal is not offered: a profile would stay without its course for one bad minute of a server's.
		f.add(finding(code, "handout-"+i18n.ID(course.Failure), args, session.CleanDetail(course.Detail)), "handout")
	}
	switch {
	case course.Open == notebook.OpenThere || inProject(r):
		f.checked = append(f.checked, "open")
	case course.Open != "" && !r.SetupMayProvide() && !r.ArgsMayProvide():
		var remedies []remedy
		if other := meantFile(r.OpenPath(), slices.Concat(projectNotebooks(r), course.Near)); other != "" {
			// lab2 is no misspelling of lab1.
			remedies = append(remedies, remedy{"open", other, func(r *notebook.Request) { r.Open = other }, true})
		}
		remedies = append(remedies, remedy{"no-open", "", func(r *notebook.Request) { r.Open = "" }, true})
		f.add(finding(session.OpenMissing, "open-"+i18n.ID(course.Open), about(r.OpenPath()), ""), "open", remedies...)
	}
}

// inProject reports whether the first notebook will come from this computer.
func inProject(r notebook.Request) bool {
	if r.Project == "" || r.OpenPath() == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(profileio.WholeFolder(r.Project), filepath.FromSlash(r.OpenPath())))
	return err == nil
}

// projectNotebooks lists those in the project's top two levels, which may not be on the cluster yet.
func projectNotebooks(r notebook.Request) []string {
	if r.Project == "" {
		return nil
	}
	project := os.DirFS(profileio.WholeFolder(r.Project))
	// Only a bad pattern is an error.
	top, _ := fs.Glob(project, "*.ipynb")
	below, _ := fs.Glob(project, "*/*.ipynb")
	return append(top, below...)
}

// meantFile allows for a slip, a missing ending, Windows's slashes and a folder that was left out or added.
func meantFile(typed string, near []string) string {
	near = slices.DeleteFunc(slices.Clone(near), func(name string) bool { return notebook.Request{Open: name}.Check() != nil })
	typed = strings.ReplaceAll(typed, `\`, "/")
	sameName := func(name string) bool {
		return strings.TrimSuffix(path.Base(name), ".ipynb") == strings.TrimSuffix(path.Base(typed), ".ipynb")
	}
	if i := slices.IndexFunc(near, sameName); i >= 0 && !slices.Contains(near, typed) {
		return near[i]
	}
	return nearestSpelling(typed, near)
}
