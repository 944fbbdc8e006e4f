package gui

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// choices is what the editor knows of its cluster, and offers beside the fields.
type choices struct {
	e       *editor
	status  slot
	cluster settings.Cluster
	known   session.Offerings
	// stop ends the survey that is under way.
	stop context.CancelFunc
}

// load shows what is remembered at once, and then what a connection that is there can tell.
func (c *choices) load(cluster settings.Cluster, found bool) {
	c.cluster, c.known = cluster, session.Offerings{}
	if c.show(nil); found {
		c.survey(session.Remembered, session.Quiet)
	}
}

func (c *choices) survey(efforts ...session.Effort) {
	c.stop()
	u, cluster := c.e.u, c.cluster
	ctx, cancel := context.WithCancel(c.e.ctx)
	if c.stop = cancel; efforts[0] == session.Thorough {
		c.status.note(sayOf("choices.asking", cluster.Name))
	}
	var found session.Offerings
	u.background(func() (err error) {
		found, err = u.service.Survey(ctx, u.caller(), cluster, efforts[0])
		return err
	}, func(err error) {
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			c.known = found
		}
		if c.show(err); len(efforts) > 1 {
			c.survey(efforts[1:]...)
		} else {
			c.e.preview.ask()
		}
	})
}

func (c *choices) show(err error) {
	text, action := sayOf("choices.unknown", c.cluster.Name), say("choices.sign-in")
	if !c.known.SurveyedAt.IsZero() {
		text, action = sayWith("choices.as-of", i18n.Args{"Cluster": c.cluster.Name, "Time": i18n.Moment(c.known.SurveyedAt)}), say("choices.refresh")
	}
	if err != nil && !calledOff(err) {
		text = problemOf(err).Message
	}
	c.status.set(look.Row(8, look.Grow(look.Small(text)), look.NewButton(action, nil, func() { c.survey(session.Thorough) }).Flat()))
	look.Reveal(c.status.Container, c.cluster.Name != "")
	// A field that means nothing here stays only while it holds something.
	kind := cmp.Or(c.cluster.NamedScheduler(), c.known.Scheduler).Kind()
	for _, field := range c.e.fields {
		look.Reveal(field.box.Container, field.text() != "" || !slices.Contains(kind.Unused, field.spec.Name))
		field.offer(len(c.of(field.spec.Name)) > 0)
		switch field.spec.Name {
		case "account":
			field.setExample(cmp.Or(c.known.DefaultAccount, say("field.account.example")))
		case "time":
			field.setExample(either(kind.Local, say("choices.no-limit"), i18n.Duration(time.Duration(settings.StarterRequest().Time))))
		}
	}
}

// of lists the choices for one of settings.Fields.
func (c *choices) of(name string) (all []choice) {
	add := func(label, note string) {
		all = append(all, choice{label: label, note: note, take: func() { c.e.apply(settings.Change{name: label}) }})
	}
	switch o := c.known; name {
	case "gpus":
		if len(o.Cards) > 0 {
			return c.cards()
		}
		return c.gpus()
	case "cards":
		return c.cards()
	case "partition":
		return c.partitions()
	case "module":
		return c.modules()
	case "account":
		for _, account := range o.Accounts {
			add(account, when(account == o.DefaultAccount, say("choices.default")))
		}
	case "qos":
		for _, qos := range o.QOS {
			if qos.Usable {
				add(qos.Name, join(dot, when(qos.Default, say("choices.default")), sayIf("choices.up-to", i18n.Duration(time.Duration(qos.MaxTime)))))
			}
		}
	case "reservation":
		for _, r := range o.Reservations {
			add(r.Name, sayWith("choices.between", i18n.Args{"From": i18n.Moment(r.Start), "To": i18n.Moment(r.End)}))
		}
	case "constraint":
		for _, feature := range o.Features {
			add(feature, "")
		}
	case "dir":
		for _, folder := range o.Folders {
			add(folder, when(strings.Contains(strings.ToLower(folder), "scratch"), say("choices.scratch")))
		}
	case "venv", "conda":
		for _, env := range map[string][]notebook.OwnEnvironment{"venv": o.Venvs, "conda": o.Conda}[name] {
			add(env.Path, when(!env.Jupyter, say("choices.no-jupyter")))
		}
	}
	return all
}

func (c *choices) partitions() (all []choice) {
	if c.cluster.Preset().PicksPartition {
		return nil
	}
	for _, p := range c.known.Partitions {
		take := func() { c.e.apply(settings.Change{"partition": p.Name}) }
		if !p.Usable {
			// A parent of the user's account may be among those, which only the scheduler knows.
			if p.Closed || len(p.Groups) > 0 {
				take = nil
			}
			all = append(all, choice{label: p.Name, note: session.WhomToAsk(p), take: take})
			continue
		}
		limits := join(", ", i18n.Duration(time.Duration(p.MaxTime)), when(p.MaxNodes > 0, i18n.Count("unit.nodes", p.MaxNodes)))
		var jobs string
		if p.Jobs != nil {
			jobs = sayWith("choices.jobs", i18n.Args{"Waiting": strconv.Itoa(p.Jobs.Waiting), "Running": strconv.Itoa(p.Jobs.Running)})
		}
		node := join(", ", spellCores(p.MaxCores), session.SpellMemory(cmp.Or(p.MaxMemory-p.MaxMemory%1024, p.MaxMemory)))
		all = append(all, choice{
			label: p.Name, take: take,
			note: join(dot, when(p.Default, say("choices.default")), jobs, sayIf("choices.up-to", limits), sayIf("choices.per-node", node)),
		})
	}
	return usableFirst(all)
}

func usableFirst(all []choice) []choice {
	usable := slices.DeleteFunc(slices.Clone(all), func(c choice) bool { return c.take == nil })
	return append(usable, slices.DeleteFunc(all, func(c choice) bool { return c.take != nil })...)
}

// gpus come from the site's preset until the cluster has been asked.
func (c *choices) gpus() (all []choice) {
	site, models := c.cluster.Preset(), c.known.GPUs
	if c.known.SurveyedAt.IsZero() {
		for _, gpu := range site.GPUs {
			models = append(models, scheduler.GPUModel{Model: gpu.Model, Cores: gpu.Cores, Memory: gpu.Memory, Usable: true})
		}
	}
	for _, gpu := range models {
		row := choice{label: cmp.Or(gpu.Model, say("choices.any-gpu"))}
		if gpu.Total > 0 {
			row.note = join(dot, when(gpu.MIG, say("choices.mig")), sayWith("choices.cards", i18n.Args{
				"Free": strconv.Itoa(gpu.Free), "Total": strconv.Itoa(gpu.Total), "Most": strconv.Itoa(gpu.MostPerNode),
			}))
		}
		if gpu.Usable {
			row.take = func() {
				r := c.e.typed()
				c.e.apply(settings.Between(r, c.known.WithGPU(r, gpu, max(1, r.AskedGPUs().Count), site)))
			}
		} else if i := slices.IndexFunc(c.known.Partitions, func(p scheduler.Partition) bool { return slices.Contains(gpu.Partitions, p.Name) }); i >= 0 {
			row.note += "\n" + session.WhomToAsk(c.known.Partitions[i])
		}
		all = append(all, row)
	}
	return usableFirst(all)
}

// cards are a plain server's, each with its load. Picking one that is chosen takes it out again.
func (c *choices) cards() (all []choice) {
	chosen := strings.FieldsFunc(c.e.typed().Cards, func(r rune) bool { return r == ',' })
	for _, card := range c.known.Cards {
		number := strconv.Itoa(card.Number)
		then := slices.DeleteFunc(slices.Clone(chosen), func(other string) bool { return other == number })
		if len(then) == len(chosen) {
			then = append(then, number)
		}
		load := sayWith("choices.load", i18n.Args{"Load": strconv.Itoa(card.Load), "Used": gigabytes(card.MemoryUsed), "Memory": gigabytes(card.Memory)})
		all = append(all, choice{
			label: sayWith("choices.card", i18n.Args{"Number": number, "Model": card.Model}),
			note:  join(dot, load, when(len(then) < len(chosen), say("choices.chosen"))),
			take:  func() { c.e.apply(settings.Change{"cards": strings.Join(then, ","), "gpus": ""}) },
		})
	}
	return all
}

func gigabytes(m scheduler.Memory) string { return strconv.FormatInt(int64(m+512)/1024, 10) }

// modules puts the Pythons first, as one of them is what most are looking for.
func (c *choices) modules() []choice {
	var pythons, others []choice
	for _, module := range c.known.Modules {
		row := choice{label: module, take: func() {
			name, _, _ := strings.Cut(module, "/")
			modules := slices.DeleteFunc(slices.Clone(c.e.typed().Modules), func(old string) bool { return old == name || strings.HasPrefix(old, name+"/") })
			c.e.apply(settings.Change{"module": strings.Join(append(modules, module), "\n")})
		}}
		if strings.HasPrefix(strings.ToLower(module), "python") {
			pythons = append(pythons, row)
		} else {
			others = append(others, row)
		}
	}
	return append(pythons, others...)
}
