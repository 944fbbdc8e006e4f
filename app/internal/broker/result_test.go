package broker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/pages"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

// drawsNoise shows a figure that takes several pieces to fetch.
const drawsNoise = `import os, struct, zlib
from IPython.display import Image
def chunk(kind, data): return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
rows = b"".join(b"\0" + os.urandom(3 * 900) for _ in range(700))
header = struct.pack(">IIBBBBB", 900, 700, 8, 2, 0, 0, 0)
Image(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))`

func TestAResultIsShownWhileItRunsAndAfterItFailsAndIsDownloaded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.Override(t, "execute.py", "SAVE_SECONDS", "0.5")
	s := r.submit(r.fromLaptop(smallRequest(), "thèse 2.ipynb", notebookOf(
		drawsNoise, "import time\nwhile not os.path.exists('go'):\n    print('waiting'); time.sleep(0.3)", "1 / 0", "print('never')")))
	job := results.Job{Broker: session.ServiceOf(r.broker), Caller: r.caller(), ID: s.ID}
	server := pages.NewServer(port.TCP)
	defer server.Close()
	browser := testbed.Browser(t)
	view := func(want string) {
		t.Helper()
		text, stood, err := job.Notebook(r.patience())
		r.must(err)
		page, err := pages.Notebook(text, stood)
		r.must(err)
		link, err := server.ResultLink(page)
		r.must(err)
		tab := browser.Open(link)
		require.Contains(t, tab.Text(), want)
		require.Equal(t, 900, testbed.Eval[int](tab, "document.images[0].naturalWidth"))
	}
	r.awaitPrinted(s.ID, "waiting\nwaiting\nwaiting\nwaiting\nwaiting\n")
	r.until(s.ID, "the executed copy", func(s session.Session) bool { return s.Work.Result != "" })
	view("It had reached cell 2 of 4")

	r.user.WriteFile(t, "go", "")
	s = r.awaitExit(s.ID, session.WorkFailed, 1)
	view("Error in cell 3 of 4 ZeroDivisionError: division by zero")
	saved, err := job.Download(r.patience(), s, t.TempDir())
	r.must(err)
	require.Equal(t, []string{filepath.Base(s.Work.Result), "output.txt"}, saved.Files)
	for i, original := range []string{s.Work.Result, s.Work.Output} {
		want, err := os.ReadFile(r.user.Path(filepath.Base(original)))
		r.must(err)
		got, err := os.ReadFile(filepath.Join(saved.Folder, saved.Files[i]))
		r.must(err)
		require.True(t, string(want) == string(got), "%s differs", saved.Files[i])
	}

	r.user.Run(t, "chmod 0 "+testbed.Quote(s.Work.Result))
	_, _, err = job.Notebook(r.patience())
	expect.Problem(t, err, session.JobFileUnreadable)
}
