package notebook

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/internal/job"
	"nbferry/notebook/internal/remote"
	"nbferry/notebook/secrets"
)

var requirementsComment = regexp.MustCompile(`(^|\s)#.*`)

// RequirementLines are those of a requirements file, without comments.
func RequirementLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(requirementsComment.ReplaceAllString(line, "")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// The job's sources.py tells the same apart.
var (
	pathOrLink  = regexp.MustCompile(`^(?:(?:-e|--editable)[\s=]*\w+\+\w+://|[.~]|[^-\s;][^;]*/)`)
	neverChange = regexp.MustCompile(`git\+\S+@[0-9a-f]{40}\b|https?://\S*(?:-\d[^/\s]*\.(?:whl|zip|tar\.\w+)\b|[#&]sha\d+=)`)
)

// canChange reports whether a requirement names a path, a branch or a link, whose content may be another next time.
func canChange(item string) bool {
	return pathOrLink.MatchString(item) && !neverChange.MatchString(item)
}

// conda builds each package in a folder such as NAME_1700000000000/work, which pip freeze then gives as its source.
// conda's own export writes NAME=VERSION=BUILD, which pip cannot read.
var frozenByConda = regexp.MustCompile(`^[\w.-]+\s*@\s*file://\S*(?:_\d{10,}/work\b|/conda-bld/|/feedstock_root/|/croot[/-])|^[\w.-]+=[\w.!+]+=\w+$`)

// FrozenByConda returns the first requirement that only conda could install, or "".
func FrozenByConda(texts ...string) string {
	lines := RequirementLines(strings.Join(texts, "\n"))
	if i := slices.IndexFunc(lines, frozenByConda.MatchString); i >= 0 {
		return oneLine(secrets.Mask(lines[i]))
	}
	return ""
}

// A DownloadError is pip's failure on the login node.
type DownloadError struct{ Detail string }

func (e *DownloadError) Error() string { return "the packages could not be downloaded: " + e.Detail }

// Download fetches a request's packages on the login node, unless it has before or a shared environment holds them,
// for a job with no internet. It loads the modules and the user's environment, but of the set-up lines
// it runs only plain module commands there.
// The text of the requirements file on the cluster, if there is one, tells whether that has changed.
func (s Site) Download(ctx context.Context, profile string, r Request, requirements []byte) error {
	if s.sharedSuffices(ctx, r) {
		return nil
	}
	about := fmt.Sprintf("kind=%s\nprofile=%s\nholds=%s\nrequirements=%x\n",
		Downloaded, profile, oneLine(strings.Join(append(secrets.MaskWords(r.Packages), r.RequirementsPath(), r.FromFile.Name()), " ")), sha256.Sum256(requirements))
	variables := s.loginVariables(r) + assign("private_links", job.Text(job.Python, "private_links.py")) + assign("profile", profile)
	script := s.scriptWithPlaces(remote.Environments)
	if r.FromFile.Conda != "" {
		script.Call("builds_conda", job.Archive(job.Batch), r.SharedEnvOwner)
	}
	asked := slices.Concat(r.Packages, RequirementLines(r.PipText()), RequirementLines(string(requirements)))
	script.Call("download", append([]string{downloadKey(r), about, variables, r.PipText()},
		slices.DeleteFunc(asked, func(item string) bool { return !canChange(item) })...)...)
	_, err := s.inBackground().run(ctx, script)
	if failure, ok := errors.AsType[*FolderError](err); ok {
		return &DownloadError{lastLines(failure.Detail, "", r.Secrets(nil)...)}
	}
	return err
}

var onlyModules = regexp.MustCompile(`(?m)^ *(?:module|ml) [\w ./@+~-]+$`)

// loginVariables is the request as enter_request reads it on the login node.
func (s Site) loginVariables(r Request) string {
	return s.variables(r) + assign("module_lines", strings.Join(onlyModules.FindAllString(unixLines(r.Setup), -1), "\n"))
}

func downloadKey(r Request) string {
	parts := slices.Concat(ModuleNames(r), []string{r.Setup, r.Venv, r.Conda, r.Requirements, r.PipText() + r.FromFile.Conda, string(r.Interface)}, r.Packages)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:5])
}
