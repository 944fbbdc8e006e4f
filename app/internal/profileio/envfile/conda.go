package envfile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nbferry/app/internal/settings"
	"nbferry/notebook/wording"
)

// condaFile is an environment.yml. Its name and prefix are left out, as nbferry chooses the place.
type condaFile[Item string | yaml.Node] struct {
	Channels     []string          `yaml:"channels,omitempty"`
	Dependencies []Item            `yaml:"dependencies"`
	Variables    map[string]string `yaml:"variables,omitempty"`
}

// A condaSpec is one package, as in conda-forge::numpy=2.1=py312h58c1407_0.
type condaSpec struct{ text, name, version, build string }

// byPip is the build that conda lists for a package which pip has installed.
const byPip = "pypi_0"

const condaVersion = `[<>=!~]*\s*[\d*][\w.*+!]*`

var condaParts = regexp.MustCompile(`^(?:\S+::)?([\w][\w.+-]*)\s*(?:(` + condaVersion + `(?:\s*[,|]\s*` + condaVersion + `)*)(?:(?:=|\s+)([\w.*+]+))?)?\s*(?:\[[^\n]*\])?$`)

func parseCondaSpec(text string) (condaSpec, error) {
	m := condaParts.FindStringSubmatch(text)
	if m == nil {
		return condaSpec{}, notRequirement(text)
	}
	return condaSpec{text, strings.ToLower(m[1]), strings.Join(strings.Fields(m[2]), ""), m[3]}, nil
}

func (r *reader) readConda(noConda bool) error {
	text, err := r.text(r.name, settings.MaxFileSize)
	if err != nil {
		return err
	}
	var file condaFile[yaml.Node]
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
			err = errors.New(wrong.Errors[0])
		}
		return wording.Errorf("this is not laid out as conda needs it; put each package on a line that begins with a dash and a space, under dependencies (%s)",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if file.Dependencies == nil {
		return ErrNoPackages
	}
	specs, forPip, err := splitDependencies(file.Dependencies)
	if err != nil {
		return err
	}
	out := condaFile[string]{Channels: file.Channels, Variables: file.Variables}
	for _, spec := range forLinux(specs) {
		if noConda || spec.build == byPip {
			err = cmp.Or(err, r.addForPip(spec))
		} else {
			out.Dependencies = append(out.Dependencies, spec.text)
		}
	}
	if out.Dependencies != nil {
		data, _ := yaml.Marshal(out) // Strings cannot fail.
		r.conda = strings.TrimSpace(string(data))
	}
	return cmp.Or(err, r.addRequirements(r.name, func(name string) ([]byte, error) {
		if name == r.name {
			return []byte(forPip), nil
		}
		return r.Read(name)
	}))
}

// splitDependencies returns conda's packages, and the pip section as a file in which each item keeps the number of its line.
func splitDependencies(items []yaml.Node) (specs []condaSpec, _ string, err error) {
	var forPip []string
	for i := range items {
		item := &items[i]
		var section map[string][]yaml.Node
		switch {
		case item.Kind == yaml.ScalarNode && item.Value == "":
		case item.Kind == yaml.ScalarNode:
			spec, err := parseCondaSpec(item.Value)
			if err != nil {
				return nil, "", settings.AtLine(item.Line, err)
			}
			specs = append(specs, spec)
		case item.Decode(&section) != nil || len(section) != 1 || item.Kind != yaml.MappingNode || item.Content[0].Value != "pip":
			return nil, "", settings.AtLine(item.Line, wording.Errorf("only pip may have a list of its own here; write a version like numpy=2.1"))
		}
		for _, line := range section["pip"] {
			if line.Kind != yaml.ScalarNode {
				return nil, "", settings.AtLine(line.Line, wording.Errorf("only pip may have a list of its own here; write a version like numpy=2.1"))
			}
			forPip = append(forPip, make([]string, max(0, line.Line-1-len(forPip)))...)
			forPip = append(forPip, strings.Replace(line.Value, "-r file:", "-r ", 1))
		}
	}
	return specs, strings.Join(forPip, "\n"), nil
}

var (
	// An export lists all that was installed, so some of these tell which system it was made on.
	ofLinux = regexp.MustCompile(`^(_libgcc_mutex|ld_impl_linux-.*|libgcc-ng|libstdcxx(-ng)?)$`)
	ofOther = regexp.MustCompile(`^(vc|vc\d+_runtime|vcomp\d+|vs\d+_runtime|ucrt|m2w64-.*|msys2-.*|winpty|pywin32(-ctypes)?|pywinpty|win_inet_pton|` +
		`wincertstore|console_shortcut|powershell_shortcut|icc_rt|libcxx|appnope|appscript|pyobjc-.*|python\.app|.*_osx-(64|arm64))$`)
	exactBuild = regexp.MustCompile(`^[\w.+]+$`)
	hashed     = regexp.MustCompile(`h[0-9a-f]{7}|(^|_)\d+$`)
)

// forLinux makes an export of another system fit the cluster. Its builds are not to be had there, nor are the versions of its
// system libraries, which conda brings back where a package needs them.
func forLinux(specs []condaSpec) (kept []condaSpec) {
	has := func(names *regexp.Regexp) bool {
		return slices.ContainsFunc(specs, func(s condaSpec) bool { return names.MatchString(s.name) })
	}
	foreign := has(ofOther)
	if has(ofLinux) && !foreign {
		return specs
	}
	// Every export has this, which Python needs, and few people write it down with a version.
	exported := slices.ContainsFunc(specs, func(s condaSpec) bool { return s.name == "openssl" && s.version != "" })
	for _, s := range specs {
		if ofOther.MatchString(s.name) || exported && isSystemLibrary(s.name) {
			continue
		}
		if exactBuild.MatchString(s.build) && (exported || hashed.MatchString(s.build)) {
			s.text = strings.TrimRight(s.text[:strings.LastIndex(s.text, s.build)], "= ")
		}
		kept = append(kept, s)
	}
	return kept
}
