package copying

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

const (
	transfersFolder = "transfers"
	// mostOver is how many transfers that are over stay listed.
	mostOver = 20
)

// Transfers are a broker's. Those that are unfinished are stored.
type Transfers struct {
	*Config
	// Changed is called whenever View may have changed.
	Changed func()

	mu  sync.Mutex
	all []*transfer
}

// Resume takes up the stored transfers.
func (ts *Transfers) Resume(clusterOf func(settings.Cluster) *cluster.Cluster) {
	stored := loadAll[storedTransfer](ts.Config, transfersFolder)
	slices.SortFunc(stored, func(a, b storedTransfer) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, one := range stored {
		ts.add(clusterOf(one.Request.Cluster), one)
	}
}

// View lists them, oldest first.
func (ts *Transfers) View() (views []session.Transfer) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		views = append(views, t.view.Get())
	}
	return views
}

// sidesOf returns where a request copies from, and to.
func sidesOf(r session.CopyRequest, remote tree.Tree) (from, to tree.Tree) {
	if r.Direction == session.Upload {
		return local.Tree{}, remote
	}
	return remote, local.Tree{}
}

// Begin returns once it has found the sources and the destination.
func (ts *Transfers) Begin(ctx context.Context, conn *cluster.Conn, r session.CopyRequest) (session.Transfer, error) {
	if err := checkRequest(r); err != nil {
		return session.Transfer{}, err
	}
	// Looked at anew, "cp -r a b" would now mean b/a.
	if t := ts.find(func(t *transfer) bool { return t.isFor(r) && t.view.Get().State != session.TransferDone }); t != nil {
		return t.resume(r.Existing), nil
	}
	if err := conn.EnsureForwarding(ctx); err != nil {
		return session.Transfer{}, Explain(err)
	}
	var sources []string
	for _, source := range r.Sources {
		sources = append(sources, string(source))
	}
	from, to := sidesOf(r, conn.Tree())
	groups, err := files.Locate(ctx, from, to, sources, string(r.Destination))
	if err != nil {
		return session.Transfer{}, Explain(err)
	}
	id := session.TransferID(strings.ToLower(rand.Text()[:8]))
	return ts.add(conn.Cluster, storedTransfer{Version: version, ID: id, CreatedAt: time.Now(), Request: r, Groups: groups}).view.Get(), nil
}

func checkRequest(r session.CopyRequest) error {
	for i, path := range append(slices.Clone(r.Sources), r.Destination) {
		isLocal := (i < len(r.Sources)) == (r.Direction == session.Upload)
		if len(r.Sources) == 0 || strings.ContainsRune(string(path), 0) || isLocal && !filepath.IsAbs(string(path)) {
			return session.CopySourceMissing.About(shown(string(path)), "")
		}
	}
	return nil
}

func (t *transfer) isFor(r session.CopyRequest) bool {
	own := t.request
	own.Existing = r.Existing
	return reflect.DeepEqual(own, r)
}

func (ts *Transfers) add(on *cluster.Cluster, stored storedTransfer) *transfer {
	t := newTransfer(ts, on, stored)
	if !stored.Cancelled {
		ts.mu.Lock()
		over := slices.DeleteFunc(slices.Clone(ts.all), func(t *transfer) bool { return !t.view.Get().State.Over() })
		for _, old := range over[:max(0, len(over)-mostOver)] {
			old.dismiss()
		}
		ts.all = append(ts.all, t)
		ts.mu.Unlock()
	}
	ts.Changed()
	if !ts.Go(t.run) {
		ts.remove(t)
		close(t.gone)
	}
	return t
}

func (ts *Transfers) remove(t *transfer) {
	ts.mu.Lock()
	ts.all = slices.DeleteFunc(ts.all, func(other *transfer) bool { return other == t })
	ts.mu.Unlock()
	ts.Changed()
}

func (ts *Transfers) find(matches func(*transfer) bool) *transfer {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if i := slices.IndexFunc(ts.all, matches); i >= 0 {
		return ts.all[i]
	}
	return nil
}

func (ts *Transfers) named(id session.TransferID) (*transfer, error) {
	if t := ts.find(func(t *transfer) bool { return t.id == id }); t != nil {
		return t, nil
	}
	return nil, session.UnknownTransfer.Problem()
}

// Continue has one go on, after signIn.
func (ts *Transfers) Continue(id session.TransferID, existing session.OnExisting, signIn func(settings.Cluster) error) (session.Transfer, error) {
	t, err := ts.named(id)
	if err != nil {
		return session.Transfer{}, err
	}
	if err := signIn(t.on.Settings()); err != nil {
		return t.view.Get(), err
	}
	return t.resume(existing), nil
}

// Cancel returns once the partial files are gone, or must wait for a connection.
func (ts *Transfers) Cancel(ctx context.Context, id session.TransferID) (session.Transfer, error) {
	t, err := ts.named(id)
	if err != nil {
		return session.Transfer{}, err
	}
	t.dismiss()
	select {
	case <-t.gone:
	case <-ctx.Done():
	}
	return t.view.Get(), ctx.Err()
}

// Forget drops the stored transfers of a cluster whose life has ended.
func (ts *Transfers) Forget(name string) {
	ending := func(t *transfer) bool { return t.on.Life.Err() != nil }
	for t := ts.find(ending); t != nil; t = ts.find(ending) {
		<-t.gone
	}
	for _, stored := range loadAll[storedTransfer](ts.Config, transfersFolder) {
		if stored.Request.Cluster.Name == name {
			_ = disk.Remove(ts.transferFile(stored.ID)) // One that stays only asks for a sign-in.
		}
	}
}

func (c *Config) transferFile(id session.TransferID) string {
	return filepath.Join(c.Dir, transfersFolder, string(id)+".json")
}
