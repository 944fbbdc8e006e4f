package session

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session/port"
	"nbferry/app/internal/session/tab"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

// dialStatus opens the websocket as a page at host would, whose own address is origin. It gives the status of a refusal.
func dialStatus(t *testing.T, localPort int, host, origin string) (*websocket.Conn, int) {
	t.Helper()
	// So many cookies do not fit into the port's first read.
	header := http.Header{"Origin": {origin}, "Cookie": {strings.Repeat("username-127-0-0-1=x; ", 1000)}}
	socket, response, err := websocket.Dial(t.Context(), "ws://"+localAddress(localPort)+port.StatusPath, &websocket.DialOptions{Host: host, HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	require.NotNil(t, response, err)
	if err == nil {
		t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, response.StatusCode
}

type statusSocket struct {
	*testing.T
	*websocket.Conn
}

func connectTab(t *testing.T, localPort int, key string) statusSocket {
	t.Helper()
	socket, _ := dialStatus(t, localPort, localAddress(localPort), "http://"+localAddress(localPort))
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(key)))
	return statusSocket{t, socket}
}

func (s statusSocket) next() (m tab.Message, err error) {
	ctx, cancel := context.WithTimeout(s.Context(), testbed.Patience)
	defer cancel()
	err = wsjson.Read(ctx, s.Conn, &m)
	return m, err
}

func (s statusSocket) until(wanted func(tab.Message) bool) tab.Message {
	s.Helper()
	for {
		m, err := s.next()
		if require.NoError(s, err); wanted(m) {
			return m
		}
	}
}

func (s statusSocket) ask(request tab.Request) { _ = wsjson.Write(s.Context(), s.Conn, request) }

func isView(m tab.Message) bool { return m.View != nil }

func TestOnlyTheSessionsOwnSignedInPageGetsItsButtons(t *testing.T) {
	o := newOffline(t)
	r := o.launched(record{Profile: "Thesis"}, "token")
	o.launched(record{Profile: "Course"}, "another")
	number, key := r.latest.get().LocalPort, notebook.TabKey("token")
	here, named := localAddress(number), fmt.Sprint("example.test:", number)
	for _, page := range [][2]string{{here, ""}, {here, "null"}, {here, "http://127.0.0.1:8888"}, {here, "https://" + here}, {named, "http://" + named}} {
		_, status := dialStatus(t, number, page[0], page[1])
		require.Equal(t, http.StatusForbidden, status, page)
	}
	stop := tab.Request{Session: string(r.id), Verb: tab.Stop, Confirmed: true}
	for _, wrong := range []string{"", "token", notebook.TabKey("another"), r.latest.get().KeyHash} {
		socket := connectTab(t, number, wrong)
		socket.ask(stop)
		m, err := socket.next()
		require.NoError(t, err)
		require.Equal(t, tab.Message{Refused: new(tabRefusal())}, m)
		_, err = socket.next()
		require.Error(t, err)
	}
	_, err := connectTab(t, number, strings.Repeat(key, 200)).next()
	require.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
	require.Greater(t, o.TabsIdle(), time.Hour)

	stored, err := os.ReadFile(filepath.Join(o.config.StateDir, storeFiles[0]))
	require.NoError(t, err)
	require.NotContains(t, string(stored), key)

	// The right page is asked first, and cannot do what is not offered, or do it to another session.
	socket := connectTab(t, number, key)
	socket.until(isView)
	require.Zero(t, o.TabsIdle())
	socket.ask(tab.Request{Session: "other", Verb: tab.Stop, Confirmed: true})
	socket.ask(tab.Request{Session: stop.Session, Verb: tab.StartAgain})
	socket.ask(tab.Request{Session: stop.Session, Verb: "quit", Confirmed: true})
	socket.ask(tab.Request{Session: stop.Session, Verb: tab.Stop})
	require.NotNil(t, socket.until(func(tab.Message) bool { return true }).Dialog)
	require.False(t, r.latest.get().Stop)
	socket.ask(stop)
	socket.until(func(m tab.Message) bool { return m.View.Item == "uni · Ended" })

	// It is turned away once the link has another token.
	o.launched(record{Profile: "Thesis"}, "new")
	socket.until(func(m tab.Message) bool { return m.Refused != nil })
}

func TestAnOpenTabKeepsADismissedSessionsPort(t *testing.T) {
	o := newOffline(t, func(c *Config) { c.Timing.Linger = time.Millisecond })
	ended := o.stopped(o.launched(record{}, "token"))
	socket := connectTab(t, ended.LocalPort, notebook.TabKey("token"))
	socket.until(isView)
	require.NoError(t, o.Dismiss(t.Context(), ended.ID))
	require.Empty(t, o.snapshot.get().Sessions)
	require.Contains(t, loadPage(t, "http://"+localAddress(ended.LocalPort)), "Stopped by you")
	require.NoError(t, socket.CloseNow())
	(&rig{TB: t}).wantClosed(localAddress(ended.LocalPort))
}

func TestStartAgainSaysThatTheSettingsCannotBeRead(t *testing.T) {
	o := newOffline(t, func(c *Config) { c.Settings = settings.NewFile(filepath.Join(t.TempDir(), "config.toml")) })
	require.NoError(t, os.WriteFile(o.settings.Path(), []byte("[[profile"), 0o600))
	ended := o.stopped(o.launched(record{}, "token"))
	socket := connectTab(t, ended.LocalPort, notebook.TabKey("token"))
	socket.ask(tab.Request{Session: string(ended.ID), Verb: tab.StartAgain})
	view := socket.until(func(m tab.Message) bool { return len(m.View.Banners) == 2 }).View
	require.Contains(t, view.Banners[1].Detail, "config.toml")
	require.Equal(t, []tab.Button{{Verb: tab.StartAgain, Label: "Start again"}}, view.Buttons)
}

func TestMoreTimeTakesOnlyWhatWasChangedAndWillDo(t *testing.T) {
	whole, perCore := smallRequest(), smallRequest()
	whole.Memory, perCore.Memory, perCore.MemoryPerCPU = scheduler.AllMemory, 0, 512
	for _, c := range []struct {
		from        notebook.Request
		name, typed string
		want        settings.Change
	}{
		{whole, "time", "2 h", settings.Change{"time": "2h"}},
		{whole, "mem", "1,5 Go", settings.Change{"mem": "1536M"}},
		{perCore, "mem-per-cpu", "1 GB", settings.Change{"mem-per-cpu": "1G"}},
		{whole, "setup", "rm -r ~", settings.Change{}},
		{whole, "mem", "16", nil},
		{whole, "time", "1:30", nil},
	} {
		_, dialog := askMoreTime(Session{Request: c.from}, settings.Cluster{}, &settings.Settings{}, tab.Request{})
		values := map[string]string{}
		for _, field := range dialog.Fields {
			values[field.Name] = field.Value
		}
		values[c.name] = c.typed
		next, dialog := askMoreTime(Session{Request: c.from}, settings.Cluster{}, &settings.Settings{}, tab.Request{Confirmed: true, Values: values})
		if c.want == nil {
			require.Contains(t, dialog.Fields[0].Error+dialog.Fields[1].Error, "unit", c.typed)
			continue
		}
		require.Nil(t, dialog, c.typed)
		require.Equal(t, c.want, settings.Between(c.from, next))
	}
}

func TestMoreTimeShowsAllThatItQueues(t *testing.T) {
	s := Session{Profile: "Thesis", Request: notebook.Request{Modules: []string{"python/3.11"}}}
	today := notebook.Request{Modules: []string{"python/3.12"}}
	today.CPUsPerTask, today.Memory, today.GPUs = 8, 2048, scheduler.GPUs{Count: 2}
	config := settings.Settings{Profiles: []settings.Profile{{Name: "Thesis", Request: today}}}
	_, dialog := askMoreTime(s, settings.Cluster{}, &config, tab.Request{})
	require.Contains(t, dialog.Lines, "What you enter here is for the new job only. The rest is as in the profile Thesis: 8 cores · 2 GPUs · python/3.12.")
	_, dialog = askMoreTime(s, settings.Cluster{}, &settings.Settings{}, tab.Request{})
	require.Contains(t, dialog.Lines, "The rest stays as it is now: python/3.11.")
}
