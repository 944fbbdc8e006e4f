package broker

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

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook/apps"
	"nbferry/testdata/testbed"
)

// dialStatus opens the websocket as a page at host would, whose own address is origin. It gives the status of a refusal.
func dialStatus(t *testing.T, localPort int, host, origin string) (*websocket.Conn, int) {
	t.Helper()
	// So many cookies do not fit into the port's first read.
	header := http.Header{"Origin": {origin}, "Cookie": {strings.Repeat("username-127-0-0-1=x; ", 1000)}}
	socket, response, err := websocket.Dial(t.Context(), "ws://"+port.Address(localPort)+port.StatusPath, &websocket.DialOptions{Host: host, HTTPHeader: header}) //nolint:bodyclose // Dial closes it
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
	socket, _ := dialStatus(t, localPort, port.Address(localPort), "http://"+port.Address(localPort))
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
	r := o.launched(machine.Record{Profile: "Thesis"}, "token")
	o.launched(machine.Record{Profile: "Course"}, "another")
	number, key := r.Latest().LocalPort, apps.TabKey("token")
	here, named := port.Address(number), fmt.Sprint("example.test:", number)
	for _, page := range [][2]string{{here, ""}, {here, "null"}, {here, "http://127.0.0.1:8888"}, {here, "https://" + here}, {named, "http://" + named}} {
		_, status := dialStatus(t, number, page[0], page[1])
		require.Equal(t, http.StatusForbidden, status, page)
	}
	stop := tab.Request{Session: string(r.id), Verb: tab.Stop, Confirmed: true}
	for _, wrong := range []string{"", "token", apps.TabKey("another"), r.Latest().KeyHash} {
		socket := connectTab(t, number, wrong)
		socket.ask(stop)
		m, err := socket.next()
		require.NoError(t, err)
		require.Equal(t, tab.Message{Refused: m.Refused, Proof: m.Proof}, m)
		require.Equal(t, i18n.Text("tab.refused"), m.Refused.Banner.Text)
		require.NotContains(t, fmt.Sprint(m.Refused), r.id)
		_, err = socket.next()
		require.Error(t, err)
	}
	_, err := connectTab(t, number, strings.Repeat(key, 200)).next()
	require.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err))
	require.Greater(t, o.TabsIdle(), time.Hour)

	require.Contains(t, stored(o.config.StateDir), r.Latest().KeyHash)
	require.NotContains(t, stored(o.config.StateDir), key)

	// The right page is asked first, and cannot do what is not offered, or do it to another session.
	socket := connectTab(t, number, key)
	socket.until(isView)
	require.Zero(t, o.TabsIdle())
	socket.ask(tab.Request{Session: "other", Verb: tab.Stop, Confirmed: true})
	socket.ask(tab.Request{Session: stop.Session, Verb: tab.StartAgain})
	socket.ask(tab.Request{Session: stop.Session, Verb: "quit", Confirmed: true})
	socket.ask(tab.Request{Session: stop.Session, Verb: tab.Stop})
	require.NotNil(t, socket.until(func(tab.Message) bool { return true }).Dialog)
	require.False(t, r.Latest().Stop)
	socket.ask(stop)
	socket.until(func(m tab.Message) bool { return m.View.Item == "uni · Ended" })

	// It is turned away once the link has another token.
	o.launched(machine.Record{Profile: "Thesis"}, "new")
	socket.until(func(m tab.Message) bool { return m.Refused != nil })
}

func TestAnOpenTabKeepsADismissedSessionsPort(t *testing.T) {
	o := newOffline(t, func(c *Config) { c.Timing.Linger = time.Millisecond })
	ended := o.stopped(o.launched(machine.Record{}, "token"))
	socket := connectTab(t, ended.LocalPort, apps.TabKey("token"))
	socket.until(isView)
	require.NoError(t, o.Dismiss(t.Context(), ended.ID))
	require.Empty(t, o.snapshot().Sessions)
	require.Contains(t, loadPage(t, "http://"+port.Address(ended.LocalPort)), "Stopped by you")
	require.NoError(t, socket.CloseNow())
	(&rig{TB: t}).wantClosed(port.Address(ended.LocalPort))
}

func TestStartAgainSaysThatTheSettingsCannotBeRead(t *testing.T) {
	o := newOffline(t, func(c *Config) { c.Settings = settings.NewFile(filepath.Join(t.TempDir(), "config.toml")) })
	require.NoError(t, os.WriteFile(o.config.Settings.Path(), []byte("[[profile"), 0o600))
	ended := o.stopped(o.launched(machine.Record{}, "token"))
	socket := connectTab(t, ended.LocalPort, apps.TabKey("token"))
	socket.ask(tab.Request{Session: string(ended.ID), Verb: tab.StartAgain})
	view := socket.until(func(m tab.Message) bool { return len(m.View.Banners) == 2 }).View
	require.Contains(t, view.Banners[1].Detail, "config.toml")
	require.Equal(t, []tab.Button{{Verb: tab.StartAgain, Label: "Start again"}}, view.Buttons)
}
