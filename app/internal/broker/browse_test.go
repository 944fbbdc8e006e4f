package broker

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

// namesIn has a slash after each folder's. They have been through JSON, as on their way to the window.
func namesIn(t *testing.T, listing notebook.Listing) (names []string) {
	t.Helper()
	text, err := json.Marshal(listing.Entries)
	require.NoError(t, err)
	var entries []notebook.Entry
	require.NoError(t, json.Unmarshal(text, &entries))
	for _, e := range entries {
		if e.IsFolder {
			e.Name += "/"
		}
		names = append(names, string(e.Name))
	}
	return names
}

func TestTheClustersFoldersAreListedAndSearchedWithNoJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.AddScratch(t)
	r.user.Run(t, `mkdir -p odd/{$'caf\351',locked,.venv} many; cd odd; chmod 0 locked; mkfifo pipe
		touch -- $'two\nlines' "it's \"\$(touch ran)\"" '-delete' 'a%20 b ' $'caf\351/inside'; ln -s ../many link; ln -s gone broken
		cd ../many; seq -f %070g 2100 | xargs touch
		mkdir -p ~/thesis/{.ipynb_checkpoints,a/b/c/d,env/share,'week 1'}; cd ~/thesis; ln -s .. up
		touch env/pyvenv.cfg env/share/example.ipynb .ipynb_checkpoints/x-checkpoint.ipynb a/b/c/d/too-deep.ipynb $'caf\351.ipynb'
		touch c1-17.out sent-17.ipynb sent-17-2.ipynb train-123456.ipynb
		touch -d '1 hour ago' 'week 1/lab-2.ipynb'; touch -d '2 hours ago' train.ipynb; touch -d '3 hours ago' a/b/c/deep.ipynb`)
	browse := func(at notebook.Path) notebook.Listing {
		listing, err := r.broker.Browse(r.patience(), r.caller(), r.cluster, at)
		require.NoError(t, err)
		return listing
	}

	odd := browse("~/odd/")
	require.Equal(t, notebook.Path("~/odd"), odd.Path.FromHome(odd.Home))
	require.False(t, odd.Partial)
	require.ElementsMatch(t, []string{"caf\xe9/", "locked/", ".venv/", "link/", "broken", "two\nlines", `it's "$(touch ran)"`, "-delete", "a%20 b "}, namesIn(t, odd))
	require.Equal(t, []string{"inside"}, namesIn(t, browse(odd.Path+"/caf\xe9")))
	for at, want := range map[notebook.Path]notebook.PathKind{
		"": notebook.PathFolder, "$SCRATCH": notebook.PathFolder, "odd/locked": notebook.PathUnreadable, "odd/two\nlines": notebook.PathFile,
		`odd/it's "$(touch ran)"`: notebook.PathFile, "odd/broken": notebook.PathMissing, "$UNSET/tmp": notebook.PathMissing, "odd\x00": notebook.PathMissing,
	} {
		require.Equal(t, want, browse(at).Kind, "%q", at)
	}
	many := browse("odd/link")
	require.Equal(t, odd.Path+"/link", many.Path)
	require.True(t, many.Partial)
	require.NotEmpty(t, many.Entries)
	require.LessOrEqual(t, len(many.Entries), notebook.MaxEntries)
	require.Empty(t, r.user.Run(t, "find . -name ran 2>/dev/null || true"))

	found, err := r.broker.Notebooks(r.patience(), r.caller(), r.cluster, "thesis")
	require.NoError(t, err)
	require.Equal(t, odd.Home+"/thesis", found.Path)
	require.Equal(t, []string{"week 1/lab-2.ipynb", "train.ipynb", "a/b/c/deep.ipynb"}, namesIn(t, found))
	r.wantJobs()
}
