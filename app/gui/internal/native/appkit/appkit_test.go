package appkit

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func drained[T any](events <-chan T) (all []T) {
	for len(events) > 0 {
		all = append(all, <-events)
	}
	return all
}

func TestNoCallWaitsForTheWindow(t *testing.T) {
	for i := range 100 {
		Launch(strconv.Itoa(i))
		Quit()
	}
	require.Equal(t, []string{"0", "1", "2"}, drained(Launches())[:3])
	require.Len(t, drained(Quits()), 1)
}

func TestALogoutWaitsForTheTidyingButNotForEver(t *testing.T) {
	defer onLogout.Store(nil)
	LogOut()
	for takes, waited := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: logoutLimit} {
		synctest.Test(t, func(t *testing.T) {
			OnLogout(func() { time.Sleep(takes) })
			began := time.Now()
			LogOut()
			require.Equal(t, waited, time.Since(began))
			time.Sleep(takes)
		})
	}
}

func TestAClickLeadsToWhatItsNotificationWasAbout(t *testing.T) {
	var done []string
	notify := func(title, body, does string) { OnClick(title, body, func() { done = append(done, does) }) }
	notify("Thesis", "Ready", "open the first")
	notify("Course", "Ready", "open the course")
	notify("Thesis", "Ready", "open the second")
	notify("Thesis", "10 min left", "renew")
	Click("Thesis", "Ready")
	Click("Course", "Ready")
	require.Equal(t, []string{"open the second", "open the course"}, done)
	require.Empty(t, Launches())

	for range maxNotifications {
		OnClick("Copied", "", nil)
	}
	Click("Copied", "")
	Click("Thesis", "10 min left")
	require.Len(t, done, 2)
	require.Equal(t, []string{"", ""}, drained(Launches()), "each shows the window")
}
