package app

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows/registry"
)

func useOwnEnvironment(t *testing.T) registry.Key {
	was := environmentKey
	environmentKey = `Software\nbferry-test-` + rand.Text()
	key, _, err := registry.CreateKey(registry.CURRENT_USER, environmentKey, registry.ALL_ACCESS)
	must(t, err)
	t.Cleanup(func() {
		_ = key.Close()
		_ = registry.DeleteKey(registry.CURRENT_USER, environmentKey)
		environmentKey = was
	})
	return key
}

func TestThePathGainsOneEntryAndIsThenAsItWas(t *testing.T) {
	const folder = `C:\Users\Zoé L\nbferry`
	t.Setenv("NBFERRY_TEST_USER", `C:\Users\Zoé L`)
	key, long := useOwnEnvironment(t), strings.Repeat(`%ProgramFiles%\한글;`, 1500)
	for before, after := range map[string]string{
		`C:\a`:                        `C:\a;` + folder,
		`;C:\a;;"C:\b;c";`:            `;C:\a;;"C:\b;c";` + folder + ";",
		long:                          long + folder + ";",
		folder + `-2`:                 folder + `-2;` + folder,
		`c:\users\ZOÉ l\nbferry\`:     "",
		`"` + folder + `";C:\a`:       "",
		`%NBFERRY_TEST_USER%\nbferry`: "",
	} {
		if after == "" {
			after = before
		}
		for kind, set := range map[uint32]func(name, text string) error{registry.SZ: key.SetStringValue, registry.EXPAND_SZ: key.SetExpandStringValue} {
			is := func(want string) {
				t.Helper()
				got, gotKind, err := key.GetStringValue("Path")
				must(t, err)
				require.Equal(t, want, got)
				require.Equal(t, kind, gotKind)
			}
			must(t, set("PATH", before))
			must(t, addToPath(folder))
			must(t, addToPath(folder))
			is(after)
			must(t, removeFromPath(folder))
			is(before)
		}
	}
}

func TestAUserWithNoPathHasNoneAfterwards(t *testing.T) {
	key := useOwnEnvironment(t)
	must(t, addToPath(`C:\a;b`))
	got, kind, _ := key.GetStringValue("Path")
	require.Equal(t, `"C:\a;b"`, got)
	require.EqualValues(t, registry.EXPAND_SZ, kind)
	must(t, removeFromPath(`C:\a;b`))
	_, _, err := key.GetStringValue("Path")
	require.ErrorIs(t, err, registry.ErrNotExist)
}

func TestAPathThatIsFullOrNoTextIsLeftAlone(t *testing.T) {
	key, full := useOwnEnvironment(t), strings.Repeat("x", longestVariable-2)
	must(t, key.SetStringValue("Path", full))
	require.ErrorContains(t, addToPath(`C:\a`), "as long as Windows allows")
	got, _, _ := key.GetStringValue("Path")
	require.Equal(t, full, got)

	must(t, key.SetStringsValue("Path", []string{`C:\b`, `C:\c`}))
	require.ErrorIs(t, addToPath(`C:\a`), registry.ErrUnexpectedType)
	list, _, _ := key.GetStringsValue("Path")
	require.Len(t, list, 2)
}
