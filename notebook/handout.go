package notebook

import (
	"context"
	"strconv"
	"strings"

	"nbferry/notebook/internal/job"
	"nbferry/notebook/internal/remote"
)

// The most that a handout may hold. handout_source.py has the same.
const (
	MaxHandoutBytes = 1 << 30
	MaxHandoutFiles = 10_000
)

// A Course is what the login node says of a request's handout and first notebook.
type Course struct {
	// Failure is why the files could not be brought up to date, with the cluster's words in Detail.
	Failure HandoutFailure
	Detail  string
	// HasCopy is set where an earlier start has left files to work with.
	HasCopy bool
	// Open is empty where the login node cannot tell. Near has other names for one that is missing, notebooks first.
	Open OpenState
	Near []string
}

// A HandoutFailure keeps a course's files from a student.
type HandoutFailure string

// The kinds of HandoutFailure.
const (
	HandoutMissing    HandoutFailure = "missing"
	HandoutUnreadable HandoutFailure = "unreadable"
	HandoutEmpty      HandoutFailure = "empty"
	HandoutTooLarge   HandoutFailure = "too-large"
	HandoutRepository HandoutFailure = "repository" // the path is a bare one
	HandoutHome       HandoutFailure = "home"       // either folder is the whole of home
	HandoutNoGit      HandoutFailure = "no-git"
	HandoutUnfetched  HandoutFailure = "unfetched"
	HandoutFull       HandoutFailure = "full"
	HandoutUnwritable HandoutFailure = "unwritable"
)

// OpenState tells whether Jupyter will find the first notebook.
type OpenState string

// The states of a first notebook.
const (
	OpenThere   OpenState = "there"
	OpenMissing OpenState = "missing"
	OpenOutside OpenState = "outside" // a link leads out of the folder
)

// A CourseQuery asks about a request that has been through WithCourseFolder.
type CourseQuery struct {
	Request Request
	// Session is the start that the files are handed out for. Without one nothing is copied, nor fetched unless Fetch is set.
	Session string
	Fetch   bool
	// Local is set where jobs run on the host that is asked.
	Local bool
}

// HandOut brings the student's copy of a course up to date, in the background, and looks for the first notebook.
// What the login node cannot do is left to the job. That includes a project's folder, which must have the student's own files first.
func (s Site) HandOut(ctx context.Context, q CourseQuery) (Course, error) {
	r, source := q.Request, q.Request.HandoutSource()
	if source.URL != "" && q.Session == "" && !q.Fetch {
		return Course{}, nil
	}
	script := s.scriptWithPlaces(remote.Handout)
	script.Call("begin_handout", append([]string{flag(q.Local)}, ModuleNames(r)...)...)
	script.Call("unpack", job.HandoutArchive())
	// With no folder named, a job that cannot write to home works beside its state.
	if dir := strings.TrimSpace(r.Dir); dir != "" || r.Project == "" && s.StateDir == "" && !s.OnScratch {
		script.Call("use_folder", dir, when(r.Project == "", q.Session), flag(r.SetupMayProvide() || r.ArgsMayProvide()))
	}
	if source.URL != "" {
		script.Call("use_git", source.key(), source.URL, source.Branch, source.site, source.user, source.password, strconv.Itoa(MaxHandoutBytes), strconv.Itoa(MaxHandoutFiles))
	} else if source.Path != "" {
		script.Call("use_path", source.key(), source.Path)
	}
	script.Call("run_handout", r.OpenPath())
	parts, err := s.inBackground().run(ctx, script)
	return readCourse(byName(parts), r.Secrets(nil)), err
}

// ReadCourseFile is ReadFile for the teacher's own version of a file, which is named from the course's top.
// A repository's is as HandOut last fetched it.
func (s Site) ReadCourseFile(ctx context.Context, source HandoutSource, name string) ([]byte, error) {
	script := s.scriptWithPlaces(remote.Places)
	script.Call("read_course_file", name, source.Path, source.key())
	return fileIn(s.run(ctx, script))
}

func readCourse(parts map[string]string, secrets []string) Course {
	answer := keyValues(parts["answer"])
	c := Course{Failure: HandoutFailure(answer["failure"]), Detail: answer["detail"], Open: OpenState(answer["open"])}
	_, c.HasCopy = answer["had-copy"]
	for line := range strings.Lines(parts["answer"]) {
		if name, is := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "near="); is && Path(name).Typable() {
			c.Near = append(c.Near, name)
		}
	}
	if failure, failed := parts["fetch"]; failed {
		_, hadFetch := parts["had-fetch"]
		if c.HasCopy = c.HasCopy || hadFetch && c.Failure == ""; !hadFetch || c.Failure == "" {
			c.Failure, c.Detail = HandoutFailure(failure), lastLines(parts["said"], "", secrets...)
		}
		// It may be in the commit that could not be fetched.
		c.Open, c.Near = "", nil
	}
	if c.Failure == HandoutUnfetched && (Report{Output: c.Detail}).DiskFull() {
		c.Failure = HandoutFull
	}
	return c
}

// putCourse adds to a job's folder what it needs for a handout and a first notebook. Other jobs are sent none of it.
func putCourse(script *remote.Script, m Manifest) {
	if source := m.Request.HandoutSource(); source.String() != "" {
		script.Call("unpack", job.HandoutArchive())
		script.Call("put", "handout_request.sh", assign("handout", source.String())+assign("handout_key", source.key())+
			assign("handout_is_git", flag(source.URL != ""))+assign("handout_session", m.ID))
	}
	if name := m.Request.OpenPath(); name != "" {
		script.Call("put", "open", name)
	}
}
