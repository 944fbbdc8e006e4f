//go:build linux

package notebook

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAListOfPortsIsOnlyText(t *testing.T) {
	text := "6006=TensorBoard\r\n6006=again\n0=zero\n65536=high\n-1=low\nweb=x\n7\n8=\n" +
		"9=\x1b[31mred\u202e\x07\n10=is-sesame-open\n11=" + strings.Repeat("é", 99)
	require.Equal(t, []Port{{6006, "TensorBoard"}, {9, "red"}, {10, "is-...-open"}, {11, strings.Repeat("é", 31) + "…"}}, readPorts(text, "sesame"))
}

// listens is a line of shell that runs a program which only listens, on a port that the system picks.
func listens(command string) string {
	return `rm -f up; ` + command + ` >/dev/null & await '[[ -s up ]]'; pids+=($!)` + "\n"
}

// The real MLflow, editors and parallel programs are too large to install, so these have only their command lines.
func TestProgramsAreKnownByWhatTheyRun(t *testing.T) {
	t.Parallel()
	_, printed := sample(t, "exit 1", `
cat >server.py <<'END'
import os, socket, time
sockets = [socket.socket() for _ in range(int(os.environ.get("PORTS", 1)))]
for s in sockets: s.listen()
open("up", "w").write(str(s.getsockname()[1]))
parent = os.getppid()
while os.getppid() == parent: time.sleep(0.2)
END
mkdir -p .cursor-server bin
for name in uvicorn.py bin/streamlit bin/srun .cursor-server/main.py bin/pair.py bin/last.py; do cp server.py $name; done
`+listens("python3 -m uvicorn --workers 4 mlflow.server.fastapi_app:app")+listens("python3 bin/streamlit run app.py")+
		listens("python3 bin/srun")+listens("python3 $PWD/.cursor-server/main.py")+listens("PORTS=2 python3 bin/pair.py")+
		listens("python3 server.py --type=extensionHost")+listens("python3 --check-hash-based-pycs never bin/last.py hunter2")+`
await 'grep -q "^$(<up)=" ports'; cut -d= -f2 ports | sort; kill "${pids[@]}"; await '[[ ! -s ports ]]'`, "nbf_step_command=srun")
	require.Equal(t, "MLflow\nPython\nStreamlit", printed)
}

func TestAFaultInFindingPortsIsToldOnceAndMeasuringGoesOn(t *testing.T) {
	t.Parallel()
	_, printed := sample(t, "exit 1", `samples 1; nbf_end_measuring; rmdir measuring; nbf_samplers=()
echo 'own_listeners = None' >>sampler_ports.py
nbf_begin_measuring; samples 4; cut -d, -f1 output`)
	require.Equal(t, "nbferry: the job's ports may not be listed", printed)
}
