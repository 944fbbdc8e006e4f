package machine

import (
	"testing"

	"nbferry/app/internal/broker/testdata/expect"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestAChangedRequestMeetsTheSitesRulesAndKeepsTheFolder(t *testing.T) {
	w := worldAt(serving)
	w.st.Cluster, w.st.Request.Dir = settings.Cluster{Name: "t", Site: "trillium"}, "thesis"
	_, objection := w.st.NewRenewal(session.RenewRequest{Request: new(expect.Changed(t, w.st.Request, settings.Change{"mem": "4G"}))})
	expect.Problem(t, objection, session.MemoryRefused)
	require.Len(t, session.RenewalFields(w.st.Request, w.st.Cluster), 1, "it asks for memory all the same")

	_, objection = w.st.NewRenewal(session.RenewRequest{Request: &notebook.Request{Venv: "a", Conda: "b"}})
	expect.Problem(t, objection, session.BadRequest)

	wish, objection := w.st.NewRenewal(session.RenewRequest{Request: &notebook.Request{Dir: "other"}})
	require.Nil(t, objection)
	want := expect.Changed(t, w.st.Request, settings.Change{"time": "1h"})
	want.Modules = w.st.Cluster.Preset().Modules
	require.Equal(t, want, *wish.Request)
}
