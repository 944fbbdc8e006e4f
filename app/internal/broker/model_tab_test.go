package broker_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/tab"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
)

// A statusTab is the script in a signed-in page.
type statusTab struct {
	*laptop
	socket   *websocket.Conn
	messages chan tab.Message
	view     tab.View
}

func (l *laptop) openTab(opened session.Opened) *statusTab {
	address := port.Address(opened.Session.LocalPort)
	socket, _, err := websocket.Dial(l.ctx(), "ws://"+address+port.StatusPath, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: &http.Client{Transport: l.transport()}, HTTPHeader: http.Header{"Origin": {"http://" + address}},
	})
	l.NoError(err)
	l.Cleanup(func() { _ = socket.CloseNow() })
	l.NoError(socket.Write(l.ctx(), websocket.MessageText, []byte(apps.TabKey(tokenOf(opened)))))
	t := &statusTab{laptop: l, socket: socket, messages: make(chan tab.Message, 1000)}
	go func() {
		for m := (tab.Message{}); wsjson.Read(l.Context(), socket, &m) == nil; m = (tab.Message{}) {
			t.messages <- m
		}
	}()
	return t
}

func (t *statusTab) next() tab.Message {
	t.Helper()
	select {
	case m := <-t.messages:
		if m.View != nil {
			t.view = *m.View
		}
		return m
	case <-time.After(patience):
		t.Fatalf("the tab goes on showing %+v", t.view)
		return tab.Message{}
	}
}

func (t *statusTab) shows(wanted func(tab.View) bool) tab.View {
	t.Helper()
	for !wanted(t.view) {
		t.next()
	}
	return t.view
}

func (t *statusTab) ready() tab.View { return t.shows(func(v tab.View) bool { return v.Ready }) }

func (t *statusTab) banner(text string) tab.Banner {
	t.Helper()
	is := func(b tab.Banner) bool { return b.Text == text }
	banners := t.shows(func(v tab.View) bool { return slices.ContainsFunc(v.Banners, is) }).Banners
	return banners[slices.IndexFunc(banners, is)]
}

// click waits until the verb is offered. Values confirm it, even if there are none.
func (t *statusTab) click(verb tab.Verb, values map[string]string) {
	t.Helper()
	t.shows(func(v tab.View) bool {
		return slices.ContainsFunc(v.Buttons, func(b tab.Button) bool { return b.Verb == verb && !b.Busy })
	})
	t.NoError(wsjson.Write(t.ctx(), t.socket, tab.Request{Session: t.view.Session, Verb: verb, Confirmed: values != nil, Values: values}))
}

func (t *statusTab) dialog() *tab.Dialog {
	t.Helper()
	for {
		if m := t.next(); m.Dialog != nil {
			return m.Dialog
		}
	}
}

var confirmed = map[string]string{}

func TestATabGetsMoreTimeSwitchesAndStops(t *testing.T) {
	simulate(t, func(l *laptop) {
		opened := l.start("time", "17m")
		id, page := opened.Session.ID, l.openTab(opened)
		l.Equal("uni · 16 min left", page.ready().Item)
		l.Equal(tab.MoreTime, page.banner(l.awaitAlert(id, session.AlertTimeLow).Alerts[0].Message).Buttons[0].Verb)

		page.click(tab.MoreTime, nil)
		l.Equal("17 min", page.dialog().Fields[0].Value)
		page.click(tab.MoreTime, map[string]string{"time": "soon"})
		l.NotEmpty(page.dialog().Fields[0].Error)
		page.click(tab.MoreTime, map[string]string{"mem": "900G"})
		page.shows(func(v tab.View) bool {
			return slices.ContainsFunc(v.Banners, func(b tab.Banner) bool { return b.Tone == tab.Bad })
		})

		page.click(tab.MoreTime, confirmed)
		l.awaitAlert(id, session.AlertRenewalReady)
		page.click(tab.CancelRenewal, nil)
		l.eventually("the renewal to end", func() bool { return len(l.site.Live()) == 1 })
		page.click(tab.MoreTime, map[string]string{"time": "2h"})
		page.click(tab.Switch, nil)
		l.True(page.dialog().Danger)
		l.Equal(opened.Session.JobID, l.get(opened.URL))
		page.click(tab.Switch, confirmed)
		page.shows(func(v tab.View) bool { return v.Item == "uni · 1 h 59 min left" })

		page.click(tab.Stop, nil)
		page.dialog()
		l.False(l.session(id).StopWanted)
		page.click(tab.Stop, confirmed)
		l.awaitEnding(id, session.Stopped)
	})
}

func TestATabsSignInAsksInTheWindowOrSaysWhatToDo(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(secondFactor)
		page := l.openTab(l.start())
		l.site.Reset()
		page.click(tab.SignIn, nil)
		view := page.shows(func(v tab.View) bool { return len(v.Banners) == 2 })
		l.Contains(view.Banners[1].Hint, "Open the nbferry app")
		l.Equal(2, l.student.asked())

		ctx, closeWindow := context.WithCancel(l.ctx())
		attended := inBackground(func() error { return l.broker.Attend(ctx, l.caller()) })
		page.click(tab.SignIn, nil)
		l.Empty(page.ready().Banners)
		l.Equal(3, l.student.asked())
		closeWindow()
		l.ErrorIs(attended(), context.Canceled)
	})
}

func TestATabStartsItsProfileAgainAsThatIsToday(t *testing.T) {
	simulate(t, func(l *laptop) {
		request := l.startRequest()
		request.Profile = "Thesis"
		opened, err := l.broker.Start(l.ctx(), l.caller(), request)
		l.NoError(err)
		page := l.openTab(opened)
		page.ready()
		l.site.LastJob().End(scheduler.Preempted)
		page.banner(l.awaitEnding(opened.Session.ID, "preempted").Status)

		l.NoError(l.config.Settings.Update(func(all *settings.Settings) error {
			all.Clusters, all.Profiles = []settings.Cluster{l.cluster}, []settings.Profile{{Name: "Thesis", Cluster: "uni", Request: l.request("mem", "2G")}}
			return nil
		}))
		page.click(tab.StartAgain, nil)
		page.click(tab.StartAgain, nil)
		page.ready()
		sessions := l.snapshot().Sessions
		l.Len(sessions, 1, "the new session takes the old one's place")
		l.Equal(l.request("mem", "2G"), sessions[0].Request)
		l.Equal(sessions[0].JobID, l.get(opened.URL))
		l.Equal(2, l.site.Count(model.Submit))
	})
}
