package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// modulesShown keeps a site's thousands of modules from burying the rest.
const modulesShown = 40

func (in *invocation) clusterInfo() *cobra.Command {
	var cached bool
	cmd := in.command("cluster-info", "info [NAME]", 0, 1, func(ctx context.Context, args []string) error {
		service, cluster, err := in.serviceFor(ctx, append(args, "")[0])
		if err != nil {
			return err
		}
		effort := session.Thorough
		if cached {
			effort = session.Remembered
		}
		found, err := service.Survey(ctx, in.caller(nil), cluster, effort)
		if err != nil {
			return err
		}
		if found.SurveyedAt.IsZero() {
			return problem("not-surveyed", "Name", cluster.Name)
		}
		in.remind(cluster)
		return result(in.out, struct {
			session.Offerings
			Site settings.Site `json:"site,omitzero"`
		}{found, cluster.Preset()}, spellOfferings(found, cluster.Preset()))
	})
	cmd.Flags().BoolVar(&cached, "cached", false, say("flag.cached"))
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

func spellOfferings(o session.Offerings, site settings.Site) string {
	var qos, reservations []string
	for _, q := range o.QOS {
		if q.Usable {
			qos = append(qos, q.Name+bracketed(q.MaxTime.String()))
		}
	}
	for _, r := range o.Reservations {
		reservations = append(reservations, r.Name+bracketed(say("info.until", "Time", i18n.Moment(r.End))))
	}
	modules := o.Modules
	if len(modules) > modulesShown {
		modules = append(slices.Clip(modules[:modulesShown]), say("info.more", "Count", strconv.Itoa(len(modules)-modulesShown)))
	}
	blocks := []string{
		lines(say("info.title", "Name", o.Cluster, "Time", i18n.Moment(o.SurveyedAt)), spellSite(site)), partitionTable(o.Partitions), cmp.Or(cardTable(o.Cards), gpuTable(o.GPUs)),
		lines(listed(say("info.scheduler"), string(o.Scheduler)), listed(say("info.accounts"), o.Accounts...), listed(say("info.default-account"), o.DefaultAccount), listed(say("info.qos"), qos...),
			listed(say("info.reservations"), reservations...), listed(say("info.features"), o.Features...), listed(say("info.folders"), o.Folders...),
			listed(say("info.conda"), ownEnvironments(o.Conda)...), listed(say("info.virtualenvs"), ownEnvironments(o.Venvs)...),
			listed(say("info.modules"), modules...)),
	}
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n\n")
}

func ownEnvironments(all []notebook.OwnEnvironment) (names []string) {
	for _, e := range all {
		names = append(names, e.Path+bracketed(when(!e.Jupyter, say("info.no-jupyter"))))
	}
	return names
}

func partitionTable(partitions []scheduler.Partition) string {
	if len(partitions) == 0 {
		return ""
	}
	rows := [][]string{header("info.partitions")}
	for _, p := range partitions {
		note := cmp.Or(session.WhomToAsk(p), when(p.Default, say("info.default")))
		cells := []string{strconv.Itoa(p.MaxNodes), strconv.Itoa(p.MaxCores), gigabytes(p.MaxMemory)}
		if p.Jobs != nil {
			rows[0], cells = header("info.queues"), []string{strconv.Itoa(p.Jobs.Waiting), strconv.Itoa(p.Jobs.Running)}
		}
		rows = append(rows, slices.Concat([]string{p.Name, p.MaxTime.String()}, cells, []string{note}))
	}
	return table(rows)
}

func cardTable(cards []scheduler.Card) string {
	if len(cards) == 0 {
		return ""
	}
	rows := [][]string{header("info.cards")}
	for _, c := range cards {
		rows = append(rows, []string{strconv.Itoa(c.Number), c.Model, strconv.Itoa(c.Load) + "%", gigabytes(c.MemoryUsed), gigabytes(c.Memory)})
	}
	return table(rows)
}

func gpuTable(gpus []scheduler.GPUModel) string {
	if len(gpus) == 0 {
		return ""
	}
	rows := [][]string{header("info.gpus")}
	for _, g := range gpus {
		rows = append(rows, []string{
			cmp.Or(g.Model, say("info.any-model")), strconv.Itoa(g.Free), strconv.Itoa(g.Total), strconv.Itoa(g.MostPerNode), strconv.Itoa(g.Cores),
			gigabytes(g.Memory), strings.Join(g.Partitions, ",") + bracketed(when(!g.Usable, say("info.not-yours"))),
		})
	}
	return table(rows)
}

// gigabytes rounds down, so that the amount can be asked for.
func gigabytes(m scheduler.Memory) string { return cmp.Or(m-m%1024, m).String() }
