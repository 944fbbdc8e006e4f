package broker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/console"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func requestFor(ui notebook.Interface, modules ...string) notebook.Request {
	request := smallRequest()
	request.Interface, request.Modules = ui, modules
	return request
}

// switchJobs renews a session, and returns once the new job has taken over.
func (r *rig) switchJobs(old session.Session) session.Session {
	r.Helper()
	_, err := r.broker.Renew(r.patience(), r.caller(), old.ID, session.RenewRequest{Switch: true})
	r.must(err)
	return r.until(old.ID, "the new job", func(s session.Session) bool { return s.State == session.Ready && s.JobID != old.JobID })
}

func TestAJobForAnEditorHasItsPackagesAndNoServer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := requestFor("none", "python/3.11")
	request.Packages, request.Setup = []string{"tabulate"}, testbed.QuickSupervisor+"export COURSE=ml"
	s := r.start(request).Session
	require.Equal(t, "The job is ready for your editor.", s.Status)
	require.Empty(t, s.Alerts)
	const look = `python -c 'import importlib.util as u, os
print(os.environ["COURSE"], *[bool(u.find_spec(name)) for name in ("tabulate", "ipykernel", "jupyter_server")])'` + "\n"
	r.shell(s.ID, console.Terminal{}, look).exits(0).shows("ml True True False")

	r.sshd.Reset()
	testbed.Eventually(t, "a second sign-in", func() bool { return r.signIns() > 1 })
	r.await(s.ID, session.Ready)
	r.switchJobs(s)
	r.shell(s.ID, console.Terminal{}, look).exits(0).shows("ml True True False")
	testbed.Eventually(t, "its usage", func() bool { return r.session(s.ID).Gauges != nil })
	r.stop(s.ID)
}

func TestAJobForAnEditorStartsWithoutAKernelAndStopsWhenIdle(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.user.WriteFile(t, "working", "")
	request := requestFor("none", "python/3.11")
	request.IdleStop = scheduler.Duration(2 * time.Second)
	request.Setup = testbed.QuickSupervisor + "export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1\n" +
		`sh -c 'while [ -e ~/working ]; do n=0; while [ $((n += 1)) -lt 9000 ]; do :; done; sleep 0.05; done' &`
	id := r.start(request).Session.ID
	r.awaitAlert(id, session.AlertKind(notebook.NoteNoKernel))
	r.shell(id, console.Terminal{}, "pip --version && rm ~/working\n").exits(0)
	require.NotContains(t, r.awaitEnding(id, session.IdleStopped).Status, "notebook")
}

func TestAJobForAnEditorRunsInAContainer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := requestFor("none", "apptainer")
	request.Container = r.site.Image(t)
	s := r.start(request).Session
	require.Empty(t, s.Alerts)
	require.Contains(t, r.jobFile(s.ID, "output"), "apptainer exec")
	r.stop(s.ID)
}
