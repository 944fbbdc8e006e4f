package broker

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// An offline is a broker whose sessions are never past their preflight, so that it dials nothing.
type offline struct {
	*testing.T
	*Broker
	config Config
}

func newOffline(t *testing.T, changes ...func(*Config)) *offline {
	o := &offline{T: t, config: Config{StateDir: t.TempDir(), Vault: new(model.Vault), Timing: new(timing.Default())}}
	for _, change := range changes {
		change(&o.config)
	}
	o.reopen()
	t.Cleanup(func() { _ = o.Close() })
	return o
}

func (o *offline) reopen() {
	b, err := New(o.config)
	require.NoError(o, err)
	o.Broker = b
}

// shut waits until a port can be bound again, as a process that another test is starting holds it for an instant.
func (o *offline) shut(number int) {
	require.NoError(o, o.Close())
	(&rig{TB: o}).wantClosed(port.Address(number))
}

// begun is a session that has a link, as a start has after its sign-in.
func (o *offline) begun(rec machine.Record) *runner {
	rec.ID, rec.CreatedAt, rec.Jobs = o.newID(), time.Now(), []machine.Job{{Number: 1, PlannedAt: time.Now()}}
	if rec.Cluster.Name == "" {
		rec.Cluster = settings.Cluster{Name: "uni", Host: "127.0.0.1"}
	}
	r, err := o.add(rec, nil)
	require.NoError(o, err)
	require.NoError(o, o.assignAddress(o.Context(), r))
	return r
}

// launched is begun for a session whose folder has been seen, with that token.
func (o *offline) launched(rec machine.Record, token string) *runner {
	r := o.begun(rec)
	r.Send(machine.FolderRead{Folder: notebook.Folder{Token: token}})
	return r
}

func (o *offline) stopped(r *runner) machine.Record {
	r.Send(machine.StopRequested{})
	require.Equal(o, session.Ended, r.Latest().Session.State)
	return r.Latest().Record
}

func (o *offline) wantLink(r *runner, of machine.Record) {
	o.Helper()
	got := r.Latest()
	require.Equal(o, []any{of.LocalPort, of.ID, of.KeyHash}, []any{got.LocalPort, got.TokenFrom, got.KeyHash})
}

func TestOnlyTheSameClusterProfileAndFolderShareALink(t *testing.T) {
	o := newOffline(t)
	thesis := machine.Record{Profile: "Thesis", Request: notebook.Request{Dir: "a"}}
	first := o.stopped(o.launched(thesis, "one"))
	for _, other := range []machine.Record{
		{Profile: "Thesis", Request: notebook.Request{Dir: "b"}},
		{Profile: "Course", Request: thesis.Request},
		{Profile: "Thesis", Request: thesis.Request, Cluster: settings.Cluster{Name: "lab", Host: "127.0.0.1"}},
	} {
		got := o.begun(other).Latest()
		require.NotEqual(t, first.LocalPort, got.LocalPort)
		require.Empty(t, got.TokenFrom)
	}
	thesis.Cluster = settings.Cluster{Name: "uni", Host: "127.0.0.2"}
	o.wantLink(o.begun(thesis), first)
}

func TestALinkOutlastsFailedStartsADismissalAndARestart(t *testing.T) {
	o := newOffline(t)
	first := o.stopped(o.launched(machine.Record{}, "one"))
	failed := o.begun(machine.Record{})
	o.wantLink(failed, first)
	o.stopped(failed)

	// The newest session has the port again, and the older one's dismissal leaves it that.
	o.shut(first.LocalPort)
	o.reopen()
	require.Equal(t, failed.id, o.addressAt(first.LocalPort).tabs.Shown.Get().ID)
	require.NoError(t, o.Dismiss(t.Context(), first.ID))
	require.Contains(t, loadPage(t, "http://"+port.Address(first.LocalPort)), "Stopped by you")
	require.NoError(t, o.Dismiss(t.Context(), failed.id))
	(&rig{TB: t}).wantClosed(port.Address(first.LocalPort))
	o.wantLink(o.begun(machine.Record{}), first)
}

func TestASecondSessionHasItsOwnLinkAndDisplacesNone(t *testing.T) {
	o := newOffline(t)
	a, b := o.launched(machine.Record{}, "one"), o.launched(machine.Record{}, "two")
	first, second := o.stopped(a), o.stopped(b)
	require.NotEqual(t, first.LocalPort, second.LocalPort)
	require.Empty(t, second.TokenFrom)

	again := o.begun(machine.Record{WantedPort: second.LocalPort})
	o.wantLink(again, second)
	o.stopped(again)
	o.wantLink(o.begun(machine.Record{}), first)
	o.wantLink(o.begun(machine.Record{}), second)
}

func TestANewLinkInheritsNothingFromASessionThatStillLookedLive(t *testing.T) {
	o := newOffline(t)
	old := o.begun(machine.Record{})
	rec := old.Latest().Record
	rec.ID, rec.LocalPort, rec.NewLink = o.newID(), 0, true
	fresh, err := o.add(rec, nil)
	require.NoError(t, err)

	// The sign-in lets the old session read its token, and find that it has ended.
	old.Send(machine.FolderRead{Folder: notebook.Folder{Token: "leaked"}})
	ended := o.stopped(old)
	require.NoError(t, o.assignAddress(t.Context(), fresh))
	o.wantLink(fresh, machine.Record{LocalPort: ended.LocalPort})
	o.stopped(fresh)
	o.wantLink(o.begun(machine.Record{}), machine.Record{LocalPort: ended.LocalPort})
}

func TestASessionThatOutlivesANewLinkPassesOnNothing(t *testing.T) {
	o := newOffline(t)
	old := o.begun(machine.Record{})
	o.forgetTokens(&machine.Record{Cluster: old.Latest().Cluster})
	old.Send(machine.FolderRead{Folder: notebook.Folder{Token: "leaked"}})
	ended := o.stopped(old)
	o.wantLink(o.begun(machine.Record{}), machine.Record{LocalPort: ended.LocalPort})
}

func TestAPortThatWasTakenCostsTheToken(t *testing.T) {
	for name, freedEarly := range map[string]bool{"at the start": false, "only at the restart": true} {
		t.Run(name, func(t *testing.T) {
			o := newOffline(t)
			first := o.stopped(o.launched(machine.Record{}, "one"))
			if !freedEarly {
				require.NoError(t, o.Dismiss(t.Context(), first.ID))
			}
			o.shut(first.LocalPort)
			squatter, err := net.Listen("tcp4", port.Address(first.LocalPort))
			require.NoError(t, err)
			defer squatter.Close()
			if o.reopen(); freedEarly {
				require.NoError(t, squatter.Close())
			}
			next := o.launched(machine.Record{}, "two")
			require.Empty(t, next.Latest().TokenFrom)
			second := o.stopped(next)
			require.NotEqual(t, first.LocalPort, second.LocalPort)
			_ = squatter.Close()
			o.wantLink(o.begun(machine.Record{}), second)
		})
	}
}

func TestAStartWaitsForTheLinkOfASessionThatIsStopping(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Timing.SettleWait, r.config.Timing.StopWait = time.Nanosecond, testbed.Patience
	r.restart()
	first := r.startWith(labRequest(), jobConstants{"SAVE_SECONDS": 3})
	r.silentTab(first)
	session, err := r.broker.runner(first.Session.ID)
	r.must(err)
	session.Send(machine.StopRequested{})
	require.Equal(t, first.URL, r.start(labRequest()).URL)
}
