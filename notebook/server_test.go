package notebook

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
)

const (
	sampleToken = "0a1b2c3d4e5f"
	longName    = "c101.int.site.example"
)

// shapes maps each heading of apps/testdata/jupyter-urls.txt to the lines under it.
func shapes(t testing.TB) map[string]string {
	t.Helper()
	all, err := os.ReadFile("apps/testdata/jupyter-urls.txt")
	require.NoError(t, err)
	found := map[string]string{}
	for _, section := range strings.Split(string(all), "\n## ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		found[title] = text
	}
	return found
}

var logPrefix = regexp.MustCompile(`\[I [^\]]*\]`)

// disguises are the ways in which any shape can arrive.
var disguises = map[string]func(string) string{
	"plain": func(s string) string { return s },
	"CR LF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"coloured": func(s string) string {
		s = logPrefix.ReplaceAllString(s, "\x1b[32m$0\x1b[m")
		return strings.NewReplacer("http:", "\x1b[1mhttp:", "\n", "\x1b[0m\n").Replace(s)
	},
	"translated": func(s string) string {
		return "Le notebook Jupyter est lancé à\u00a0:\n" + strings.NewReplacer("The Jupyter Notebook is running at", "Jupyter 正在运行", " or http", " ou http").Replace(s)
	},
}

// siteWith stands in for a login node that has these runtime files of Jupyter's.
func siteWith(runtimeFiles ...string) Site {
	return Site{Scheduler: slurm(), Shell: func(_ context.Context, script string) (scheduler.Output, error) {
		mark, _, _ := strings.Cut(strings.TrimPrefix(script, "mark="), "\n")
		var out strings.Builder
		for _, file := range runtimeFiles {
			out.WriteString("\n" + mark + " runtime\n" + file)
		}
		return scheduler.Output{Stdout: out.String() + "\n" + mark + " end\n"}, nil
	}}
}

func TestEveryShapeOfURL(t *testing.T) {
	const runtimeFile = `{"hostname": "0.0.0.0", "port": 8889, "base_url": "/", "token": "` + sampleToken + `"}`
	wants := map[string]struct {
		// hosts are those of a job on the node n1, and pastedHost is where Attach goes.
		hosts       []string
		pastedHost  string
		port        int
		runtimeFile string
		refusal     error
	}{
		"notebook 5.5":         {hosts: []string{"n1", "c101"}, pastedHost: "c101", port: 8888},
		"notebook 5.7":         {hosts: []string{"n1", "c101"}, pastedHost: "c101", port: 8888},
		"notebook 6":           {hosts: []string{"n1", longName}, pastedHost: longName, port: 8888},
		"jupyter_server 2:":    {hosts: []string{"n1"}, pastedHost: longName, port: 8889, runtimeFile: runtimeFile},
		"jupyter_server 2.20":  {hosts: []string{"n1"}, pastedHost: "127.0.0.1", port: 8888},
		"the user's config":    {refusal: apps.ErrNoToken},
		"the wrapper was not ": {refusal: apps.ErrNoURL},
	}
	all, node := shapes(t), "n1"
	require.Len(t, all, len(wants))
	for title, want := range wants {
		var shape string
		for heading, text := range all {
			if strings.HasPrefix(heading, title) {
				shape = text
			}
		}
		require.NotEmpty(t, shape, title)
		for name, disguise := range disguises {
			t.Run(title+"/"+name, func(t *testing.T) {
				output := disguise(shape)
				require.NotContains(t, Redact(output, ""), sampleToken)
				pasted, token, err := siteWith(want.runtimeFile).FindServer(t.Context(), output)
				located := locateServer(node, output, []string{want.runtimeFile}, sampleToken)
				require.Equal(t, want.refusal, err)
				if want.refusal != nil {
					require.Nil(t, located)
					return
				}
				require.Equal(t, &apps.Server{Hosts: want.hosts, Port: want.port, Base: "/"}, located)
				require.Equal(t, apps.Server{Hosts: []string{want.pastedHost}, Port: want.port, Base: "/"}, pasted)
				require.Equal(t, sampleToken, token)

				// A read can end anywhere. It then finds the right server, or none yet.
				for end := range len(output) {
					if early := locateServer(node, output[:end], nil, sampleToken); early != nil {
						require.Equal(t, located, early)
					}
				}
			})
		}
	}
}

func TestAnotherServersURLIsNotTheJobs(t *testing.T) {
	const output = "http://c2:8888/lab?token=someoneelses\nhttp://c1:9001/mine/lab/tree/a.ipynb?token=" + sampleToken + "\n"
	require.Equal(t, &apps.Server{Hosts: []string{"c1"}, Port: 9001, Base: "/mine/"}, locateServer("c1", output, nil, sampleToken))
	require.Nil(t, locateServer("c1", output, nil, ""))
}

func TestHiddenTokenNeedsExactlyOneRuntimeFile(t *testing.T) {
	const pasted = "http://c1:8888/lab?token=..."
	file := func(host, token string) string {
		return `{"hostname": "` + host + `", "port": 8888, "token": "` + token + `"}`
	}
	_, token, err := siteWith(file("c2", "other"), file("c1.site", "mine"), "damaged").FindServer(t.Context(), pasted)
	require.NoError(t, err)
	require.Equal(t, "mine", token)
	for _, files := range [][]string{nil, {file("c1", "old"), file("c1", "new")}} {
		_, _, err := siteWith(files...).FindServer(t.Context(), pasted)
		require.ErrorIs(t, err, apps.ErrTokenHidden)
	}
}
