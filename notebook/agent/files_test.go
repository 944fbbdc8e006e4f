package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/tree"
)

// listed takes each entry as its kind's letter and its path.
func listed(entries ...string) (records []byte) {
	for _, e := range entries {
		records = fmt.Appendf(records, "%s\x00\x00%c\x001\x002\x00420\x00", e[1:], e[0])
	}
	return records
}

func TestNoListingFromTheClusterLeadsOutOfItsFolder(t *testing.T) {
	request := tree.ScanRequest{Names: []string{"d", "l"}, Hide: []string{".git"}, Limit: 4}
	entries, err := readEntries(listed("dd", "dd/.GIT", "fd/x", "ll"), request)
	require.NoError(t, err)
	require.Equal(t, tree.Excluded, entries[1].Kind)
	require.Equal(t, tree.Entry{Path: "d/x", Kind: tree.File, Stamp: tree.Stamp{Size: 1, ModifiedAt: 2, Mode: 0o644}}, entries[2])
	for _, bad := range []string{
		"f.bashrc", "dd fd/..", "dd dd/.. fd/../x", "dd fd/.", "dd fd/", "dd fd//x", "f/d", "fd/x", "ll fl/x", "fd fd/x", "dd dd", "ll dd",
		"dd dd/.git fd/.git/config", "?d", "dd fd/1 fd/2 fd/3 fd/4", "f",
	} {
		_, err := readEntries(listed(strings.Fields(bad)...), request)
		require.ErrorIs(t, err, ErrCutOff, bad)
	}
}
