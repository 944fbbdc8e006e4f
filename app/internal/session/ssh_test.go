package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Users keep these in their editors and configs, so they must never change.
func TestAProfilesAliasIsPlainAndItsOwn(t *testing.T) {
	for name, want := range map[string]SSHAlias{"Thesis": "nbferry-thesis", "ml_2-b": "nbferry-ml_2-b", "Thèse 1": "nbferry-these-1-f7a9b2"} {
		assert.Equal(t, want, ProfileAlias(name))
	}
	seen := map[SSHAlias]string{}
	for _, name := range []string{"a b", "a-b", "a.b", "a  b", "à-b", "논문", "과제", "*", "$(id)", `a"b`, "%h", "a@b", "a+b", "a/b"} {
		alias := ProfileAlias(name)
		assert.Regexp(t, `^nbferry-[a-z0-9][a-z0-9_-]*$`, alias)
		assert.Empty(t, seen[alias], name)
		seen[alias] = name
	}
}

func TestAProfilesAliasLeadsToItsOldestLiveServer(t *testing.T) {
	all := Snapshot{Sessions: []Session{
		{ID: "newer", Profile: "Thesis", State: Ready},
		{ID: "older", Profile: "thesis", State: Reconnecting},
		{ID: "none", State: Ready},
		{ID: "batch", Profile: "Thesis", State: Running, Work: &Work{}},
		{ID: "going", Profile: "Thesis", State: NeedsSignIn, StopWanted: true},
		{ID: "ended", Profile: "Thesis", State: Ended},
	}}
	for _, s := range all.Sessions {
		want := map[bool]SSHAlias{true: "nbferry-thesis", false: "nbferry-job-" + SSHAlias(s.ID)}[s.ID == "older"]
		assert.Equal(t, want, all.AliasOf(s))
		found, _ := all.SessionAt(want)
		assert.Equal(t, s.ID, found.ID)
	}
	_, found := all.SessionAt("nbferry-")
	assert.False(t, found)
}
