//go:build linux && !ci

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// addOption finds one by its label, and leaves the keyboard in its field.
func (l *laptop) addOption(label string) {
	l.t.Helper()
	l.click("Add an option")
	l.pickOption(label)
}

func (l *laptop) pickOption(label string) {
	l.t.Helper()
	l.sees("[" + label + "]")
	l.window.Type(label)
	l.window.Key("Return")
	l.sees("[Add an option]", "\n"+label+"\n")
}

func TestANewProfileFitsTheClusterAndIsMendedBeforeTheQueue(t *testing.T) {
	t.Parallel()
	l, user := signedIn(t)
	l.click("New")
	l.sees("[Choose]")
	l.click("Large memory")
	l.sees("<Large memory>", "The cluster expects it to start")
	l.click("One GPU")
	l.sees("<One GPU>", "<a100:1>", "<gpu>", "Cores\n<8>", "<62 GB>", "of 8 a100")

	l.fill("Modules", "termcolor")
	l.fill("Packages", "tabulte")
	l.fill("Folder", "~/thesis")
	l.sees("[Move termcolor to Packages]", "[Use tabulate]", "[Create the folder]")
	l.shot("editor-findings")
	l.click("Fix all")
	l.sees("Modules\n<>", "Checked on the cluster: 2 packages.")

	l.window.Key("ctrl+q")
	l.click("Keep editing")
	l.click("Save")
	l.sees("One GPU\n", "tabulate")
	require.Empty(t, user.Jobs(t))
}
