package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func storeWith(t testing.TB, text string) (dir, path string) {
	t.Helper()
	dir = t.TempDir()
	path = filepath.Join(dir, files[0])
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, path
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestStoreOfANewerReleaseIsLeftAlone(t *testing.T) {
	const text = `{"version": 2, "sessions": ["another shape"]}`
	dir, path := storeWith(t, text)
	_, _, err := Open(dir, func(error) {})
	if expect.Problem(t, err, session.StoreTooNew); read(t, path) != text {
		t.Error("the file was changed")
	}
}

func TestDamagedStoreIsSetAsideUnchanged(t *testing.T) {
	for _, text := range []string{
		"", "\x00\x00\x00\x00", "{}", "null", `{"version": 1, "sessions": {"bcdfgh": {"id": "bcdfgh"}}}`,
		`{"version": 1, "sessions": {"../x": {"id": "../x", "jobs": [{"number": 1}]}}}`,
		`{"version": 1, "sessions": {"bcdfgh": {"id": "bcdfgh", "attached": {}}}}`,
	} {
		dir, path := storeWith(t, text)
		s, notices, err := Open(dir, func(error) {})
		aside, _ := filepath.Glob(path + ".damaged-*")
		if err != nil || len(s.Records()) > 0 || len(notices) != 1 || len(aside) != 1 {
			t.Fatalf("%q gives %v and %v, with %v aside", text, notices, err, aside)
		}
		if !strings.Contains(notices[0].Message, aside[0]) || read(t, aside[0]) != text {
			t.Errorf("%q is kept as %q: %s", text, read(t, aside[0]), notices[0].Message)
		}
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, notices, err := Open(dir, func(error) {})
	require.NoError(t, err)
	require.Empty(t, notices)
	t.Cleanup(s.Close)
	return s
}

func record(id session.ID, profile string) machine.Record {
	return machine.Record{ID: id, Profile: profile, Jobs: []machine.Job{{Number: 1}}}
}

func profiles(records []*machine.Record) map[session.ID]string {
	all := map[session.ID]string{}
	for _, r := range records {
		all[r.ID] = r.Profile
	}
	return all
}

// crashed is a copy of a state folder, as a process that is killed now would leave it.
func crashed(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func TestEveryChangeOutlastsACrashAndALineThatWasCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		require.Nil(t, s.Save(record("first", "old")))
		time.Sleep(2 * rewriteDelay)
		require.Nil(t, s.Save(record("first", "new")))
		file, err := os.OpenFile(filepath.Join(dir, journal), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		_, err = file.WriteString("\n" + `{"session":{"id":"first","prof`)
		require.NoError(t, errors.Join(err, file.Close()))
		require.Nil(t, s.Save(record("second", "")))
		s.Remember(t.Context(), "uni=@login:0", func(m *ClusterMemory) { m.OnScratch = true })

		want, after := map[session.ID]string{"first": "new", "second": ""}, crashed(t, dir)
		require.Equal(t, want, profiles(Read(after)))
		again := open(t, after)
		require.Equal(t, want, profiles(again.Records()))
		require.True(t, again.Memory("uni=@login:0").OnScratch)

		s.Delete("second")
		s.Forget("uni")
		again = open(t, crashed(t, dir))
		require.Zero(t, again.Memory("uni=@login:0"))
		require.Equal(t, map[session.ID]string{"first": "new"}, profiles(again.Records()))
	})
}

func TestAJournalThatCannotBeReadIsNotTakenForNone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, journal), 0o700))
	_, _, err := Open(dir, func(error) {})
	expect.Problem(t, err, session.LocalDisk)
}

func TestWhatWasReplacedOrDeletedSoonLeavesTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		require.Nil(t, s.Save(record("first", "secret")))
		require.Nil(t, s.Save(record("first", "public")))
		require.Nil(t, s.Save(record("second", "secret")))
		s.Delete("second")
		time.Sleep(2 * rewriteDelay)
		require.NoFileExists(t, filepath.Join(dir, journal))
		for _, name := range files {
			require.Contains(t, read(t, filepath.Join(dir, name)), "public")
			require.NotContains(t, read(t, filepath.Join(dir, name)), "secret")
		}
	})
}

func TestASaveWritesOnlyItsOwnSessionAndOnlyIfThatHasChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		require.Nil(t, s.Save(record("other", "")))
		require.Nil(t, s.Save(record("first", "old")))
		s.Close()
		before := read(t, filepath.Join(dir, files[0]))

		s = open(t, dir)
		require.Nil(t, s.Save(record("first", "old")))
		require.NoFileExists(t, filepath.Join(dir, journal))
		require.Nil(t, s.Save(record("first", "new")))
		require.Equal(t, before, read(t, filepath.Join(dir, files[0])))
		require.NotContains(t, read(t, filepath.Join(dir, journal)), "other")
	})
}

func TestAChangeThatCannotBeWrittenIsKeptUntilItCanBe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "state")
		failing := make(chan bool, 10)
		s, _, err := Open(dir, func(err error) { failing <- err != nil })
		require.NoError(t, err)
		defer s.Close()
		require.NoError(t, os.Remove(dir))
		expect.Problem(t, s.Save(record("first", "kept")), session.LocalDisk)
		time.Sleep(time.Minute)
		expect.Problem(t, s.Save(record("first", "kept")), session.LocalDisk)

		require.NoError(t, os.Mkdir(dir, 0o700))
		time.Sleep(2 * rewriteDelay)
		require.Nil(t, s.Problem())
		require.Equal(t, []bool{true, false}, []bool{<-failing, <-failing})
		require.Empty(t, failing)
		require.Equal(t, map[session.ID]string{"first": "kept"}, profiles(Read(dir)))
	})
}

func TestAForgottenClusterIsNotRememberedByWorkThatWasUnderWay(t *testing.T) {
	s := open(t, t.TempDir())
	life, end := context.WithCancel(t.Context())
	end()
	s.Remember(life, "uni=@login:0", func(m *ClusterMemory) { m.OnScratch = true })
	s.KeepProfilePort(life, "uni=@login:0", 0, ProfilePort{Number: 20000})
	require.Zero(t, s.Memory("uni=@login:0"))
}
