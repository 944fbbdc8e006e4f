package notebook

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// NoEnvironment is the Environment that keeps a project's own file from being used.
const NoEnvironment = "none"

// An EnvironmentFile is what a request's environment file asks for, as it was read for one job.
type EnvironmentFile struct {
	// Path is the file that was read, and Named the request's Environment at that time: empty for a project's own file.
	Path  string `json:"path"`
	Named string `json:"named,omitempty"`
	// Local is set unless it was read on the cluster.
	Local bool `json:"local,omitempty"`
	// Requirements are lines for pip, and Conda an environment.yml without those.
	Requirements string `json:"requirements,omitempty"`
	Conda        string `json:"conda,omitempty"`
	// Python has the versions that it asks for, as in >=3.11.
	Python string `json:"python,omitempty"`
	// Imports is the folder of a project whose code can be imported, named like Requirements.
	Imports string `json:"imports,omitempty"`
}

// Name is the file's without its folder, or "" if there is none.
func (f EnvironmentFile) Name() string { return when(f.Path != "", path.Base(f.Path)) }

// EnvironmentPath is the environment file that is to be read on the cluster, or "".
func (r Request) EnvironmentPath() string {
	return when(!r.FromFile.Local && r.Environment != NoEnvironment, strings.TrimSpace(strings.TrimPrefix(r.Environment, OnCluster)))
}

// PipText is all the lines for pip that travel with the request.
func (r Request) PipText() string {
	return r.RequirementsText + when(r.RequirementsText != "" && r.FromFile.Requirements != "", "\n") + r.FromFile.Requirements
}

var pythonClause = regexp.MustCompile(`^\s*([<>=!~]=?)\s*(\d+(?:\.\d+)*)(\.\*)?`)

// Pythons lists the versions, such as 3.12, that have a release which the file allows. It is nil if it sets no limit.
func (f EnvironmentFile) Pythons() (allowed []string) {
	const oldest, newest, releases = 6, 30, 30
	for minor := oldest; minor <= newest && f.Python != ""; minor++ {
		for release := range releases {
			refuses := func(clause string) bool { return !allows(clause, []int{3, minor, release}) }
			if !slices.ContainsFunc(strings.Split(f.Python, ","), refuses) {
				allowed = append(allowed, "3."+strconv.Itoa(minor))
				break
			}
		}
	}
	return allowed
}

// allows holds for a clause that it cannot read.
func allows(clause string, version []int) bool {
	m := pythonClause.FindStringSubmatch(clause)
	if m == nil {
		return true
	}
	var given []int
	for part := range strings.SplitSeq(m[2], ".") {
		given = append(given, number(part))
	}
	given = given[:min(len(given), len(version))]
	order := slices.Compare(version, append(slices.Clone(given), make([]int, len(version)-len(given))...))
	same := order == 0 || m[3] != "" && slices.Equal(version[:len(given)], given)
	return map[string]bool{
		"<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0, "=": same, "==": same, "!=": !same,
		"~=": order >= 0 && slices.Equal(version[:len(given)-1], given[:len(given)-1]),
	}[m[1]]
}

// fileVariables is the environment file as the job's scripts read it, but for its lines for pip.
func (r Request) fileVariables() string {
	f := r.FromFile
	return assign("environment_file", f.Name()) + assign("conda_file", f.Conda) + assign("imports", f.Imports) +
		assign("pythons", strings.Join(f.Pythons(), " ")) + assign("wants_gpus", flag(r.AskedGPUs().Count > 0 || r.Cards != ""))
}
