package notebook_test

import (
	"fmt"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// A signal can reach a kernel and its server together, and a busy server may first notice that the kernel is dead.
func TestTheJobEndsIfJupyterIsShutDownWhileItRestartsAKernel(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".jupyter/jupyter_server_config.py", "c.KernelRestarter.time_to_dead = 0.001\n")
	j := a.launch(lab4.request())
	server, kernel, _ := strings.Cut(j.connect().Kernel().Run("import os; print(os.getppid(), os.getpid())"), " ")
	a.On(t, testbed.C1, fmt.Sprintf(`kill -STOP %[1]s; kill %[2]s
		until ps -o state= -p %[2]s | grep -q Z; do sleep 0.02; done
		kill %[1]s; kill -CONT %[1]s`, server, kernel))
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitShutdown)
}
