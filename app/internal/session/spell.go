package session

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
	"nbferry/notebook"
	"nbferry/notebook/wording"
)

// This is the one package that sees both the catalogue and the layers whose sentences have no id.
func init() { wording.SetTranslator(words.FromEnglish) }

// span spells a time in whole minutes, or in seconds if it is shorter.
func span(d time.Duration) string {
	if d < time.Minute {
		return words.Count("session.seconds", int(d.Seconds()))
	}
	return words.Count("session.minutes", int(d.Minutes()))
}

// spellTime gives a time in its two largest units.
func spellTime(d time.Duration) string {
	const day = 24 * time.Hour
	var parts []string
	if d >= 2*day {
		parts, d = append(parts, words.Count("session.days", int(d/day))), (d % day).Truncate(time.Hour)
	}
	if d >= time.Hour {
		parts, d = append(parts, words.Count("session.hours", int(d.Hours()))), (d % time.Hour).Truncate(time.Minute)
	}
	if d > 0 || parts == nil {
		parts = append(parts, span(d))
	}
	return strings.Join(parts, " ")
}

// SpellMemory gives an amount that is asked for or allowed, without rounding it. It is empty for none.
func SpellMemory(m settings.Memory) string {
	switch {
	case m == 0:
		return ""
	case m == settings.AllMemory:
		return words.Text("unit.all-memory")
	case m >= 1024 && m%512 == 0:
		return words.With("session.gigabytes", words.Args{"Subject": words.Decimal(float64(m)/1024, -1)})
	}
	return words.With("session.megabytes", words.Args{"Subject": strconv.FormatInt(int64(m), 10)})
}

// Size spells an amount of disk.
func Size(bytes int64) string {
	megabytes := settings.Memory((bytes + 1<<20 - 1) >> 20)
	if megabytes >= 10<<10 {
		megabytes -= megabytes % 1024
	}
	return cmp.Or(SpellMemory(megabytes), words.With("session.megabytes", words.Args{"Subject": "0"}))
}

// spellField gives the value of one of settings.Fields as part of a sentence.
func spellField(name string, r settings.Request) string {
	field, _ := settings.FieldNamed(name)
	text := field.Get(r)
	counts := map[string]int{"nodes": r.Nodes, "ntasks": r.Tasks, "ntasks-per-node": r.TasksPerNode, "cpus-per-task": r.CPUsPerTask}
	switch cards := r.AskedGPUs(); {
	case text == "":
		return words.Text(words.ID("value.no-" + name))
	case counts[name] > 0:
		return words.Count(words.ID("value."+name), counts[name])
	case name == "time":
		return spellTime(time.Duration(r.Time))
	case name == "mem" || name == "mem-per-cpu":
		text = SpellMemory(cmp.Or(r.Memory, r.MemoryPerCPU))
	case (name == "gpus" || name == "gres") && cards.Model == "":
		return words.Count("value.gpus", cards.Count)
	case name == "gpus" || name == "gres":
		return strconv.Itoa(cards.Count) + " × " + cards.Model
	}
	return words.With(words.ID("value."+name), words.Args{"Subject": text})
}

// SpellSpent gives the time that a job has spent in each state that it has been in.
func SpellSpent(h History) (parts []string) {
	for _, spent := range h.Spent {
		if spent.Seconds > 0 {
			parts = append(parts, words.With(words.ID("spent."+spent.Phase), words.Args{"Subject": spellTime(time.Duration(spent.Seconds) * time.Second)}))
		}
	}
	return parts
}

// PlainText is for front ends, which show a server's banners and prompts, and names that a user chose.
func PlainText(text string) string { return notebook.PlainText(text) }
