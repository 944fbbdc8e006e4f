package store

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/session"
	"nbferry/testdata/hold"
)

func TestTheStoreOutlastsAScanner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s, _, err := Open(dir, func(err error) { t.Error(err) })
		require.NoError(t, err)
		require.Nil(t, s.Save(record("first", "a")))
		s.Close()

		hold.Briefly(t, filepath.Join(dir, files[0]))
		s, notices, err := Open(dir, func(err error) { t.Error(err) })
		require.NoError(t, err)
		require.Empty(t, notices)
		require.Nil(t, s.Save(record("second", "b")))
		hold.Briefly(t, filepath.Join(dir, journal))
		require.Nil(t, s.Save(record("third", "c")))
		hold.Briefly(t, filepath.Join(dir, files[1]))
		s.Close()
		require.NoFileExists(t, filepath.Join(dir, journal))
		require.Equal(t, map[session.ID]string{"first": "a", "second": "b", "third": "c"}, profiles(Read(dir)))
	})
}

func TestAStoreThatStaysOpenIsNeitherDamagedNorEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s, _, err := Open(dir, func(error) {})
		require.NoError(t, err)
		require.Nil(t, s.Save(record("first", "a")))
		time.Sleep(rewriteDelayMax)
		require.NoError(t, os.WriteFile(filepath.Join(dir, journal), nil, 0o600))
		held := hold.Open(t, filepath.Join(dir, journal), hold.Nothing)
		_, _, err = Open(dir, func(error) {})
		expect.Problem(t, err, session.FileInUse)
		require.Equal(t, "Another program has the file sessions.journal open.", s.Save(record("second", "b")).Message)

		held.Release()
		s.Close()
		require.Nil(t, s.Problem())
		require.Equal(t, map[session.ID]string{"first": "a", "second": "b"}, profiles(Read(dir)))
	})
}
