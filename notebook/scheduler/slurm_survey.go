package scheduler

import (
	"cmp"
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed slurm_survey.sh
var slurmSurvey string

//go:embed slurm_user.sh
var slurmUser string

func (slurm) Survey(ctx context.Context, sh Shell) (Inventory, error) {
	out, err := slurmScript(ctx, sh, slurmUser+slurmSurvey)
	if err != nil {
		return Inventory{}, err
	}
	return readSurvey(out.Stdout), nil
}

// A member is who the user is to Slurm.
type member struct {
	user             string
	groups, accounts []string
}

func readSurvey(text string) Inventory {
	sections := sectionsOf(text)
	first := func(name string) string { return strings.TrimSpace(append(sections[name], "")[0]) }
	inv := emptyInventory()
	wishes := strings.Split(first("wishes")+"|||", "|")
	partition := wishes[1]
	inv.DefaultAccount = cmp.Or(wishes[0], first("default"))
	if wishes[2]+wishes[3] != "" {
		inv.ExportedQOS = map[Submit]string{SubmitInteractive: wishes[2], SubmitBatch: wishes[3]}
	}
	inv.readAccounting(sections["associations"], sections["qos"])
	inv.readParents(sections["parents"])
	who := member{first("user"), strings.Fields(first("groups")), inv.Accounts}

	for _, line := range sections["partitions"] {
		if p := who.readPartition(settingsOf(line)); p.Name != "" {
			if partition != "" {
				p.Default = slices.Contains(strings.Split(partition, ","), p.Name)
			}
			p.Usable = p.Usable && (inv.Associations == nil || len(inv.waysIn(Resources{}, &p)) > 0 || inv.judge(Resources{}, &p) == Admitted)
			inv.Partitions = append(inv.Partitions, p)
		}
	}
	for _, line := range sections["reservations"] {
		if s := settingsOf(line); s["ReservationName"] != "" && who.mayUseReservation(s) {
			inv.Reservations = append(inv.Reservations, Reservation{s["ReservationName"], unixTime(s["StartTime"]), unixTime(s["EndTime"])})
		}
	}
	var groups []nodeGroup
	for _, line := range sections["nodes"] {
		if f := strings.Split(line, "|"); len(f) == 8 && whole(f[0]) > 0 {
			groups = append(groups, nodeGroup{
				NodeKind:   NodeKind{Count: whole(f[0]), Cores: whole(f[3]), Memory: Memory(whole(f[4])), GPUs: readGRES(f[5]), Features: names(f[7])},
				partitions: names(f[1]), open: takesJobs.MatchString(f[2]), used: readGRES(f[6]),
			})
		}
	}
	inv.count(groups)
	return inv
}

// A node that is powered down (~), powering up (#) or planned for a job (-) still takes jobs.
var takesJobs = regexp.MustCompile(`^(idle|mixed|allocated|completing|planned)[~#%+-]?$`)

func (inv *Inventory) readAccounting(associations, qos []string) {
	var mine []string
	var defaultQOS string
	var accountTime Duration
	for _, line := range associations {
		f := strings.Split(line+"|", "|")
		if len(f) < 5 {
			continue
		}
		a := Association{Account: f[0], Partition: f[4], QOS: names(f[1]), DefaultQOS: cmp.Or(f[2], "normal")}
		if f[2] == "" && len(a.QOS) == 1 {
			a.DefaultQOS = a.QOS[0]
		}
		inv.Associations = append(inv.Associations, a)
		if !slices.Contains(inv.Accounts, f[0]) {
			inv.Accounts = append(inv.Accounts, f[0])
		}
		if mine = append(mine, names(f[1])...); defaultQOS == "" || f[0] == inv.DefaultAccount {
			defaultQOS, accountTime = a.DefaultQOS, timeLimit(f[3])
		}
	}
	slices.Sort(inv.Accounts)
	for _, line := range qos {
		if f := strings.Split(line, "|"); len(f) == 5 {
			q := QOS{
				Name: f[0], Usable: slices.Contains(mine, f[0]), Default: f[0] == defaultQOS,
				MaxTime: cmp.Or(timeLimit(f[1]), accountTime), LiftsTime: slices.Contains(names(f[2]), "PartitionTimeLimit"),
			}
			// One job can have no more than all of a user's.
			q.limit(append(names(f[3]), names(f[4])...))
			inv.QOS = append(inv.QOS, q)
		}
	}
}

func (inv *Inventory) readParents(lines []string) {
	parents := map[string]string{}
	for _, line := range lines {
		account, parent, _ := strings.Cut(line, "|")
		parents[account] = parent
	}
	for i := range inv.Associations {
		a := &inv.Associations[i]
		for above := parents[a.Account]; above != "" && !slices.Contains(a.Parents, above); above = parents[above] {
			a.Parents = append(a.Parents, above)
		}
	}
}

// limit takes in amounts such as cpu=8, mem=32G and gres/gpu:a100=1.
func (q *QOS) limit(amounts []string) {
	for _, amount := range amounts {
		switch what, most, _ := strings.Cut(amount, "="); {
		case what == "cpu":
			q.MaxCores = least(q.MaxCores, whole(most))
		case what == "node":
			q.MaxNodes = least(q.MaxNodes, whole(most))
		case what == "mem":
			memory, _ := ParseMemory(most)
			q.MaxMemory = least(q.MaxMemory, max(memory, 0))
		case strings.HasPrefix(what, "gres/"):
			q.MaxGPUs = append(q.MaxGPUs, readGRES(strings.TrimPrefix(what, "gres/")+":"+most)...)
		}
	}
}

func (m member) readPartition(s map[string]string) Partition {
	p := Partition{
		Name: s["PartitionName"], Default: s["Default"] == "YES", MaxTime: timeLimit(s["MaxTime"]), QOS: strings.Join(names(s["QoS"]), ""),
		Closed:   s["State"] == "DRAIN" || s["State"] == "INACTIVE" || s["RootOnly"] == "YES",
		MaxNodes: whole(s["MaxNodes"]), MaxCores: whole(s["MaxCPUsPerNode"]), MaxMemory: Memory(whole(s["MaxMemPerNode"])),
		Groups: names(s["AllowGroups"]), Accounts: names(s["AllowAccounts"]), Nodes: []NodeKind{},
		DeniedAccounts: names(s["DenyAccounts"]), AllowedQOS: names(s["AllowQos"]), DeniedQOS: names(s["DenyQos"]),
		Hidden: s["Hidden"] == "YES", Down: s["State"] == "DOWN",
	}
	inGroup := p.Groups == nil || overlap(p.Groups, m.groups)
	hasAccount := len(m.accounts) == 0 || slices.ContainsFunc(m.accounts, func(account string) bool {
		return (p.Accounts == nil || hasName(p.Accounts, account)) && !hasName(p.DeniedAccounts, account)
	})
	p.Usable = !p.Closed && inGroup && hasAccount
	return p
}

func (m member) mayUseReservation(s map[string]string) bool {
	return slices.Contains(names(s["Users"]), m.user) || overlap(names(s["Groups"]), m.groups) || overlap(names(s["Accounts"]), m.accounts)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// settingsOf reads one of scontrol's lines of KEY=VALUE words.
func settingsOf(line string) map[string]string {
	settings := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(word, "=")
		settings[key] = value
	}
	return settings
}

// names reads a list. Slurm has several words for one that says nothing.
func names(list string) []string {
	if list == "" || list == "(null)" || list == "ALL" || list == "N/A" {
		return nil
	}
	return strings.Split(list, ",")
}

func unixTime(text string) time.Time {
	seconds, _ := strconv.ParseUint(text, 10, 35)
	return time.Unix(int64(seconds), 0).UTC()
}

var (
	gresRemark = regexp.MustCompile(`:?\([^)]*\)|:no_consume`)
	gresGPUs   = regexp.MustCompile(`^gpu(?::([^:]+))?:(\d{1,5})$`)
)

// readGRES finds the cards in a list such as gpu:a100:3(IDX:0,2-3),mps:0.
func readGRES(list string) (all []GPUs) {
	for item := range strings.SplitSeq(gresRemark.ReplaceAllString(list, ""), ",") {
		m := gresGPUs.FindStringSubmatch(item)
		if m == nil || whole(m[2]) == 0 {
			continue
		}
		// Cards of one model on different sockets can be listed apart.
		if i := slices.IndexFunc(all, func(cards GPUs) bool { return cards.Model == m[1] }); i >= 0 {
			all[i].Count += whole(m[2])
		} else {
			all = append(all, GPUs{m[1], whole(m[2])})
		}
	}
	return all
}
