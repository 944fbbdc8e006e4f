//go:build linux

package notebook_test

import (
	"crypto/rand"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

func (c *classroom) git(args ...string) {
	git := exec.Command("git", append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.org"}, args...)...)
	git.Dir, git.Env = c.source, []string{"HOME=" + c.source}
	said, err := git.CombinedOutput()
	require.NoError(c.t, err, string(said))
}

func (c *classroom) commit(files courseFiles) {
	c.write(c.source, files)
	c.git("add", "--all")
	c.git("commit", "--allow-empty", "--message=Update")
}

// serve makes the teacher's folder a repository, and serves it with Git's own program behind guard.
func (c *classroom) serve(guard func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	c.git("init", "--initial-branch=main")
	git, err := exec.LookPath("git")
	require.NoError(c.t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Dir(c.source)}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if guard == nil || guard(w, r) {
			backend.ServeHTTP(w, r)
		}
	}))
	c.t.Cleanup(server.Close)
	c.request.Handout = server.URL + "/stats"
	return server
}

func TestACourseInGitIsFetchedWhenItHasChangedAndOutlastsItsServer(t *testing.T) {
	c := newClassroom(t, courseFiles{"lab": "1", "old": "1"})
	var posts atomic.Int32
	server := c.serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		return true
	})
	require.Equal(t, notebook.HandoutEmpty, c.ask("abcd").Failure)
	c.commit(nil)
	c.git("tag", "--annotate", "--message=First", "v1")
	posts.Store(0)
	require.Zero(t, c.ask(""))
	require.Zero(t, posts.Load(), "a look fetches nothing")
	c.starts(courseFiles{"lab": "1", "old": "1"})
	first := posts.Swap(0)
	c.starts(courseFiles{"lab": "1", "old": "1"})
	require.Less(t, posts.Load(), first, "the same commit is not fetched again")

	c.write(c.copy, courseFiles{"lab": "mine"})
	c.commit(courseFiles{"lab": "2", "old": "", "new": "2"})
	c.starts(courseFiles{"lab": "mine", "lab.new": "2", "new": "2"}, "handout-kept=lab.new")
	kept, _ := filepath.Glob(c.home + "/.nbferry/handouts/*/*")
	require.Len(t, kept, 2, "one commit, and the link to it")

	main := c.request
	c.request.Handout, c.request.Dir = main.Handout+"#v1", "~/first"
	require.Empty(t, c.ask("abcd").Failure)
	require.Equal(t, courseFiles{"lab": "1", "old": "1"}, c.read(c.home+"/first"))
	c.request.Handout, c.request.Dir = main.Handout+"#typo", "~/typo"
	require.Equal(t, notebook.Course{Failure: notebook.HandoutUnfetched, Detail: "nbferry: the repository has no branch or tag typo"}, c.ask("abcd"))

	server.Close()
	c.write(c.copy, courseFiles{"new": ""})
	c.request = main
	c.request.Open = "next-week"
	course := c.ask("abcd")
	require.Equal(t, notebook.Course{Failure: notebook.HandoutUnfetched, Detail: course.Detail, HasCopy: true}, course)
	require.Equal(t, "2", c.read(c.copy)["new"])
}

func TestALoginReachesTheRepositoryAndIsNeitherAskedForNorKept(t *testing.T) {
	const password = "s3cret/pass"
	c := newClassroom(t, courseFiles{"lab": "1"})
	var inArguments atomic.Bool
	server := c.serve(func(w http.ResponseWriter, r *http.Request) bool {
		if listed, _ := exec.Command("ps", "-eww", "-o", "args").Output(); strings.Contains(string(listed), "s3cret") {
			inArguments.Store(true)
		}
		if user, given, _ := r.BasicAuth(); user == "ada" && given == password {
			return true
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return false
	})
	c.commit(nil)
	c.write(c.home, courseFiles{".gitconfig": "[credential]\nhelper = store\n[core]\naskPass = /usr/bin/touch\n"})
	course := c.ask("abcd")
	require.Equal(t, notebook.HandoutUnfetched, course.Failure)
	require.Contains(t, course.Detail, "terminal prompts disabled")

	c.request.Handout = strings.Replace(server.URL, "://", "://ada:s3cret%2Fpass@", 1) + "/stats"
	c.starts(courseFiles{"lab": "1"})
	require.False(t, inArguments.Load())
	found, _ := exec.Command("grep", "-rl", "s3cret", c.home).Output()
	require.Empty(t, string(found))
}

func TestARepositoryOverTheLimitIsNotUnpacked(t *testing.T) {
	c := newClassroom(t, courseFiles{"data": strings.Repeat("0", 30_000)})
	c.rewrite = strings.NewReplacer(strconv.Itoa(notebook.MaxHandoutBytes), "20480")
	c.serve(nil)
	var noise strings.Builder
	for range 4000 {
		noise.WriteString(rand.Text())
	}
	// The first is small until it is unpacked, and the second is cut off on its way.
	for _, files := range []courseFiles{nil, {"data": noise.String()}} {
		c.commit(files)
		course := c.ask("abcd")
		require.Equal(t, notebook.HandoutTooLarge, course.Failure, course.Detail)
		left, _ := filepath.Glob(c.home + "/.nbferry/handouts/*/*/*")
		require.Empty(t, left)
	}
}

func TestARepositoryOnAPlainWebServerIsFetched(t *testing.T) {
	c := newClassroom(t, courseFiles{"lab": "1"})
	c.serve(func(w http.ResponseWriter, r *http.Request) bool {
		http.StripPrefix("/stats", http.FileServer(http.Dir(c.source+"/.git"))).ServeHTTP(w, r)
		return false
	})
	c.commit(nil)
	c.git("update-server-info")
	c.starts(courseFiles{"lab": "1"})
}
