package notebook

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"nbferry/notebook/internal/remote"
)

// An Environment is a set of packages that nbferry keeps on the cluster.
type Environment struct {
	ID   string          `json:"id"`
	Kind EnvironmentKind `json:"kind"`
	// Profiles have used it. Those with the same request share a built one.
	Profiles []string `json:"profiles"`
	Python   string   `json:"python,omitempty"`
	// Holds names its packages, and the modules that they were built with.
	Holds  string    `json:"holds"`
	Bytes  int64     `json:"size_bytes"`
	Files  int       `json:"files"`
	UsedAt time.Time `json:"used_at"`
	// Whole is false for one that is being built, was cut off, or is to be built anew.
	Whole bool `json:"whole"`
	InUse bool `json:"in_use"`
	// Edited names what the user has changed or put there, such as a checkout of `pip install -e`. It stops at about 1000 names.
	// That is moved to the folder nbferry-files when the environment goes.
	Edited []string `json:"edited,omitempty"`
	// Folder is where a Shared one is. ReadOnly means that it is another user's, and its size is then only that of its entry in this list.
	Folder   string `json:"folder,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
}

// EnvironmentKind tells how packages came to be kept.
type EnvironmentKind string

// The kinds of Environment.
const (
	Built      EnvironmentKind = "built"      // from a request's packages and requirements
	Added      EnvironmentKind = "added"      // by %pip install, in one profile's notebooks
	Downloaded EnvironmentKind = "downloaded" // on the login node, for a job to install from
	Shared     EnvironmentKind = "shared"     // built in a request's SharedEnv, by that folder's owner
)

// ErrInUse means that a job is running in the environment.
var ErrInUse = errors.New("the environment is in use")

var environmentID = regexp.MustCompile(`^[0-9a-f]{10}$`)

// KnownJobs is what the scheduler says of some jobs. On a full disk, their own folders cannot tell whether they still use an environment.
type KnownJobs struct{ Live, Over []Job }

// Environments lists what is kept, last used first. It counts files, which can be slow.
func (s Site) Environments(ctx context.Context, jobs KnownJobs) ([]Environment, error) {
	parts, err := s.callEnvironments(ctx, jobs, "environments")
	return readEnvironments(parts), err
}

// callEnvironments calls a function of environments.sh, without holding up the shell.
func (s Site) callEnvironments(ctx context.Context, jobs KnownJobs, function string, ids ...string) ([]remote.Part, error) {
	for _, id := range ids {
		if !environmentID.MatchString(id) {
			return nil, fmt.Errorf("%.40q is not an environment's id", id)
		}
	}
	script := remote.New(remote.Environments)
	script.Call("set_known_jobs", jobList(jobs.Live), jobList(jobs.Over))
	script.Call(function, ids...)
	return s.inBackground().run(ctx, script)
}

func jobList(jobs []Job) string {
	words := make([]string, len(jobs))
	for i, j := range jobs {
		words[i] = strings.Join(j.args(), "-")
	}
	return strings.Join(words, " ")
}

func readEnvironments(parts []remote.Part) []Environment {
	all := []Environment{}
	for _, group := range groups(parts, "environment") {
		f := byName(group)
		about := keyValues(Redact(f["about"], ""))
		e := Environment{
			ID: f["environment"], Kind: EnvironmentKind(about["kind"]), Profiles: []string{}, Python: about["python"], Holds: about["holds"],
			UsedAt: unixTime(f["used"]), Edited: lines(group, "edited"), Folder: oneLine(f["folder"]),
		}
		e.Bytes, e.Files = readSize(f["size"])
		for _, part := range append(group, remote.Part{Name: "profile", Text: about["profile"]}) {
			if name := oneLine(part.Text); part.Name == "profile" && name != "" && !slices.Contains(e.Profiles, name) {
				e.Profiles = append(e.Profiles, name)
			}
		}
		slices.Sort(e.Profiles)
		_, e.Whole = f["whole"]
		_, e.InUse = f["in-use"]
		_, e.ReadOnly = f["read-only"]
		for file := range strings.FieldsSeq(f["added"]) {
			e.Holds = strings.TrimSpace(oneLine(e.Holds + " " + strings.TrimSuffix(path.Base(file), path.Ext(file))))
		}
		// Every profile has a place for what it adds, which is of no interest while it is empty.
		if environmentID.MatchString(e.ID) && (e.Kind != Added || e.Holds != "" || e.Edited != nil) {
			all = append(all, e)
		}
	}
	slices.SortStableFunc(all, func(a, b Environment) int { return b.UsedAt.Compare(a.UsedAt) })
	return all
}

// RebuildEnvironment has the next job that needs an environment make it anew. Jobs that use it now carry on.
func (s Site) RebuildEnvironment(ctx context.Context, jobs KnownJobs, id string) error {
	_, err := s.callEnvironments(ctx, jobs, "rebuild_environment", id)
	return err
}

// RemoveEnvironment deletes an environment, or fails with ErrInUse.
func (s Site) RemoveEnvironment(ctx context.Context, jobs KnownJobs, id string) error {
	parts, err := s.callEnvironments(ctx, jobs, "remove_environment", id)
	if len(parts) > 0 {
		return ErrInUse
	}
	return err
}
