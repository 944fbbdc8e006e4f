//go:build linux && !ci

package main

import (
	"slices"
	"strings"
	"testing"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

// focused names what has the keyboard: a button by its words, and a field by its label.
func focused(view sight.View) string {
	switch i := slices.IndexFunc(view, func(thing sight.Thing) bool { return thing.Focused }); {
	case i < 0:
		return ""
	case view[i].Kind == sight.Entry:
		return view[i-1].Words
	default:
		return view[i].Words
	}
}

// reach presses a key until a control has the keyboard, and waits each time for that to move.
func (l *laptop) reach(key, label string) {
	l.t.Helper()
	l.sees(label)
	const mostControls = 40
	for range mostControls {
		before := l.view()
		if strings.HasPrefix(focused(before), label) {
			return
		}
		l.window.Key(key)
		l.until(key+" to move the keyboard", func(view sight.View) bool { return focused(view) != focused(before) })
	}
	l.t.Fatalf("%s does not reach %q:\n%s", key, label, l.view())
}

// press goes to a button with Tab, and presses Enter there.
func (l *laptop) press(label string) {
	l.t.Helper()
	l.sees("[" + label + "]")
	l.reach("Tab", label)
	l.window.Key("Return")
}

func TestANotebookIsSetUpStartedAndStoppedWithNoPointer(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newLaptop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	l.launch()
	l.sees("Welcome")
	l.window.Type(site.Addr() + "\t" + user.Name)
	l.window.Key("Return")
	l.press("Trust and continue")
	l.sees("Enter your password")
	l.window.Type(user.Password)
	l.window.Key("Return")

	l.reach("Tab", "Edit")
	l.window.Key("space")
	l.reach("Tab", "Modules")
	l.window.Type("notebook/6")
	l.press("Add an option")
	l.pickOption("Interface")
	for _, keys := range [][]string{{"Down", "Escape"}, {"Down", "Down", "Down", "Return"}} {
		l.window.Key("Return")
		l.until("the list to open", func(view sight.View) bool { return !view.Has("Interface") })
		l.window.Key(keys...)
		l.sees("Edit profile")
	}
	l.sees("Interface\n[Jupyter Notebook]")
	l.reach("shift+Tab", "Profile name")
	l.window.Type(" 2")
	l.window.Key("Return")
	l.sees("My notebook 2\n", "notebook/6")

	l.press("Start notebook")
	l.browsed(1)
	l.press("Details")
	l.sees("[Output]", "is running at")
	l.window.Key("Escape")
	l.reach("shift+Tab", "Open")
	l.window.Key("Return")
	l.browsed(2)

	l.window.Key("ctrl+q")
	l.sees("A notebook is still running")
	l.window.Key("Escape")
	l.sees("[Open]")
	l.window.Key("ctrl+w")
	l.press("Stop and quit")
	l.awaitExit()
	awaitNoJobs(t, user)
}
