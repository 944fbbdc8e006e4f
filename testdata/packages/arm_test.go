package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestTheCommandLineForArmStartsAndStopsANotebook(t *testing.T) {
	program := filepath.Join(unpack(t, product.Name+"-cli-"+product.Version+"-linux-arm64"), "nbferry")
	site, home := testbed.Cluster(t), scratch(t)
	user := site.NewUser(t, testbed.UserOptions{})
	env := []string{"HOME=" + home, "NBFERRY_HOME=" + home, "LANG=en_US.UTF-8", "PATH=/usr/bin:/bin"}
	nbferry := func(args ...string) string {
		t.Helper()
		return run(t, env, append([]string{"qemu-aarch64", program}, args...)...)
	}
	require.Equal(t, product.Name+" "+product.Version+" linux/arm64", nbferry("--version"))

	// An emulated program cannot start itself again unless the machine's kernel is set up for that.
	broker := exec.CommandContext(t.Context(), "qemu-aarch64", program, "broker")
	broker.Env, broker.Stderr = env, os.Stderr
	must(t, broker.Start())
	testbed.Eventually(t, "the broker", func() bool { return exists(filepath.Join(home, "state", "nbferry.log")) })

	nbferry("cluster", "add", "uni", user.Name+"@"+site.Addr(), "--identity", user.KeyFile, "--host-key", site.Fingerprint)
	said := nbferry("start", "--module", "notebook/6", "--no-browser")
	link := strings.Fields(said[strings.Index(said, "http://"):])[0]
	require.Equal(t, user.Jobs(t)[0].ID, testbed.Jupyter(t, link).Kernel().Run("import os; print(os.environ['SLURM_JOB_ID'])"))
	nbferry("stop", "--all")
	testbed.Eventually(t, "the job to go", func() bool { return len(user.Jobs(t)) == 0 })
	nbferry("quit")
	must(t, broker.Wait())
}
