package gui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
)

const dot = " · "

func say(id words.ID) string { return words.Text("gui." + id) }

func sayWith(id words.ID, args words.Args) string { return words.With("gui."+id, args) }

// sayOf fills a message whose one place is {{.Value}}.
func sayOf(id words.ID, value string) string { return sayWith(id, words.Args{"Value": value}) }

// sayIf is sayOf, or nothing where there is no value.
func sayIf(id words.ID, value string) string {
	if value == "" {
		return ""
	}
	return sayOf(id, value)
}

func sayCount(id words.ID, n int) string { return words.Count("gui."+id, n) }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// spellDuration is exact to the second: "1 h 30 min".
func spellDuration(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		id   words.ID
		size time.Duration
	}{{"unit.days", 24 * time.Hour}, {"unit.hours", time.Hour}, {"unit.minutes", time.Minute}, {"unit.seconds", time.Second}} {
		if d >= unit.size {
			parts = append(parts, sayCount(unit.id, int(d/unit.size)))
			d %= unit.size
		}
	}
	return strings.Join(parts, " ")
}

func spellMemory(m settings.Memory) string {
	switch {
	case m == 0:
		return ""
	case m == settings.AllMemory:
		return say("unit.all-memory")
	case m >= 1024 && m%512 == 0:
		return sayOf("unit.gigabytes", words.Decimal(float64(m)/1024, -1))
	}
	return sayOf("unit.megabytes", strconv.FormatInt(int64(m), 10))
}

func spellGPUs(g settings.GPUs) string {
	switch {
	case g.Count == 0:
		return ""
	case g.Model == "":
		return sayCount("unit.gpus", g.Count)
	}
	return strconv.Itoa(g.Count) + " × " + g.Model
}

// spellCards names a job's cards by their numbers on the node.
func spellCards(numbers []string) string {
	if len(numbers) == 0 {
		return ""
	}
	return sayCount("card.cards", len(numbers)) + " " + strings.Join(numbers, ", ")
}

func spellCores(n int) string {
	if n == 0 {
		return ""
	}
	return sayCount("unit.cores", n)
}

// spellMoment gives a time of day, with its date unless that is today.
func spellMoment(t time.Time) string {
	switch t = t.Local(); {
	case t.IsZero():
		return ""
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format("15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// spellResources is the short form of what a request takes from the cluster.
func spellResources(r settings.Request) string {
	var nodes string
	if r.Nodes > 1 {
		nodes = sayCount("unit.nodes", r.Nodes)
	}
	tasks := r.Tasks
	if tasks == 0 {
		tasks = max(r.Nodes, 1) * max(r.TasksPerNode, 1)
	}
	cores := r.CPUsPerTask * tasks
	if cores == 0 && tasks > 1 {
		cores = tasks
	}
	return join(dot, nodes, spellCores(cores), spellMemory(r.Memory), sayIf("unit.per-core", spellMemory(r.MemoryPerCPU)),
		spellGPUs(r.GPUs), r.GRES, spellDuration(time.Duration(r.Time)))
}

func spellRequest(r settings.Request) string {
	software := join(" + ", slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages)...)
	if r.Requirements != "" || r.RequirementsText != "" {
		software = join(" + ", software, say("unit.requirements"))
	}
	return join(dot, spellResources(r), spellCards(strings.FieldsFunc(r.Cards, func(c rune) bool { return c == ',' })), software, spellIdleStop(r))
}

func spellIdleStop(r settings.Request) string {
	return sayIf("card.idle-stop", spellDuration(time.Duration(r.IdleStop)))
}

// timeLeft is empty for a session that is not using up its time.
func timeLeft(s session.Session) string {
	if s.EndsAt.IsZero() || s.State == session.Ended {
		return ""
	}
	switch left := time.Until(s.EndsAt); {
	case left <= 0:
		return say("card.time-up")
	case left < time.Minute:
		return say("card.last-minute")
	case left >= 24*time.Hour:
		return sayOf("card.time-left", spellDuration(left.Truncate(time.Hour)))
	default:
		return sayOf("card.time-left", spellDuration(left.Truncate(time.Minute)))
	}
}

// nameOf is what a session is called on its card, in the tray and in notifications.
func nameOf(s session.Session) string {
	name := s.Profile
	switch {
	case s.Attached:
		name = say("card.attached")
	case s.Work != nil:
		name = clip(s.Work.Title(), 40)
	case name == "":
		name = say("card.unnamed")
	}
	return sayWith("on-cluster", words.Args{"Name": name, "Cluster": s.Cluster})
}

func placeOf(s session.Session) string {
	if s.JobID != "" && s.Node != "" {
		return sayWith("card.job-on-node", words.Args{"Job": s.JobID, "Node": s.Node})
	}
	return join(dot, sayIf("card.job", s.JobID), s.Node)
}

// tail keeps the end of a text within a number of lines and bytes, and marks a cut.
func tail(text string, lines, size int) string {
	start := max(0, len(text)-size)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	kept := strings.SplitAfter(text[start:], "\n")
	if kept[len(kept)-1] == "" {
		kept = kept[:len(kept)-1]
	}
	if start == 0 && len(kept) <= lines {
		return text
	}
	return "…\n" + strings.Join(kept[max(0, len(kept)-lines):], "")
}

// sentence makes a Go error read like the app's other messages.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	if first, size := utf8.DecodeRuneInString(text); unicode.IsLower(first) {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// printable drops what only a terminal would understand from a cluster's words.
func printable(text string) string { return session.PlainText(text) }
