package settings

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/hold"
)

func TestAnUpdateOutlastsAScannerAndLosesNothingToAnEditor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fileWith(t, sample)
		hold.Briefly(t, f.Path())
		require.NoError(t, f.Update(addCluster("one")))
		hold.Briefly(t, f.Path()+".lock")
		require.NoError(t, f.Update(addCluster("two")))

		before := contentOf(t, f.Path())
		for _, allowed := range []uint32{hold.Nothing, hold.Reading} {
			editor := hold.Open(t, f.Path(), allowed)
			require.ErrorContains(t, f.Update(addCluster("three")), "another program has config.toml open")
			editor.Release()
			require.Equal(t, before, contentOf(t, f.Path()))
		}
	})
}
