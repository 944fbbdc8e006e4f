package notebook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/internal/remote"
)

func TestEveryFolderOnTheWayDecidesWhoCanReadASharedEnvironment(t *testing.T) {
	// Each is the mode, owner and group of /a, and then of /a/env.
	for steps, want := range map[string]Sharing{
		"drwxr-xr-x root root":                              {},
		"drwx--x--x ta ta, drwxr-xr-x. ta ta":               {},
		"drwx------ ta users, drwxr-xr-x ta users":          {ClosedAt: "/a"},
		"drwxr-x--- ta ta":                                  {ClosedAt: "/a"},
		"drwx-----x ta users":                               {ClosedAt: "/a"},
		"drwxrws--T root def-pi, drwxr-S--- ta def-pi":      {Groups: []string{"def-pi"}, ClosedAt: "/a/env"},
		"drwxrws--- root def-pi, drwxr-s--- ta def-pi":      {Groups: []string{"def-pi"}, ExposedAt: "/a"},
		"drwx--x---+ ta ta, drwxrwxr-x ta ta":               {AccessLists: []string{"/a"}},
		"drwxrwxrwt root root, drwxr-xr-x student students": {Owner: "student"},
	} {
		parts := []remote.Part{{Name: "folder", Text: "/a/env"}}
		for i, step := range strings.Split(steps, ", ") {
			parts = append(parts, remote.Part{Name: "step", Text: fmt.Sprintf("%s\n%s\n", strings.ReplaceAll(step, " ", "\n"), []string{"/a", "/a/env"}[i])})
		}
		if want.Folder = "/a/env"; want.Owner == "" {
			want.Owner, want.Mine = "ta", true
		}
		require.Equal(t, want, readSharing(parts, "ta", ""), steps)
	}
}
