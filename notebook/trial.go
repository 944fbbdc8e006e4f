package notebook

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/internal/remote"
)

// A Trial is what the login node says of a request's modules, folder, environment and packages.
type Trial struct {
	// Loaded is set if all the modules did. Otherwise Module is the first that did not, and nothing is known of the packages.
	Loaded              bool
	Module              *ModuleFailure
	Folder, Environment Place
	// Packages has no entry for one that could not be looked up.
	Packages map[string]PackageTrial
	// These are for a request with an environment file. Python is a version such as 3.12, or empty.
	LacksConda bool
	Python     string
	// LacksApp is set if the program that the app's Needs have checked is not on the PATH that the job will have.
	LacksApp bool
}

// A Place is a folder that a request names.
type Place struct {
	State PlaceState
	// Shared is set if compute nodes are sure to see the same.
	Shared bool
	// CanCreate and Beside are for one that is missing. The latter names the folders in its parent.
	CanCreate bool
	Beside    []string
	// FreeBytes is nil where the file system does not say.
	FreeBytes *int64
}

// PlaceState is empty where the login node cannot tell.
type PlaceState string

// The states of a Place.
const (
	PlaceThere   PlaceState = "there"
	PlaceMissing PlaceState = "missing"
	PlaceClosed  PlaceState = "closed" // a file, or not open to the user
)

// MaxPackageTrials is how many packages one TryRequest looks up.
const MaxPackageTrials = 100

// TryRequest loads a request's modules on the login node, in the background, and looks for its folders and for these packages,
// which must come from PackagesToLookUp. It takes no account of set-up lines or a container, and installs nothing.
func (s Site) TryRequest(ctx context.Context, r Request, packages []string) (Trial, error) {
	names := ModuleNames(r)
	tried := names
	if odd := slices.IndexFunc(names, func(name string) bool { return !moduleName.MatchString(name) }); odd >= 0 {
		tried, packages = names[:odd], nil
	}
	script := remote.New(remote.Trial)
	script.Call("try_modules", tried...)
	if dir := strings.TrimSpace(r.Dir); dir != "" {
		script.Call("try_place", "folder", dir)
	}
	if venv, conda := strings.TrimSpace(r.Venv), strings.TrimSpace(r.Conda); venv+conda != "" {
		script.Call("try_environment", venv, conda)
	}
	if r.FromFile.Conda != "" {
		script.Call("try_conda")
	} else if r.FromFile.Python != "" {
		script.Call("try_python")
	}
	if name := r.Needs().Checked; name != "" {
		script.Call("try_app", name)
	}
	if len(packages) > 0 {
		question := s.packageQuestion(r, packages[:min(len(packages), MaxPackageTrials)])
		script.Call("try_packages", remote.FindPackages, question, strings.TrimSpace(r.SharedEnv))
	}
	parts, err := s.inBackground().run(ctx, script)
	if err != nil {
		return Trial{}, err
	}
	trial := Trial{Module: readModuleFailure(parts, names)}
	for _, group := range groups(parts, "place") {
		if group[0].Text == "folder" {
			trial.Folder = readPlace(byName(group))
		} else if trial.Module == nil || r.Venv != "" || strings.Contains(r.Conda, "/") {
			trial.Environment = readPlace(byName(group))
		}
	}
	if trial.Loaded = trial.Module == nil; trial.Loaded {
		trial.Packages = readPackageTrials(byName(parts)["packages"])
		_, trial.LacksConda = byName(parts)["no-conda"]
		_, trial.LacksApp = byName(parts)["no-app"]
		trial.Python = oneLine(byName(parts)["python"])
	}
	return trial, nil
}

func readPlace(answer map[string]string) Place {
	place := Place{State: PlaceState(answer["state"])}
	_, place.Shared = answer["shared"]
	_, place.CanCreate = answer["writable"]
	for line := range strings.Lines(answer["beside"]) {
		if name, whole := strings.CutSuffix(oneLine(line), "/"); whole {
			place.Beside = append(place.Beside, name)
		}
	}
	if kib, err := strconv.ParseInt(answer["room"], 10, 53); err == nil {
		place.FreeBytes = new(kib << 10)
	}
	return place
}

var (
	// harmlessLine has no substitution, redirection or second command.
	harmlessLine = regexp.MustCompile(`^(?:(?:export +)?(\w+)=(?:[^\s"']|"[^"]*"|'[^']*')*|(?:echo|ulimit|umask)(?: .*)?)$`)
	// searchVariable changes which Python runs, or where it and pip look.
	searchVariable = regexp.MustCompile(`(?i)PIP|PYTHON|PATH|PROXY|HOME|XDG|CONDA|MAMBA|VIRTUAL|NETRC|^nbf_`)
)

// SetupMayProvide reports whether the set-up lines could make a folder or an environment, or bring a package.
func (r Request) SetupMayProvide() bool {
	for line := range strings.Lines(unixLines(r.Setup)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		m := harmlessLine.FindStringSubmatch(line)
		if m == nil || strings.ContainsAny(line, "`(;&|<>\\") {
			return true
		}
		if name := m[1]; name != "" && (searchVariable.MatchString(name) || strings.Contains(r.Dir+r.Venv+r.Conda+r.SharedEnv, name)) {
			return true
		}
	}
	return false
}
