package session

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
)

func TestAProfileGetsItsPortAgainOnlyIfThatIsFree(t *testing.T) {
	config, cluster := Config{StateDir: t.TempDir(), Vault: &memoryVault{}}, settings.Cluster{Name: "uni", Host: "127.0.0.1"}
	// Each session has a new broker, which dials nothing for one that is not cleared.
	portOf := func(profile, dir string) int {
		b, err := NewBroker(config)
		require.NoError(t, err)
		defer b.Close()
		r, err := b.add(record{ID: b.newID(), Cluster: cluster, Profile: profile, Request: settings.Request{Dir: dir}, Jobs: []job{{Number: 1}}}, nil)
		require.NoError(t, err)
		r.send(stopWished{})
		require.Equal(t, Ended, r.latest.get().session.State)
		return r.latest.get().LocalPort
	}
	// Any other test may take a free port, or draw the same one.
	sometimes := func(what string, holds func(profile string) bool) {
		for try := 0; !holds(fmt.Sprint(what, try)); try++ {
			require.Less(t, try, 3, what)
		}
	}
	sometimes("the same request gets the same port", func(profile string) bool {
		first := portOf(profile, "a")
		return portOf(profile, "b") != first && portOf(profile+"2", "a") != first && portOf(profile, "a") == first
	})
	sometimes("a port that is taken is replaced for good", func(profile string) bool {
		first := portOf(profile, "")
		squatter, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", first))
		if err != nil {
			return false
		}
		second := portOf(profile, "")
		require.NoError(t, squatter.Close())
		require.NotEqual(t, first, second)
		return portOf(profile, "") == second
	})
}
