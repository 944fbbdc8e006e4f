package gui

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
)

// schedulerChoice is the cluster form's list of schedulers, with the options of the one that is picked.
type schedulerChoice struct {
	field   *look.Field
	options slot
	name    settings.Scheduler
	values  map[string]string
}

func newSchedulerChoice(old settings.Cluster) *schedulerChoice {
	c := &schedulerChoice{options: newSlot(), values: old.Options()}
	list := orAutomatic("scheduler", settings.SchedulerNames(), string(old.Scheduler), c.pick)
	c.field = look.NewField(say("scheduler.label"), list, say("scheduler.help"))
	c.pick(string(old.Scheduler))
	return c
}

// orAutomatic is a list of values, each with its words under id, after one that stands for none of them.
func orAutomatic(id i18n.ID, values []string, chosen string, picked func(string)) *look.Select {
	values = append([]string{""}, values...)
	list := look.NewSelect([]string{say("field.automatic")})
	for _, value := range values[1:] {
		list.Options = append(list.Options, say(id+"."+i18n.ID(value)))
	}
	list.SetSelectedIndex(max(0, slices.Index(values, chosen)))
	list.OnChanged = func(string) { picked(values[list.SelectedIndex()]) }
	return list
}

func (c *schedulerChoice) pick(name string) {
	c.name = settings.Scheduler(name)
	var cells []fyne.CanvasObject
	for _, option := range c.name.Kind().Options {
		id := i18n.ID("option." + option.Name)
		list := orAutomatic(id, option.Choices, c.values[option.Name], func(value string) { c.values[option.Name] = value })
		cells = append(cells, look.NewField(say(id+".label"), list, "").Container)
	}
	c.options.set(look.Grid(2, cells)...)
}

func (c *schedulerChoice) read(into *settings.Cluster) {
	var set []string
	for name, value := range c.values {
		if value != "" {
			set = append(set, name+"="+value)
		}
	}
	slices.Sort(set)
	into.Scheduler, into.SchedulerOptions = c.name, strings.Join(set, " ")
}
