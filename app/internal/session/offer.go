package session

import (
	"cmp"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// OfferResources adds the offer to ask for other resources.
func (p *Problem) OfferResources(from notebook.Request, to scheduler.Resources) *Problem {
	changed := from
	changed.Resources = to
	change := settings.Between(from, changed)
	var parts []string
	for _, field := range settings.Fields {
		if _, differs := change[field.Name]; differs {
			parts = append(parts, spellField(field.Name, changed))
		}
	}
	return p.Offer("use", strings.Join(parts, ", "), change)
}

func (p *Problem) Offer(label i18n.ID, subject string, change settings.Change) *Problem {
	p.Offers = append(p.Offers, Offer{i18n.With("offer."+label, i18n.Args{"Subject": subject}), change})
	return p
}

func (p *Problem) offerAccounts(accounts []string) *Problem {
	for _, account := range accounts {
		p = p.Offer("use", i18n.With("value.account", i18n.Args{"Subject": account}), settings.Change{"account": account})
	}
	return p
}

// Refusal names why no job was made, with what the cluster's own words are enough to offer.
func Refusal(why scheduler.Refusal, detail string) *Problem {
	switch why {
	case scheduler.RefusedDown:
		return NewProblem(SchedulerDown, nil, detail)
	case scheduler.RefusedMissing:
		return NewProblem(SchedulerMissing, nil, detail)
	}
	p := NewProblem(Code("refused-"+why), nil, detail)
	switch why {
	case scheduler.RefusedAccount:
		return p.offerAccounts(scheduler.AccountsIn(detail))
	case scheduler.RefusedReservation:
		return p.Offer("no-reservation", "", settings.Change{"reservation": ""})
	default:
		return p
	}
}

// GoneModule is nil unless another version of the module is available.
func GoneModule(r notebook.Request, module string, available []string, detail string) *Problem {
	nearest := notebook.NearestModule(module, available)
	if nearest == "" {
		return nil
	}
	modules := strings.Fields(strings.Join(r.Modules, " "))
	if i := slices.Index(modules, module); i >= 0 {
		modules[i] = nearest
	}
	return ModuleGone.About(module, detail).Offer("use", nearest, settings.Change{"module": strings.Join(modules, "\n")})
}

// limitFields name the field that holds the amount that each limit is on. Of two, it is the one that was cut.
var limitFields = map[scheduler.Limit][]string{
	scheduler.LimitGPUs: {"gpus", "gres"}, scheduler.LimitGPUModel: {"gpus", "gres"}, scheduler.LimitNodes: {"nodes"},
	scheduler.LimitTasks: {"ntasks-per-node", "ntasks"}, scheduler.LimitCores: {"cpus-per-task"},
	scheduler.LimitMemory: {"mem", "mem-per-cpu"}, scheduler.LimitTime: {"time"},
}

// OverLimit says which limit r is over, and by how much. It holds no offer yet.
func OverLimit(r notebook.Request, m *scheduler.Violation, detail string) *Problem {
	most := r
	most.Resources = m.Capped
	args := i18n.Args{
		"Where": i18n.Text("limit.anywhere"), "Partition": m.Partition.Name, "Model": r.AskedGPUs().Model, "Feature": r.Constraint, "QOS": r.QOS,
	}
	if m.Partition.Name != "" {
		args["Where"] = i18n.With("limit.in-partition", args)
	}
	change := settings.Between(r, most)
	for _, name := range slices.Backward(limitFields[m.Limit]) {
		if _, wasCut := change[name]; wasCut {
			args["Asked"], args["Most"] = spellField(name, r), spellField(name, most)
			if field, _ := settings.FieldNamed(name); args["Asked"] == args["Most"] {
				// They differ by less than the rounding.
				args["Asked"], args["Most"] = field.Get(r), field.Get(most)
			}
		}
	}
	p := Refusal(m.Limit.Refusal(), detail)
	switch m.Limit {
	case scheduler.LimitAccess:
		p.Message, p.Hint = i18n.With("limit.access", args), cmp.Or(WhomToAsk(m.Partition), p.Hint)
	case scheduler.LimitPartition:
		if r.Partition != "" {
			p.Message = i18n.With("limit.partition", args)
		}
	case scheduler.LimitNoGPUs, scheduler.LimitGPUModel, scheduler.LimitFeature:
		p.Message = i18n.With(i18n.ID("limit."+m.Limit), args)
	default:
		p.Message = i18n.With("limit.amount", args)
	}
	return p
}

// WhomToAsk says what keeps the user out of a partition. It is empty for one that they can use.
func WhomToAsk(p scheduler.Partition) string {
	switch {
	case p.Usable:
		return ""
	case p.Closed:
		return i18n.Text("access.closed")
	case len(p.Groups) > 0:
		return i18n.With("access.group", i18n.Args{"Subject": strings.Join(p.Groups, ", ")})
	case len(p.AllowedQOS) > 0 && len(p.Accounts) == 0:
		return i18n.With("access.qos", i18n.Args{"Subject": strings.Join(p.AllowedQOS, ", ")})
	case len(p.Accounts) > 0:
		return i18n.With("access.account", i18n.Args{"Subject": strings.Join(p.Accounts, ", ")})
	}
	return i18n.Text("access.denied")
}

// OfferNoReservation adds the offer to run r outside its reservation.
func (p *Problem) OfferNoReservation(r notebook.Request) *Problem {
	outside := r
	if outside.Reservation = ""; r.Reservation == "" {
		outside.Resources = r.Unreserved()
	}
	return p.Offer("no-reservation", "", settings.Between(r, outside))
}
