package clusters

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
)

// schedulerChoice is the cluster form's list of schedulers, with the options of the one that is picked.
type schedulerChoice struct {
	field   *ui.Field
	options frame.Slot
	name    settings.Scheduler
	values  map[string]string
}

func newSchedulerChoice(old settings.Cluster) *schedulerChoice {
	c := &schedulerChoice{options: frame.NewSlot(), values: old.Options()}
	list := forms.SelectOrAutomatic("scheduler", settings.SchedulerNames(), string(old.Scheduler), c.pick)
	c.field = ui.NewField(msg.Text("scheduler.label"), list, msg.Text("scheduler.help"))
	c.pick(string(old.Scheduler))
	return c
}

func (c *schedulerChoice) pick(name string) {
	c.name = settings.Scheduler(name)
	var cells []fyne.CanvasObject
	for _, option := range c.name.Kind().Options {
		id := i18n.ID("option." + option.Name)
		list := forms.SelectOrAutomatic(id, option.Choices, c.values[option.Name], func(value string) { c.values[option.Name] = value })
		cells = append(cells, ui.NewField(msg.Text(id+".label"), list, "").Container)
	}
	c.options.Set(ui.Grid(2, cells)...)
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
