package results

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// A cluster has one session's files, and its log.
type cluster struct {
	session session.Session
	files   map[string]string
	log     []session.LogChunk
}

func finished(files notebook.Files, texts map[string]string) *cluster {
	work := &session.Work{Kind: notebook.WorkNotebook, File: "thesis/train.ipynb", Files: files}
	return &cluster{session: session.Session{ID: "a", JobID: "4182", Profile: "Thesis", State: session.Ended, Work: work}, files: texts}
}

func (c *cluster) ReadJobFile(_ context.Context, _ session.Caller, _ session.ID, file session.JobFile, from notebook.Position) (session.FilePiece, error) {
	path := c.session.Path(file)
	text, found := c.files[path]
	if path != "" && !found {
		return session.FilePiece{}, session.JobFileMissing.About(path, "")
	}
	data := text[from.Offset:min(int64(len(text)), from.Offset+4)]
	return session.FilePiece{Session: c.session, Piece: notebook.Piece{Data: []byte(data), Size: int64(len(text))}}, nil
}

func (c *cluster) Logs(context.Context, session.Caller, session.ID, int64) (chunk session.LogChunk, _ error) {
	chunk, c.log = c.log[0], c.log[1:]
	return chunk, nil
}

func (c *cluster) download(t *testing.T, under string) (Saved, error) {
	return Job{Broker: session.ServiceOf(c)}.Download(t.Context(), c.session, under)
}

func contentsOf(t *testing.T, folder string) map[string]string {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		all[entry.Name()] = string(text)
	}
	return all
}

func codeOf(err error) session.Code {
	if p, ok := errors.AsType[*session.Problem](err); ok {
		return p.Code
	}
	return ""
}

func TestADownloadIsAnExactCopyInAFolderOfItsOwn(t *testing.T) {
	const output = "\x1b[32m 50%\r100%\x1b[0m\n\x00\xff token=0123456789abcdef0123456789abcdef\n"
	c := finished(notebook.Files{Result: "/a/train-4182.ipynb", Output: "/a/run.exe", Errors: "/b/run.exe"},
		map[string]string{"/a/train-4182.ipynb": "{}", "/a/run.exe": output, "/b/run.exe": "warning\n"})
	under := filepath.Join(t.TempDir(), "Downloads")
	first, err := c.download(t, under)
	require.NoError(t, err)
	require.Equal(t, Saved{Folder: filepath.Join(under, "train-4182"), Files: []string{"train-4182.ipynb", "output.txt", "errors.txt"}}, first)

	require.NoError(t, os.WriteFile(filepath.Join(under, "train-4182 (2)"), []byte("mine"), 0o600))
	c.files["/a/run.exe"], c.files["/b/run.exe"] = "", ""
	second, err := c.download(t, under)
	require.NoError(t, err)
	require.Equal(t, filepath.Join(under, "train-4182 (3)"), second.Folder)
	require.Equal(t, map[string]string{"train-4182.ipynb": "{}", "output.txt": ""}, contentsOf(t, second.Folder))
	require.Equal(t, map[string]string{"train-4182.ipynb": "{}", "output.txt": output, "errors.txt": "warning\n"}, contentsOf(t, first.Folder))
}

func TestADownloadSavesWhatIsLeftAndMakesNoFolderForNothing(t *testing.T) {
	c, under := finished(notebook.Files{Result: "/a.ipynb", Output: "/a.out"}, map[string]string{"/a.out": "done\n"}), t.TempDir()
	saved, err := c.download(t, under)
	require.NoError(t, err)
	require.Equal(t, []string{"output.txt"}, saved.Files)
	require.Equal(t, []session.Problem{*session.JobFileMissing.About("/a.ipynb", "")}, saved.Missing)

	_, err = c.download(t, filepath.Join(saved.Folder, "output.txt"))
	require.Equal(t, session.DownloadUnwritable, codeOf(err))

	c.files, under = nil, t.TempDir()
	_, err = c.download(t, under)
	require.Equal(t, session.JobFileMissing, codeOf(err))
	c.session.Work.Files, c.log = notebook.Files{}, []session.LogChunk{{Next: 1}}
	_, err = c.download(t, under)
	require.Equal(t, session.NothingToDownload, codeOf(err))
	require.Empty(t, contentsOf(t, under))
}

func TestAJobWithNoOutputFileHasItsWholeLogSavedOrNone(t *testing.T) {
	for folder, work := range map[string]*session.Work{
		"Thesis-4182": nil,
		"job-4182":    {File: "job.sh", Files: notebook.Files{Output: "/dev/null"}},
	} {
		c, under := finished(notebook.Files{}, nil), t.TempDir()
		c.session.Work, c.log = work, []session.LogChunk{{Text: "epoch 1\n", Next: 8, More: true}, {Next: 8}}
		_, err := c.download(t, under)
		require.Equal(t, session.JobFileCutOff, codeOf(err))
		require.Empty(t, contentsOf(t, under))

		c.log = []session.LogChunk{{Text: "epoch 1\n", Next: 8, More: true}, {Text: "epoch 2\n", Next: 16}}
		_, err = c.download(t, under)
		require.NoError(t, err)
		require.Equal(t, map[string]string{"output.txt": "epoch 1\nepoch 2\n"}, contentsOf(t, filepath.Join(under, folder)))
	}
}

func TestANotebookOverTheLimitIsRefusedAtItsFirstPiece(t *testing.T) {
	for _, sizes := range [][]int64{{MaxNotebook + 1}, {MaxNotebook, MaxNotebook + 1, MaxNotebook + 1}} {
		s := finished(notebook.Files{Result: "/a.ipynb"}, nil).session
		broker := &session.Service{ReadJobFile: func(context.Context, session.Caller, session.ID, session.JobFile, notebook.Position) (session.FilePiece, error) {
			piece := notebook.Piece{Data: []byte("{"), Size: sizes[0]}
			sizes = sizes[1:]
			return session.FilePiece{Session: s, Piece: piece}, nil
		}}
		_, _, err := Job{Broker: broker}.Notebook(t.Context())
		require.Equal(t, session.ResultTooLarge, codeOf(err))
	}
}

func TestANameCanBeHeldAnywhereAndLeadsNowhereElse(t *testing.T) {
	for name, want := range map[string]string{
		"thèse 2.b": "thèse 2.b", `..\..\a:b?`: `_.._a_b_`, "..": "nbferry", ".hidden. ": "hidden", "NUL": "_NUL", "com1 .old": "_com1 .old",
		"console": "console", "a\u202egpj\n\xff": "a_gpj__", "a" + strings.Repeat("é", 200): "a" + strings.Repeat("é", 29),
	} {
		require.Equal(t, want, safeName(name))
	}
	rapid.Check(t, func(t *rapid.T) {
		name := safeName(string(rapid.SliceOf(rapid.SampledFrom([]byte("./\\: \x00nul\xc3\xa9"))).Draw(t, "name")))
		require.True(t, filepath.IsLocal(name) && filepath.Base(name) == name && name[0] != '.' && utf8.ValidString(name), name)
	})
}
