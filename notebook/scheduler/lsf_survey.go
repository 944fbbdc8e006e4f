package scheduler

import (
	"context"
	"maps"
	"slices"
	"strings"
)

func (l *lsf) Survey(ctx context.Context, sh Shell) (Inventory, error) {
	out, err := lsfRun(ctx, sh, `printf '\n@queues\n'; `+patience+`bqueues -w || exit
printf '\n@mine\n'; `+patience+`bqueues -w -u "$(id -un)"
printf '\n@long\n'; `+patience+`bqueues -l
printf '\n@hosts\n'; `+patience+`lshosts -w | sed -n 's/.*(\(.*\)).*/\1/p' | sort -u
printf '\n@gpus\n'; `+patience+`bhosts -gpu -w 2>/dev/null
exit 0`)
	return readLSFSurvey(out.Stdout), err
}

func readLSFSurvey(text string) Inventory {
	sections, inv := sectionsOf(text), emptyInventory()
	mine, long := lsfTable(sections["mine"], "QUEUE_NAME"), "\n"+strings.Join(sections["long"], "\n")
	for _, row := range lsfTable(sections["queues"], "QUEUE_NAME") {
		p := Partition{Name: row["QUEUE_NAME"], Closed: !strings.HasPrefix(row["STATUS"], "Open"), Nodes: []NodeKind{}}
		p.Jobs = &JobCount{Waiting: whole(row["PEND"]), Running: whole(row["RUN"])}
		p.Usable = !p.Closed && (mine == nil || slices.ContainsFunc(mine, func(own map[string]string) bool { return own["QUEUE_NAME"] == p.Name }))
		_, about, _ := strings.Cut(long, "\nQUEUE: "+p.Name+"\n")
		about, _, _ = strings.Cut(about, "\nQUEUE: ")
		p.Default = strings.Contains(about, "the default queue")
		// Default limits come before the maximum ones.
		if limits := lsfRunLimit.FindAllStringSubmatch(about, -1); limits != nil && (len(limits) > 1 || !strings.Contains(about, "DEFAULT LIMITS")) {
			p.MaxTime = timeLimit(strings.Split(limits[len(limits)-1][1], ".")[0])
		}
		if p.Name != "" {
			inv.Partitions = append(inv.Partitions, p)
		}
	}
	inv.Features = append(inv.Features, strings.Fields(strings.Join(sections["hosts"], " "))...)
	slices.Sort(inv.Features)
	inv.Features = slices.Compact(inv.Features)
	inv.GPUs = append(inv.GPUs, readLSFCards(lsfTable(sections["gpus"], "HOST_NAME"))...)
	return inv
}

// lsfTable reads rows by their columns' names. A row with fewer cells is taken to lack its first.
func lsfTable(lines []string, first string) (rows []map[string]string) {
	var header []string
	for _, line := range lines {
		if cells := strings.Fields(line); len(cells) > 0 && cells[0] == first {
			header = cells
		} else if header != nil && len(cells) >= len(header)-1 {
			row, names := map[string]string{}, header[max(0, len(header)-len(cells)):]
			for i, name := range names {
				row[name] = cells[i]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// readLSFCards reads `bhosts -gpu`, which names a host only on the row of its first card.
func readLSFCards(rows []map[string]string) (all []GPUModel) {
	models, onHost := map[string]GPUModel{}, map[string]int{}
	for _, row := range rows {
		if row["HOST_NAME"] != "" {
			clear(onHost)
		}
		name := row["MODEL"]
		m := models[name]
		onHost[name]++
		m.Model, m.Total, m.MostPerNode, m.Usable, m.Partitions = name, m.Total+1, max(m.MostPerNode, onHost[name]), true, []string{}
		if row["NJOBS"] == "0" {
			m.Free++
		}
		models[name] = m
	}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		all = append(all, models[name])
	}
	return all
}
