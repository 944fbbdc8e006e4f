package session

import (
	"cmp"
	"context"
	"slices"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// mostWaysIn keeps a user with many accounts from being offered a page of them.
const mostWaysIn = 4

// offerWaysIn adds the offers to run the same request under another of the user's accounts or QOS.
// partition is the one that it was going to, or empty for any.
func (p *Problem) offerWaysIn(r notebook.Request, inventory scheduler.Inventory, partition string) *Problem {
	ways := inventory.WaysIn(r.Resources, partition)
	for _, way := range ways[:min(len(ways), mostWaysIn)] {
		if partition != "" {
			way.Partition = r.Partition
		}
		p = p.offerResources(r, way)
	}
	if len(ways) > 0 && partition != "" {
		p.Hint = i18n.Text("access.other-way")
	}
	return p
}

// trusting returns the inventory with a partition taken to be open to the user, as the scheduler had nothing against
// them. They may be let in by a parent of their account, or be given a QOS by the site.
func trusting(inventory scheduler.Inventory, partition string) scheduler.Inventory {
	inventory.Partitions = slices.Clone(inventory.Partitions)
	for i := range inventory.Partitions {
		if p := &inventory.Partitions[i]; p.Name == partition && !p.Closed {
			p.Usable, p.Accounts, p.DeniedAccounts, p.AllowedQOS, p.DeniedQOS = true, nil, nil, nil, nil
		}
	}
	return inventory
}

// offerOtherAccounts adds each of the user's accounts to a refusal, with the partition that it needs if it is tied to some.
func (l *link) offerOtherAccounts(ctx context.Context, conn *connection, p *Problem, r notebook.Request) *Problem {
	inventory, routed := l.recentInventory(ctx, conn), l.cluster.get().Preset().PicksPartition
	own := cmp.Or(r.Account, inventory.DefaultAccount)
	for _, account := range inventory.Accounts {
		with := r.Resources
		if account != own {
			with.Account = account
		}
		switch misfit := inventory.Fit(with, routed); {
		case misfit != nil && misfit.Limit == scheduler.LimitAccess:
			for _, nearest := range misfit.Nearest {
				p = p.offerResources(r, nearest)
			}
		case account != own:
			p = p.offerResources(r, with)
		case r.Account == "":
			// A site may want even the default one named.
			with.Account = account
			if answer, err := l.estimate(ctx, conn, with); err == nil && answer.Refusal != scheduler.RefusedAccount {
				p = p.offerResources(r, with)
			}
		}
	}
	return p
}
