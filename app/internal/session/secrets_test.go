package session

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestALineThatGivesAProgramASecretAsAnArgumentGetsACaution(t *testing.T) {
	const harmless = "export DB_PASS=hunter2\nMYSQL_PWD=hunter2 mysql db\necho hunter2 | docker login --password-stdin\n"
	require.Nil(t, Caution(settings.Cluster{}, notebook.Request{Setup: harmless}))
	for _, line := range []string{"pip install git+https://ada:hunter2@example.org/x", "X=$(curl -H 'Authorization: Bearer hunter2' x)"} {
		p := Caution(settings.Cluster{}, notebook.Request{Setup: harmless + line})
		require.Equal(t, SecretInArguments, p.Code)
		require.Contains(t, p.Message, "line 4 ")
	}
}

func TestARequestAndABatchJobAreSpeltWithoutTheirSecrets(t *testing.T) {
	require.Equal(t, "numpy + https://ada:...@example.org/x.zip", SpellRequest(notebook.Request{Packages: []string{"numpy", "https://ada:hunter2@example.org/x.zip"}}))
	require.Equal(t, "tool --password ...", (&Work{Command: "tool --password hunter2"}).Title())
	require.Equal(t, "x.py --password ...", (&Work{File: "x.py", Arguments: []string{"--password", "two words"}}).Title())
}
