package profileio

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

func TestAnExportLeavesOutOrFlagsWhatLooksSecret(t *testing.T) {
	const key = "export WANDB=0a1b2c3d4e5f60718293a4b5c6d7e8f9"
	for _, c := range []struct {
		setup, kept string
		remark      Remark
	}{
		{"export DB_PASS=hunter2\ncd x", "cd x", Remark{Text: "export DB_PASS=...", Why: Secret}},
		{"cd x\nMYSQL_PWD='a b' mysql", "cd x", Remark{Text: "MYSQL_PWD='...' mysql", Why: Secret}},
		{"curl x \\\n -H 'Authorization: Bearer abc'\ncd x", "cd x", Remark{Text: "curl x \\\n -H 'Authorization: Bearer ...'", Why: Secret}},
		{"if true; then\n DB_PASS=abc\nfi", "if true; then\n:\nfi", Remark{Text: " DB_PASS=...", Why: Secret}},
		{"SECRET='one\ntwo'\ncd x", "cd x", Remark{Text: "SECRET='...\n...'", Why: Secret}},
		{
			"echo '-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----' >k\ncd x", "cd x",
			Remark{Text: "echo '-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----' >k", Why: Secret},
		},
		{"export PIP_INDEX_URL=https://me:p@ss@x.org", "export PIP_INDEX_URL=https://x.org", Remark{Text: "export PIP_INDEX_URL=https://me:...@x.org", Why: Secret}},
		{key, key, Remark{Text: key, Why: MaybeSecret}},
	} {
		a := anonymiser{user: "ada"}
		require.Equal(t, c.kept, a.request(notebook.Request{Setup: c.setup}).Setup)
		require.Equal(t, []Remark{c.remark}, a.remarks)
	}
	a := anonymiser{user: "ada"}
	require.Equal(t, "oras://x.org/image", a.request(notebook.Request{Container: "oras://me:hunter2@x.org/image"}).Container)
	require.Len(t, a.remarks, 1)
}
