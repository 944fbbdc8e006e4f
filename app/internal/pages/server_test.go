package pages

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/i18n"
	"nbferry/docs"
)

func newServer(t *testing.T) *Server {
	s := NewServer(port.TCP)
	t.Cleanup(s.Close)
	return s
}

// get follows redirects, and also returns where they led.
func get(t *testing.T, link string) (status int, body, address string) {
	t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(link)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text), response.Request.URL.String()
}

func TestAResultsLinkWorksOnceAndItsPageReloadsUntilNewerOnesTakeItsPlace(t *testing.T) {
	s := newServer(t)
	open := func(page []byte) (link, address string) {
		link, err := s.ResultLink(page)
		require.NoError(t, err)
		_, body, address := get(t, link)
		require.Equal(t, string(page), body)
		return link, address
	}
	link, address := open([]byte("private"))
	status, body, _ := get(t, link)
	require.Equal(t, http.StatusNotFound, status)
	require.Contains(t, body, "This link is out of date")
	for i := range keptResults {
		_, body, _ = get(t, address)
		require.Equal(t, "private", body)
		_, _ = open(fmt.Append(nil, i))
	}
	status, _, _ = get(t, address)
	require.Equal(t, http.StatusNotFound, status)

	_, err := s.ResultLink(make([]byte, keptBytes))
	require.NoError(t, err)
	require.Len(t, s.results, 1)
	s.Close()
	_, err = s.GuideLink("")
	require.Error(t, err)
}

func TestEveryLinkAndPictureOfTheGuideLeadsSomewhere(t *testing.T) {
	first, err := newServer(t).GuideLink("")
	require.NoError(t, err)
	start, _ := url.Parse(first)
	// anchors has each file that has been loaded, with its ids.
	anchors := map[string]map[string]bool{}
	var visit func(from string, to *url.URL)
	visit = func(from string, to *url.URL) {
		if anchors[to.Path] == nil {
			anchors[to.Path] = map[string]bool{"": true}
			status, body, _ := get(t, to.String())
			require.Equal(t, http.StatusOK, status, "%s links to %s", from, to.Path)
			for _, link := range linksIn(t, to.Path, body, anchors[to.Path]) {
				next, err := to.Parse(link)
				require.NoError(t, err)
				if next.Host == start.Host {
					visit(to.Path, next)
				}
			}
		}
		require.True(t, anchors[to.Path][to.Fragment], "%s links to %s#%s", from, to.Path, to.Fragment)
	}
	visit("Help", start)
	require.NoError(t, fs.WalkDir(docs.Shipped, ".", func(name string, entry fs.DirEntry, err error) error {
		require.True(t, entry.IsDir() || anchors["/"+name] != nil, "nothing leads to %s", name)
		return err
	}))
}

// linksIn also notes a page's ids.
func linksIn(t *testing.T, name, body string, ids map[string]bool) (links []string) {
	if path.Ext(name) != ".md" {
		return nil
	}
	require.NotContains(t, body, "raw HTML omitted", name)
	document, err := html.Parse(strings.NewReader(body))
	require.NoError(t, err)
	for node := range document.Descendants() {
		ids[attribute(node, "id")] = true
		if link := attribute(node, "href") + attribute(node, "src"); link != "" {
			require.False(t, node.Data == "img" && strings.Contains(link, "//"), "%s has a picture from the web", name)
			links = append(links, link)
		}
	}
	return links
}

func TestTheGuideNamesWhatIsNotShippedAndTellsAFrenchReaderItsLanguage(t *testing.T) {
	const source = "# Title\n[the *agent*](../development/agent.md#keys)\n\n## `a_b`, c\n## a_b c"
	page, err := renderGuide("reference/new.md", []byte(source))
	require.NoError(t, err)
	for _, want := range []string{"<p>the <em>agent</em> (docs/development/agent.md in nbferry's source)</p>", `id="a_b-c"`, `id="a_b-c-1"`, `href="/guide/problems.md"`} {
		require.Contains(t, string(page), want)
	}
	require.NotContains(t, string(page), "English only")

	defer i18n.SpeakInTest(i18n.French)()
	s := newServer(t)
	for name, want := range map[string]string{"problems.md#asking-for-help": "en anglais", "nosuch.md": "Cette page", "../docs.go": "Cette page", "images": "Cette page"} {
		link, err := s.GuideLink(name)
		require.NoError(t, err)
		_, body, _ := get(t, link)
		require.Contains(t, body, want, name)
	}
}
