//go:build linux && !ci

package main

import (
	"fmt"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// fillMemory grows until the job is close to its 600 MB, and goes over once ~/more is there.
const fillMemory = `import os, time
held = b"x" * (540 << 20)
while not os.path.exists("more"): time.sleep(0.2)
more = b"x" * (100 << 20)
time.sleep(3000)`

func TestAJobIsWarnedOfItsMemoryAndOneClickAsksForMore(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	user.WriteFile(t, "fill.py", fillMemory)
	l.command("profile", "save", "My notebook", "--partition", testbed.SpotPartition, "--mem", "600M")
	l.sees("600 MB")
	testbed.Cluster(t).Spot(t)
	l.command("run", "My notebook", "--", "/usr/bin/python3", "fill.py")
	l.sees("CPU ", " MB of 600 MB", "The job is close to its 600 MB of memory")
	testbed.Eventually(t, "a notification", func() bool { return strings.Contains(fmt.Sprint(l.Notifications()), "close to its 600 MB") })
	l.shot("usage-memory-low")
	l.click("Usage")
	l.sees("The charts span", "Under ten minutes of work")
	l.shot("usage-mid-run")
	l.click("Back")

	user.Run(t, "touch more")
	awaitNoJobs(t, user)
	// SIGKILL leaves no word, so the app would notice only once the heartbeat is a minute old.
	user.Run(t, `sed -i "s/^beat=.*/beat=$(date +%s -d '2 minutes ago')/" .nbferry/sessions/*/1/status`)
	l.sees("ran out of memory", "[Run again with more memory]", "4 GB in place of 600 MB")
	l.shot("row-out-of-memory")
	l.choose("Usage")
	l.sees("The job ran out of its 600 MB of memory, so it needs more. Next time ask for 1 core and 2 GB.")
	l.shot("usage-ran-out")
	l.click("Update the profile")
	l.sees("Saved: My notebook now asks for that.")
	l.click("Back")
	l.sees("1 core · 2 GB")
}
