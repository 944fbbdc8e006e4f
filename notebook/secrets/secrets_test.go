package secrets

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each secret is between « and ».
var withSecrets = []string{
	"lib @ https://ada:«hunter2»@pkg.example.org/lib-1.0.zip", "--index-url http://ada:«p@ss:w0rd»@127.0.0.1:8080/simple",
	"git+https://«abc123»@example.org/lib.git@main#egg=lib", "git+https://«0a1b2c3d4e5f60718293a4b5»:«x-oauth-basic»@example.org/lib",
	"https://ada@example.org:«hunter2»@pkg.example.org", "https://ada:«pa$$word»@example.org", "https://$USER:«hunter2»@example.org", "https://ada:«ab/cd»@example.org/x",
	`export PIP_INDEX_URL="https://ada:«hunter2»@example.org/simple" A=1`, "DB=postgresql://ada:«hunter2»@db/x", "REDIS=redis://:«hunter2»@db",
	"https://example.org/x.zip?a=1&private_token=«12345»&b=2#egg=x", "https://example.org/x.whl?sv=1&sig=«abc%2Fd»", "https://example.org/«glpat-0123456789abcdefgh»",
	"export DB_PASS=«hunter2»", "MYSQL_PWD=«hunter2» mysql", "export PGPASSWORD='«two words»'; cd x", `export SSHPASS="«a\"b»"`, "password=«it's»", "DB_PW2=«1234»",
	`A_SECRET=«ab"c d"e» B=1`, "export API_KEY='«$ecret»'", "apiKey=«abc»", "AWS_SECRET_ACCESS_KEY=«/K7MDENG/bPxRfiCY3X4MPL3K3Y»", "HF_TOKEN_2=«abc»", "DB_PASS=«Pa$$w0rd»",
	"DB_PASS=${DB_PASS:-«hunter2»}", "--export=ALL,HF_TOKEN=«1»,B=2", `psql "host=db password=«hunter2»" -c x`, `os.environ["API_TOKEN"] = "«abc»"`, "DB_HOST_PASSWORD=«abc»",
	`curl -H "Authorization: Bearer «abc.def»" x`, "curl -H 'Authorization: Basic «YTpi»'", `curl -H "X-Api-Key: «abc»" x`, `-d '{"user":"ada","password":"«abc»"}'`, "  password: «abc»",
	"curl -sS -u ada:«hunter2» x", "curl \\\n --user 'ada:«hunter2»' x", "mysql -u ada -p«hunter2» db", "sshpass -p «hunter2» ssh -p 22 x", "docker login -u ada -p «hunter2» x",
	"tool --password «hunter2» --fast", "tool --api-key=«abc»", "wandb login «abc»", "huggingface-cli login --token «abc»", "aws configure set aws_secret_access_key «abc»",
	"echo '«hunter2»' | docker login --password-stdin", "echo machine x login ada password «hunter2» >~/.netrc", "echo «hf_QwErTyUiOpAsDfGhJkLzXcVbNm» >~/f",
	"-----BEGIN OPENSSH PRIVATE KEY-----\n«b3Blbn»\n«QyNTUx»\n-----END OPENSSH PRIVATE KEY-----", "SECRET='«one»\n«two»'\ncd x",
	"# don't share: DB_PASS='«a b»'", `-d "{\"password\":\"«a b»\"}"`, `sh -c "DB_PASS=\"«abc»\" x"`, "DB_PASS=«/abc»", "http_proxy=ada:«hunter2»@proxy:3128", "MOT_DE_PASSE=«abc»",
	"UV_INDEX_TOKEN=«abcdef123456»", "HOST_PASSWD=«hunter22»", "CACHE_SECRET=«hunter22»", "PASSWORD_FOR_HOST=«hunter22»", "PRIMARY_KEY=«abcd1234efgh»", "INDEX_PASS=«hunter22»",
	"https://ada:«2024,x»@host/a", "https://ada:«12#ab»@host", "https://ada:«1a/b»@host", "«AKIAQWERTY2345UIOPAS»", "«xoxb-1234-5678-aB3dE6gH9jK2mN5pQ8»",
	"export WANDB=«0a1b2c3d4e5f60718293a4b5c6d7e8f9»",
}

var ordinary = []string{
	"export TOKENIZERS_PARALLELISM=false", "PWD=/tmp OLDPWD=x", "cd $PWD; echo `pwd`", "export SSH_KEY=~/.ssh/id_ed25519", "API_KEY_FILE=key", "TLS_KEY=server.pem",
	"GOOGLE_APPLICATION_CREDENTIALS=/home/ada/gcp", "KEY=$HOME/keys/mine", `export HF_TOKEN=$MINE DB_PASS="${OTHER}" API_KEY="$(cat ~/key)"`, "SECRET=`cat f`", "DB_PASS=", `DB_PASS=""`,
	"git+ssh://git@example.org/lib.git@main", "git clone git@example.org:ada/lib.git", "git+https://example.org:8443/lib.git@v1", "git+https://git@example.org/lib",
	"https://${USER}:${TOKEN}@example.org", "https://ada:$(cat ~/pw)@example.org", "git+https://${GH_TOKEN}@example.org/lib", "https://example.org:8080?to=a@example.org",
	"docker://ubuntu:24.04@sha256:0a1b2c3d4e5f60718293a4b5c6d7e8f9", "lib @ git+https://example.org/lib@0a1b2c3d4e5f60718293a4b5c6d7e8f901234567",
	"lib==1 --hash=sha256:0a1b2c3d4e5f60718293a4b5c6d7e8f9", "https://example.org/x.whl#sha256=0a1b2c3d4e5f60718293a4b5c6d7e8f9", "GIT_COMMIT=0a1b2c3d4e5f60718293a4b5c6d7e8f9",
	"keyring==25", "secret==1.0", "python-jose[jwt]>=3", "pytest-auth==2", "hf_transfer_extras_library", "sk-learn-extras-for-2024", "BYPASS=1 COMPASS=north NUM_PASS=2", "MAX_TOKENS=512 EOS_TOKEN=end",
	"HF_HUB_DISABLE_IMPLICIT_TOKEN=1", "USE_AUTH=1", "SSH_AUTH_SOCK=agent", "SSH_ASKPASS=true", "sort --key=2", "# password: ask your teacher", "echo on the login node",
	`curl -H "Authorization: Bearer $TOKEN"`, `curl -u "$USER:$PW" x`, "huggingface-cli login --token $HF_TOKEN", "tool --password-stdin x", "tool --token --fast", "mysql -p db",
	"AUTH_ENABLED=1 TOKEN_BUDGET=4096 x --secret-dim 3", `sh -c 'curl -H "Authorization: Bearer $T"'`, `-d "{\"password\":\"$PW\"}"`, "http_proxy=proxy:3128",
	"source ~/envs/hf_llama3_70b_finetune/bin/activate", "cd ASIA_monsoon_2024_runs/sk-learn_RandomForest_test", "ASIAN_POPULATION_SUBSET", "SORT_KEY=date FIRST_PASS=quick",
	"mkdir -p data", `[ "$TOKEN" = "" ]`, "export MODEL_DIR=/data/Llama-3.1-8B-Instruct M=meta-llama/Meta-Llama-3-8B-Instruct", "#SBATCH --mem=4G",
}

var marked = regexp.MustCompile(`«[^»]*»`)

func unmarked(text string) string { return strings.NewReplacer("«", "", "»", "").Replace(text) }

func TestOnlyTheSecretIsMasked(t *testing.T) {
	for _, text := range withSecrets {
		want := marked.ReplaceAllString(text, Hidden)
		if got := Mask(unmarked(text)); got != want {
			t.Errorf("%s became %s", text, got)
		}
		if got := Mask(want); got != want {
			t.Errorf("masked again, %s became %s", want, got)
		}
	}
}

func TestOrdinaryLinesHoldNone(t *testing.T) {
	for _, text := range ordinary {
		if found := Find(text); len(found) > 0 || IsMasked(text) {
			t.Errorf("%s holds %+v", text, found)
		}
	}
}

func TestValuesAreThoseThatAProgramWouldPrint(t *testing.T) {
	require.Equal(t, []string{"a$bcd", "a%24bcd", `a\$bcd`, "p%2540ss", "p%40ss", "p@ss"},
		Values(`DB_PASS="a\$bcd" PIN_KEY=1`, "https://ada:p%40ss@example.org https://grace@example.org"))
}

func TestAnOptionLabelsTheNextArgument(t *testing.T) {
	words := []string{"--epochs", "10", "--password", "two words", "--token=abc", "data", "--key-file", "mine"}
	require.Equal(t, []string{"--epochs", "10", "--password", "...", "--token=...", "data", "--key-file", "mine"}, MaskWords(words))
	require.Equal(t, "two words", words[3])
}

func TestALinkWithoutItsLogin(t *testing.T) {
	require.Equal(t, "https://a.org/x@v1 https://b.org ssh://git@c.org https://${U}:${P}@d.org",
		WithoutLogins("https://ada:p@ss@a.org/x@v1 https://0a1b2c3d4e5f60718293a4b5:x@b.org ssh://git@c.org https://${U}:${P}@d.org"))
}

func FuzzFind(f *testing.F) {
	for _, text := range append(ordinary, withSecrets...) {
		f.Add(unmarked(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, s := range Find(text) {
			require.True(t, end <= s.Start && s.Start < s.End && s.End <= len(text), "%+v", s)
			end = s.End
		}
		require.Equal(t, strings.Count(text, "\n"), strings.Count(Mask(text), "\n"))
		require.LessOrEqual(t, len(WithoutLogins(text)), len(text))
		for _, value := range Values(text) {
			require.GreaterOrEqual(t, len(value), shortestValue)
		}
	})
}
