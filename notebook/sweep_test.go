//go:build linux

package notebook

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook/internal/job"
)

func TestValuesAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string][]string{
		"rate=0.1,0.01": {"0.1", "0.01"}, " rate = 0.1 , 0.01 \r": {"0.1", "0.01"}, `rate="64,64", "8 ""x"""`: {"64,64", `8 "x"`},
		"rate=a=b,$(c)": {"a=b", "$(c)"}, `rate=5" disk`: {`5" disk`},
	} {
		v, err := ParseVariable(text)
		require.NoError(t, err, text)
		assert.Equal(t, Variable{"rate", want}, v)
		again, _ := ParseVariable(v.String())
		assert.Equal(t, v, again)
	}
	for text, want := range map[string]string{
		"rate": "not a name with its values", "rate=": "not a name with", "rate=1,,2": "empty value", "rate=1,": "empty value", "a=1\nb=2": "not a name with",
		"learning-rate=1": "cannot name", "=1": "cannot name", "PATH=/x": "for itself", "RANDOM=1": "for itself", "nbf_job=x": "for itself", "a=\x1bc": "control character",
		`a="1,2`: "quote", "a=[1,2],[3,4]": "quote",
	} {
		_, err := ParseVariable(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestARangeGivesTheTasksThatSlurmWould(t *testing.T) {
	for sweep, want := range map[*Sweep]string{
		{Range: "0-6:3,1,1%2"}: "0-1,3,6%2", {Range: " [1 – 3] % 2"}: "1-3%2", {Range: "%4", ScriptRange: "1-2%1"}: "1-2%4", {Range: "7", ScriptRange: "1-2%1"}: "7",
		{Range: "0,5", Each: []Variable{{"a", []string{"x", "y"}}}, Kept: []KeptTask{{Number: 2}}}: "1,3-4",
	} {
		require.NoError(t, sweep.Check())
		assert.Equal(t, want, sweep.Array().List()+sweep.Array().Limit())
	}
	for _, wrong := range []string{"3-1", "1..5", "1 2", "-1", "1-5%", "1-5%x", "1-5:0", "1-99999999999", "0-1000", "1-3000000"} {
		assert.Error(t, (&Sweep{Range: wrong}).Check(), wrong)
	}
	ten := strings.Split("0123456789", "")
	assert.NoError(t, (&Sweep{Range: "1-10", Each: []Variable{{"a", ten}, {"b", ten}}}).Check())
	assert.ErrorContains(t, (&Sweep{Range: "1-11", Each: []Variable{{"a", ten}, {"b", ten}}}).Check(), "at most 1000")
	assert.ErrorContains(t, (&Sweep{Each: []Variable{{"a", ten}, {"a", ten}}}).Check(), "twice")
}

func bashPrints(t *testing.T, script string, variables ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Environ(), variables...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

const awkward = `a  "b' $(echo c) * \ {n} &`

func TestAValueInACommandIsNeverReadAsShell(t *testing.T) {
	for line, want := range map[string]string{
		`printf '[%s]' {v} x{v}y "{v}" '<{v}>'`:        "[V][xVy][V][<V>]",
		`printf '[%s]' $'{v}\t' "$(echo {v})"`:         "[V\t][V]",
		`printf '[%s]' "${v}" \{v} {other} '${v}'`:     "[V][{v}][{other}][${v}]",
		"cat <<END\n'{v}'\nEND\ncat <<'END'\n{v}\nEND": "'V'\n{v}\n",
	} {
		assert.Equal(t, strings.ReplaceAll(want, "V", awkward), bashPrints(t, withVariables(line, []string{"v", "n"}), "v="+awkward, "n=1"), line)
	}
}

func TestTheJobCountsThroughTheValuesAsTheListDoes(t *testing.T) {
	sweep := &Sweep{Range: "0-10:5", Each: []Variable{{"v", []string{awkward, "{n}"}}, {"n", []string{"1", "2"}}}}
	var want string
	for _, task := range sweep.Tasks() {
		want += strings.Join(task.Values, "|") + "\n"
	}
	assert.Equal(t, want, bashPrints(t, sweep.variables()+job.Text(job.Batch, "tasks.sh")+`for nbf_task in {1..12}; do
  nbf_arguments=('v={v}|n={n}' 'NBFERRY_INDEX={NBFERRY_INDEX}')
  nbf_choose_values
  (nbf_export_values && [[ ${nbf_arguments[0]} == "v=$(printenv v)|n=$(printenv n)" ]]) && echo "${nbf_arguments[0]}|${nbf_arguments[1]}"
done`))
}

func TestANotebooksDefaultGivesWayToItsTasksValue(t *testing.T) {
	const program = `
def run(cells, tagged=(), **values):
    first = assign(cells, list(tagged), values)
    space = {"os": os}
    for cell in [first] + cells:
        exec(MAGIC.sub(r"\1pass", cell), space)
    print(repr(space["got"]))

run(["%matplotlib inline\nn: int = (1 +\n  2)\ngot = n * 2"], n="21")
run(["text = '''\nn = 1\n'''\ndef f():\n    n = 2", "n = 3\nn = n + 1\ngot = n"], n="1e-3")
run(["n = 1", "n = 2", "got = n"], tagged=[1], n="[1, 2]")
run(["a, b = True, 'x'", "got = a, b, c, d, e"], a="false", b="12", c="2024-10-12", d="1 # x", e="__import__('os')")
run(["n = int(os.environ.get('UNSET', 4)) * 2", "got = n"], n="5")
`
	assert.Equal(t, "42\n1.001\n[1, 2]\n(False, '12', '2024-10-12', '1 # x', \"__import__('os')\")\n8\n",
		bashPrints(t, `python3 -c "$program"`, "program="+job.Text(job.Batch, "parameters.py")+program))
}
