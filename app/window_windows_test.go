package app

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/hold"
)

func TestAScannerOpensNoSecondWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &App{folders: folders{state: t.TempDir()}}
		lock, knock := filepath.Join(a.folders.state, "window.lock"), filepath.Join(a.folders.state, "window.knock")
		require.NoError(t, os.WriteFile(lock, nil, 0o600))
		hold.Briefly(t, lock)
		launches, release, err := a.ClaimWindow(t.Context(), "")
		require.NoError(t, err)
		defer release()

		require.NoError(t, os.WriteFile(knock, nil, 0o600))
		hold.Briefly(t, knock)
		file := filepath.Join(a.folders.state, "cours d'été.nbferry")
		_, _, err = a.ClaimWindow(t.Context(), file)
		require.ErrorIs(t, err, ErrWindowShown)
		require.Equal(t, file, <-launches)
	})
}
