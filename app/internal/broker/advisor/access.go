package advisor

import (
	"cmp"
	"context"
	"slices"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// maxAccessOffers keeps a user with many accounts from being offered a page of them.
const maxAccessOffers = 4

// offerOtherAccess adds the offers to run the same request under another of the user's accounts or QOS.
// partition is the one that it was going to, or empty for any.
func offerOtherAccess(p *session.Problem, r notebook.Request, inventory scheduler.Inventory, partition string) *session.Problem {
	ways := inventory.AccessAlternatives(r.Resources, partition)
	for _, way := range ways[:min(len(ways), maxAccessOffers)] {
		if partition != "" {
			way.Partition = r.Partition
		}
		p = p.OfferResources(r, way)
	}
	if len(ways) > 0 && partition != "" {
		p.Hint = i18n.Text("access.other-way")
	}
	return p
}

// assumingAccess returns the inventory with a partition taken to be open to the user, as the scheduler had nothing against
// them. They may be let in by a parent of their account, or be given a QOS by the site.
func assumingAccess(inventory scheduler.Inventory, partition string) scheduler.Inventory {
	inventory.Partitions = slices.Clone(inventory.Partitions)
	for i := range inventory.Partitions {
		if p := &inventory.Partitions[i]; p.Name == partition && !p.Closed {
			p.Usable, p.Accounts, p.DeniedAccounts, p.AllowedQOS, p.DeniedQOS = true, nil, nil, nil, nil
		}
	}
	return inventory
}

// offerOtherAccounts adds each of the user's accounts to a refusal, with the partition that it needs if it is tied to some.
func (a *Advisor) offerOtherAccounts(ctx context.Context, conn *cluster.Conn, p *session.Problem, r notebook.Request) *session.Problem {
	inventory, sitePicksPartition := a.recentInventory(ctx, conn), a.cluster.Settings().Preset().PicksPartition
	own := cmp.Or(r.Account, inventory.DefaultAccount)
	for _, account := range inventory.Accounts {
		with := r.Resources
		if account != own {
			with.Account = account
		}
		switch misfit := inventory.Fit(with, sitePicksPartition); {
		case misfit != nil && misfit.Limit == scheduler.LimitAccess:
			for _, nearest := range misfit.Nearest {
				p = p.OfferResources(r, nearest)
			}
		case account != own:
			p = p.OfferResources(r, with)
		case r.Account == "":
			// A site may want even the default one named.
			with.Account = account
			if answer, err := a.estimate(ctx, conn, with); err == nil && answer.Refusal != scheduler.RefusedAccount {
				p = p.OfferResources(r, with)
			}
		}
	}
	return p
}
