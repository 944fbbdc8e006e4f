package apps

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/internal/job"
	"nbferry/testdata/testbed"
)

// ownNames match what only an app's own Go file and job folder may have, by the name of that folder.
var ownNames = map[string]*regexp.Regexp{
	"code-server": regexp.MustCompile(`(?i)code[-_]?server`),
	"marimo":      regexp.MustCompile(`(?i)marimo`),
	"none":        regexp.MustCompile(`\bNone\{\}|apps\.None\b|none_served|Interface\s*[=!]=\s*"none"`),
	// Its name is also that of a step and of some problems, and its packages run a batch job's notebook.
	"jupyter": regexp.MustCompile(`labapp|notebookapp|jupyter_server|jupyter_served|jupyter-(lab|notebook)\b|/api/(status|kernels)`),
}

// alsoIn has the shared files that may name an app.
var alsoIn = map[string]string{
	"notebook/internal/job/python/kernels.py": "jupyter", // Jupyter and a batch notebook start their kernels alike.
}

var comment = regexp.MustCompile(`(?m)(^|\s)(#|//) .*|"""(?s:.*?)"""`)

func TestOnlyAnAppsOwnFilesNameIt(t *testing.T) {
	require.Len(t, ownNames, len(All()))
	testbed.EachSource(t, func(name string, source []byte) {
		code := comment.ReplaceAllString(string(source), "")
		if name == "notebook/apps/apps.go" {
			code = regexp.MustCompile(`func All\(\).*`).ReplaceAllString(code, "")
		}
		for app, names := range ownNames {
			own := name == "notebook/apps/"+strings.ReplaceAll(app, "-", "")+".go" || path.Dir(name) == "notebook/internal/job/"+app
			if found := names.FindString(code); found != "" && !own && alsoIn[name] != app {
				t.Errorf("%s names %s, which belongs in the files of the app %s", name, found, app)
			}
		}
	})
}

func TestEachAppsFilesFitBesideThoseOfEveryJob(t *testing.T) {
	for _, app := range All() {
		require.Contains(t, job.Text(app.Files(), "main.sh"), "\nnbf_main() {")
		var sent []string
		for _, folder := range []fs.FS{job.Core, job.Agent, job.Python, job.Sampler, job.Handout, app.Files()} {
			names, err := fs.Glob(folder, "*")
			require.NoError(t, err)
			for _, name := range names {
				require.NotContains(t, sent, name, "beside %s", app.Interfaces()[0])
				sent = append(sent, name)
			}
		}
	}
}
