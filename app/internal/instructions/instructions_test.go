package instructions

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

const fingerprint = "SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s"

func pageOf(t *testing.T, name string, cluster settings.Cluster, fields settings.Change) string {
	t.Helper()
	request, err := fields.Apply(notebook.Request{})
	require.NoError(t, err)
	file := settings.Settings{Clusters: []settings.Cluster{cluster}, Profiles: []settings.Profile{{Name: name, Request: request}}}
	text, err := Page(profileio.Export{Text: file.Text()})
	require.NoError(t, err)
	return string(text)
}

func TestTheSheetHasTheClassAndTheWindowsOwnButtons(t *testing.T) {
	for _, language := range []i18n.Language{i18n.English, i18n.French} {
		restore := i18n.SpeakInTest(language)
		cluster := settings.Cluster{Name: "uni", Host: "login.example.org", HostKey: fingerprint}
		both := pageOf(t, "Stats 201", cluster, settings.Change{"time": "2h", "cpus-per-task": "2", "package": "pandas", "idle-stop": "30m"})
		for _, part := range []string{`lang="` + string(language), "<h1>Stats 201</h1>", cluster.Host, fingerprint, i18n.Count("unit.cores", 2), "pandas"} {
			require.Contains(t, both, part)
		}
		cluster.HostKey = ""
		both += pageOf(t, "Stats 201", cluster, nil)
		for _, id := range labels {
			require.True(t, i18n.Has(id), "the window has no %s", id)
			require.Contains(t, strings.ReplaceAll(both, "&#39;", "'"), "<b>"+i18n.Text(id)+"</b>")
		}
		require.NotRegexp(t, `instructions\.|no value|src=|href=`, both)
		restore()
	}
}

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

func TestTheLongestSheetPrintsOnOnePageAndItsTextStaysText(t *testing.T) {
	defer i18n.SpeakInTest(i18n.French)()
	const markup = "<script>document.write(6*7)</script><img src=x>"
	long := strings.Repeat("Wm", 100)
	cluster := settings.Cluster{Name: "uni", Host: long[:60] + ".example.org", Jump: long[:60] + ".org," + long[:50] + ".org", HostKey: fingerprint}
	text := pageOf(t, markup+long[:30], cluster, settings.Change{
		"time": "1-2:30", "idle-stop": "90m", "account": long, "dir": "~/" + markup + long, "requirements-text": strings.Repeat(markup+"\n", 500), "module": long,
		"handout": "/" + long, "open": long,
	})
	file := filepath.Join(t.TempDir(), "instructions.html")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	tab := testbed.Browser(t).Open("file://" + file)
	require.Equal(t, 2, strings.Count(tab.Text(), markup))
	require.Zero(t, testbed.Eval[int](tab, `document.querySelectorAll("script, img").length`))
	for paper, inches := range map[string][2]float64{"A4": {8.27, 11.69}, "Letter": {8.5, 11}} {
		require.Len(t, pdfPage.FindAll(tab.Print(inches[0], inches[1]), -1), 1, paper)
	}
}
