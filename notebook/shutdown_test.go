package notebook_test

import (
	"net/http"
	"os"
	"sync"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

const serverConfig = ".jupyter/jupyter_server_config.py"

// slowToStop has the kernels die of the server's signal, and the server take longer over its end than it does to notice.
const slowToStop = `import asyncio, signal
from jupyter_server.serverapp import ServerApp
async def cleanup_extensions(app):
    for kernel in app.kernel_manager.list_kernel_ids():
        await app.kernel_manager.get_kernel(kernel).signal_kernel(signal.SIGTERM)
    await asyncio.sleep(1)
ServerApp.cleanup_extensions = cleanup_extensions
c.KernelRestarter.time_to_dead = 0.1`

func TestAKernelThatEndsWithItsJobIsNotRestarted(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, serverConfig, slowToStop)
	j := a.launch(lab4.request())
	a.On(t, testbed.C1, "kill "+j.connect().Kernel().Run("import os; os.getppid()"))
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitShutdown)
	lacks(t, j.output(), "restarting kernel", "skipped", "Traceback")
}

func TestTheJobEndsIfJupyterIsShutDownWhileItRestartsAKernel(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, serverConfig, "c.KernelManager.shutdown_wait_time = 3600")
	j := a.launch(lab4.request())
	server := j.connect()
	kernel := server.Kernel()
	kernel.Run(`import atexit, time; atexit.register(lambda: (open("leaving", "w").close(), time.sleep(3600)))`)
	var restart sync.WaitGroup
	t.Cleanup(restart.Wait)
	restart.Go(func() {
		_, _, _ = server.Request(t.Context(), http.MethodPost, "api/kernels/"+kernel.ID+"/restart", "")
	})
	testbed.Eventually(t, "the restart to begin", func() bool {
		_, err := os.Stat(a.Path("leaving"))
		return err == nil
	})
	_, _, err := server.Request(t.Context(), http.MethodPost, "api/shutdown", "")
	check(t, err)
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitShutdown)
	contains(t, j.output(), "ends all the same")
}
