package notebook

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRedactLeavesWhatAProgramPrintsOfItsOwnTokens(t *testing.T) {
	for _, text := range []string{
		"next_token=Paris", "token=the", "Token=H2O", "EOS_TOKEN=end", `{"token": "Paris", "p": 0.93}`, "eos_token=tok_2 bos_token=gpt2",
		"ms/token=12ms", "loss_per_token=1.2345678901234567e-05", "token=internationalization", "token=Donaudampfschifffahrt",
		"top_token=Paris&next_token=Rome", "token=12345678901234567890", "Which?token count", "unk_token=reserved_special_token_250",
		"next_token=getElementsByClassName", "runs/max_token=512_lr1e-4_bs32_seed1/", "{'token': 'Paris'}", "token: Paris",
	} {
		require.Equal(t, text, Redact(text, jobToken))
	}
}

func TestRedactHidesSecretsByTheirLabelOrTheirLook(t *testing.T) {
	for text, want := range map[string]string{
		"http://c1:8888/lab?a=1&token=Paris":                "http://c1:8888/lab?a=1&token=...",
		"/?access_token=Paris":                              "/?access_token=...",
		"next=%2F%3Fa%3D1%26token%3DParis":                  "next=%2F%3Fa%3D1%26token%3D...",
		"--ServerApp.token=Paris":                           "--ServerApp.token=...",
		"--IdentityProvider.token='Paris'":                  "--IdentityProvider.token='...'",
		"JUPYTERHUB_API_TOKEN=Paris":                        "JUPYTERHUB_API_TOKEN=...",
		"Authorization: Bearer Paris":                       "Authorization: Bearer ...",
		"\"token\": \"Paris\",\n  \"url\": \"http://c1:1\"": "\"token\": \"...\",\n  \"url\": \"http://c1:1\"",
		"HF_TOKEN=hf_QwErTyUiOpAsDfGhJkLzXcVbNm":            "HF_TOKEN=...",
		"Namespace(hf_token='hf_QwErTyUiOpAsDfGhJk')":       "Namespace(hf_token='...')",
		`{"access_token": "0a1b2c3d4e5f60718293"}`:          `{"access_token": "..."}`,
		"token: 123e4567-e89b-12d3-a456-426614174000":       "token: ...",
		"api_token=0a1b2c3d4e5f60718293":                    "api_token=...",
		"token=word?token=Paris":                            "token=word?token=...",
	} {
		require.Equal(t, want, Redact(text, jobToken))
	}
}

func TestRedactHidesPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"Looking in indexes: https://ada:hunter2@example.org/simple": "Looking in indexes: https://ada:...@example.org/simple",
		"Collecting https://example.org/x.zip?sig=abc&v=1":           "Collecting https://example.org/x.zip?sig=...&v=1",
		"first\n+ export DB_PASS=hunter2\n+ MYSQL_PWD='a b'\n":       "first\n+ export DB_PASS=...\n+ MYSQL_PWD='...'\n",
		"> Authorization: Basic YTpi":                                "> Authorization: Basic ...",
		"forward_pass=12ms sort_key=name PASS=12 PWD=/home":          "forward_pass=12ms sort_key=name PASS=12 PWD=/home",
		"connect(password=password)":                                 "connect(password=password)",
	} {
		require.Equal(t, want, Redact(text, ""))
	}
}

func TestRedactHidesARequestsSecretsWhereverTheyStand(t *testing.T) {
	known := Request{Setup: "export DB_PASS=tiger API_KEY=correct-horse", Packages: []string{"https://ada:p%40ssword@example.org"}}.Secrets(&Work{Arguments: []string{"--token", "a b c"}})
	require.Equal(t, "..., tigers, x...x, ... for ada, ...\n", Redact("tiger, tigers, xcorrect-horsex, p@ssword for ada, a b c\n", "", known...))

	whole := "key correct-horse\n"
	for cut := len("key corr"); cut < len(whole); cut++ {
		shown := Redact(whole[:cut], "", known...) + redactPart(whole, "", cut, len(whole), known...)
		require.Equal(t, "key \n", strings.ReplaceAll(shown, ".", ""), "read up to %d", cut)
	}
	for pad := 2980; pad < 3000; pad++ {
		require.NotContains(t, Redact(lastLines(whole+strings.Repeat("x", pad), ""), "", known...), "se\n")
	}
}

func TestRedactHidesGeneratedKeys(t *testing.T) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{letters, letters + "0123456789_-", "0123456789abcdef"} {
		for range 500 {
			key := make([]byte, 34)
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			require.Equal(t, `API_TOKEN="..."`, Redact(`API_TOKEN="`+string(key)+`"`, ""), string(key))
		}
	}
}

// The end of the token may not have been written yet when the log is read, or may be on the next line.
func TestRedactHidesPiecesOfTheSessionsToken(t *testing.T) {
	for cut := range len(jobToken) {
		first := "key " + jobToken[:cut]
		whole := "key " + jobToken + "\n"
		for _, shown := range []string{
			Redact(first, jobToken) + redactPart(whole, jobToken, len(first), len(whole)),
			Redact(first+"\n"+jobToken[cut:], jobToken),
		} {
			require.Less(t, len(strings.Trim(strings.TrimPrefix(shown, "key "), ".\n")), tokenPiece, shown)
		}
	}
}
