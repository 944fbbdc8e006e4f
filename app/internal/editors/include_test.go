package editors

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const usersOwn = "ServerAliveInterval 7\n\nHost uni\n  HostName login.example.org\n  User ada\n\nHost *\n  ControlMaster auto\n  ProxyJump gate\n"

// configs are as users have them, and each gives what stands before the old text once the line is added.
var configs = map[string]struct{ text, added string }{
	"plain":            {usersOwn, Line + "\n"},
	"empty":            {"", Line + "\n"},
	"CRLF":             {strings.ReplaceAll(usersOwn, "\n", "\r\n"), Line + "\r\n"},
	"no final newline": {strings.TrimSpace(usersOwn), Line + "\n"},
	"one line":         {"Host uni", Line + "\n"},
	"Windows-1252":     {"# cl\xe9 priv\xe9e\n" + usersOwn, Line + "\n"},
	"Match first":      {"Match host nowhere\n  User nobody\n" + usersOwn, Line + "\n"},
	"commented out":    {"# " + Line + "\n" + usersOwn, Line + "\n"},
}

func TestTheLineGoesInAndOutWithEveryOtherByteKept(t *testing.T) {
	for name, c := range configs {
		t.Run(name, func(t *testing.T) {
			d := withCode(t)
			config := d.put("~/.ssh/config", c.text)
			require.True(t, d.plan("").NeedsLine)
			require.Equal(t, c.text, d.read(config))
			for range 2 {
				require.NoError(t, d.AddLine(config))
				require.Equal(t, c.added+c.text, d.read(config))
			}
			require.False(t, d.plan("").NeedsLine)

			changed, err := d.RemoveLine()
			require.NoError(t, err)
			require.Equal(t, []string{config}, changed)
			require.Equal(t, c.text, d.read(config))
			require.NoFileExists(t, d.HostsFile())
			require.NoFileExists(t, d.path("~/state/ssh-config.backup"))
		})
	}
}

func TestAnyTextComesBack(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\uFEFF", "\n", "\r\n", "\r", " ", "#", "Host a", "Match all", "Include other", "\xe9"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		added := withLine([]byte(text))
		require.True(t, hasLine(added))
		require.Equal(t, text, string(withoutLine(added)))
		require.Equal(t, strings.HasPrefix(text, "\uFEFF"), strings.HasPrefix(string(added), "\uFEFF"))
	})
}

func TestAConfigThatWasMadeForTheLineGoesWithItUnlessItHasGrown(t *testing.T) {
	d := withCode(t)
	changed, err := d.RemoveLine()
	require.NoError(t, err)
	require.Empty(t, changed)
	require.NoDirExists(t, d.State)

	require.NoError(t, d.AddLine(d.UserConfig()))
	require.Equal(t, Line+"\n", d.read(d.UserConfig()))
	_, err = d.RemoveLine()
	require.NoError(t, err)
	require.NoFileExists(t, d.UserConfig())

	require.NoError(t, d.AddLine(d.UserConfig()))
	d.put("~/.ssh/config", Line+"\n"+usersOwn)
	_, err = d.RemoveLine()
	require.NoError(t, err)
	require.Equal(t, usersOwn, d.read(d.UserConfig()))
}

func TestALineThatAHostWasPutAboveMovesBackToTheTop(t *testing.T) {
	d := withCode(t)
	config := d.put("~/.ssh/config", "Host new\n  User me\n"+Line+"\n"+usersOwn)
	require.True(t, d.plan("").NeedsLine)
	require.NoError(t, d.AddLine(config))
	require.Equal(t, Line+"\nHost new\n  User me\n"+usersOwn, d.read(config))
}

func TestANoIsKeptUntilTheLineIsThere(t *testing.T) {
	d := withCode(t)
	require.False(t, d.plan("").Declined)
	require.NoError(t, d.Decline())
	require.True(t, d.plan("").Declined)
	d.put("~/.ssh/config", "include = \"nbferry.conf\"\n")
	require.Equal(t, [2]bool{}, [2]bool{d.plan("").NeedsLine, d.plan("").Declined})
}

func TestALineWithACommentIsStillTheLine(t *testing.T) {
	d := withCode(t)
	config := d.put("~/.ssh/config", Line+" # for my editor\r\n"+usersOwn)
	require.False(t, d.plan("").NeedsLine)
	_, err := d.RemoveLine()
	require.NoError(t, err)
	require.Equal(t, usersOwn, d.read(config))
}

func TestAUsersOwnFileOfTheSameNameIsNeitherReplacedNorDeleted(t *testing.T) {
	d := withCode(t)
	own := d.put("~/.ssh/"+hostsName, usersOwn)
	require.Equal(t, HostsNotOwn, d.refusal("").Code)
	_, err := d.RemoveLine()
	require.NoError(t, err)
	require.Equal(t, usersOwn, d.read(own))
}

func TestAConfigThatCannotTakeTheLineIsLeftAlone(t *testing.T) {
	for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
		d := withCode(t)
		text, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(usersOwn)
		config := d.put("~/.ssh/config", text)
		assert.Equal(t, ConfigUTF16, d.refusal("").Code)
		assert.Equal(t, ConfigUTF16, problemIn(t, d.AddLine(config)).Code)
		assert.Equal(t, text, d.read(config))
	}

	d := withCode(t)
	config := d.put("~/.ssh/config", usersOwn)
	require.NoError(t, os.Chmod(config, 0o400))
	p := problemIn(t, d.AddLine(config))
	require.Equal(t, ConfigLocked, p.Code)
	require.Equal(t, Line, p.Detail)
	require.Equal(t, usersOwn, d.read(config))

	// Its own file stays for as long as a line leads to it.
	require.NoError(t, os.Chmod(config, 0o600))
	_, err := d.AddLineFor(t.Context(), "", thesis)
	require.NoError(t, err)
	require.NoError(t, os.Chmod(config, 0o400))
	_, err = d.RemoveLine()
	require.Equal(t, ConfigLocked, problemIn(t, err).Code)
	require.FileExists(t, d.HostsFile())
	require.NoError(t, os.Chmod(config, 0o600))
}

func TestTheFileThatTheEditorsSettingsNameGetsTheLine(t *testing.T) {
	d := withCode(t)
	other := d.put("~/work/ssh config", usersOwn)
	for _, spelt := range []string{strconv.Quote(other), `"~/work/ssh config"`} {
		d.put("~/config/Code/User/settings.json", "\uFEFF{\r\n // mine\r\n \"a\": [1,], /* b */ \"remote.SSH.configFile\": "+spelt+",\r\n} // end")
		require.Equal(t, other, d.plan("").Config)
	}
	config, err := d.AddLineFor(t.Context(), "", thesis)
	require.NoError(t, err)
	require.Equal(t, other, config)
	require.NoFileExists(t, d.UserConfig())

	for _, text := range []string{`{"remote.SSH.configFile": ""}`, `{// "remote.SSH.configFile": "~/x"` + "\n}", `{"remote.SSH.configFile": 3}`, "{", ""} {
		d.put("~/config/Code/User/settings.json", text)
		require.Equal(t, d.UserConfig(), d.plan("").Config, text)
	}
	_, err = d.RemoveLine()
	require.NoError(t, err)
	require.Equal(t, usersOwn, d.read(other))
}

func TestSeveralAtOnceAddOneLine(t *testing.T) {
	d := withCode(t)
	config := d.put("~/.ssh/config", usersOwn)
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() { assert.NoError(t, d.AddLine(config)) })
	}
	all.Wait()
	require.Equal(t, Line+"\n"+usersOwn, d.read(config))
}

func TestOnlyTheCopyThatTheHostsUseTakesTheLineAway(t *testing.T) {
	d := withCode(t)
	config, err := d.AddLineFor(t.Context(), "", thesis)
	require.NoError(t, err)
	require.NoError(t, d.RemoveLineOf(filepath.FromSlash("/usr/bin/nbferry")))
	require.FileExists(t, config)
	require.NoError(t, d.RemoveLineOf(filepath.FromSlash("/opt/nbferry")))
	require.NoFileExists(t, config)
}
