package notebook

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/secrets"
	"nbferry/notebook/wording"
)

// A HandoutSource is a Request's Handout, taken apart. It is zero for none.
type HandoutSource struct {
	// Path is on the cluster, and is read like a Request's Dir.
	Path string
	// URL is a Git repository's, without a login or branch.
	URL, Branch string
	// site, user and password are a web address's login, and what that is for.
	site, user, password string
}

var (
	// scpLike is Git's short form for SSH. Without a user or a dot it could be the CLUSTER:PATH of other commands.
	scpLike = regexp.MustCompile(`^(?:\w[\w.-]*@\w[\w.-]*|\w[\w-]*(?:\.[\w-]+)+):[^-:\s]\S*$`)
	// forgePage is a folder or a file as GitHub and GitLab show it.
	forgePage = regexp.MustCompile(`^(/[^/]+/[^/]+|/.+/-)/(tree|blob)/`)
	gitBranch = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./+@-]*$`)
	gitHost   = regexp.MustCompile(`^[\w:][\w.:-]*$`)
)

// ParseHandout lets through no address that Git could take for an option or a command.
func ParseHandout(text string) (HandoutSource, error) {
	text = strings.TrimSpace(text)
	onCluster, marked := strings.CutPrefix(text, OnCluster)
	if first, _, _ := strings.Cut(text, "/"); marked || !strings.Contains(first, ":") {
		return HandoutSource{Path: strings.TrimSpace(onCluster)}, nil
	}
	address, branch, _ := strings.Cut(text, "#")
	source, shown := HandoutSource{URL: address, Branch: branch}, secrets.Mask(text)
	link, err := url.Parse(address)
	switch {
	case branch != "" && !gitBranch.MatchString(branch):
		return HandoutSource{}, wording.Errorf("what follows the # is not the name of a branch or tag")
	case !strings.Contains(address, "://") && scpLike.MatchString(address):
		return source, nil
	case err != nil || !slices.Contains([]string{"https", "http", "ssh", "git"}, link.Scheme) || !gitHost.MatchString(link.Hostname()) || strings.HasPrefix(link.User.Username(), "-"):
		return HandoutSource{}, wording.Errorf("%.80q is neither a Git address, such as https://host/course.git, nor a path on the cluster", shown)
	case forgePage.MatchString(link.Path) || link.RawQuery != "":
		return HandoutSource{}, wording.Errorf("%.80q is a page in a repository; give the repository's own address, with #BRANCH at its end if need be", shown)
	}
	if strings.HasPrefix(link.Scheme, "http") {
		source.site, source.user = link.Scheme+"://"+link.Host, link.User.Username()
		source.password, _ = link.User.Password()
		link.User = nil
	} else if link.User != nil {
		link.User = url.User(link.User.Username())
	}
	if strings.ContainsAny(source.user+source.password, "\r\n\x00") {
		return HandoutSource{}, wording.Errorf("%.80q holds a line break or control character", shown)
	}
	source.URL = link.String()
	return source, nil
}

// HandoutSource is zero for a request that fails its Check.
func (r Request) HandoutSource() HandoutSource {
	source, _ := ParseHandout(r.Handout)
	return source
}

// String holds no secret.
func (s HandoutSource) String() string {
	return s.Path + s.URL + when(s.Branch != "", "#"+s.Branch)
}

// NeedsSignIn reports whether the repository is reached with a login or an SSH key, which other users may not have.
func (s HandoutSource) NeedsSignIn() bool {
	return s.user+s.password != "" || s.URL != "" && s.site == "" && !strings.HasPrefix(s.URL, "git://")
}

// key stays the same when a password changes.
func (s HandoutSource) key() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.String()))) }

var (
	nameEnding = regexp.MustCompile(`\.(git|ipynb|py)$`)
	// topFolder is home, or all of the storage that a variable names.
	topFolder = regexp.MustCompile(`^(\.|~|\$\w+|\$\{\w+\})$`)
)

// name is the one that `git clone` or `cp -r` would give a copy.
func (s HandoutSource) name() string {
	whole := cmp.Or(s.Path, s.URL)
	if decoded, err := url.PathUnescape(s.URL); err == nil && s.URL != "" {
		whole = strings.ReplaceAll(decoded, ":", "/")
	}
	name := path.Base(nameEnding.ReplaceAllString(strings.TrimRight(whole, "/"), ""))
	if name = strings.TrimSpace(name); name == "" || strings.ContainsAny(name[:1], "./~") || strings.Contains(name, "$") || !Path(name).Typable() {
		return "course"
	}
	return name
}

// WithCourseFolder has a handout's folder made, and gives it one of its own where it would be scattered over home or scratch.
// A request that names no folder has it in top, or else at home. A project's folder is not known yet, and is left as it is.
func (r Request) WithCourseFolder(top string) Request {
	source := r.HandoutSource()
	if source.String() == "" || r.Project != "" {
		return r
	}
	if dir := cmp.Or(strings.TrimSpace(r.Dir), top, "~"); r.Dir == "" || topFolder.MatchString(path.Clean(dir)) {
		r.Dir = path.Join(dir, source.name())
	}
	r.CreateDir = true
	return r
}

// OpenPath is Open in its shortest form, or "".
func (r Request) OpenPath() string {
	name := path.Clean(strings.TrimSpace(r.Open))
	return when(name != ".", name)
}

func (r Request) checkCourse() error {
	switch name := r.OpenPath(); {
	case path.IsAbs(name) || strings.HasPrefix(name, "~/") || strings.HasPrefix(name+"/", "../"):
		return wording.Errorf("%.80q is not a path inside the session's folder; write it from there, such as week1/lab.ipynb", name)
	case strings.Contains("/"+name, "/."):
		return wording.Errorf("%.80q is hidden by the dot that begins a name, so it may not be shown", name)
	}
	_, err := ParseHandout(r.Handout)
	return err
}
