package copying

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// A storedTransfer is all that is needed to go on after a restart. The files themselves tell how far it had got.
type storedTransfer struct {
	Version   int                 `json:"version"`
	ID        session.TransferID  `json:"id"`
	CreatedAt time.Time           `json:"created_at"`
	Request   session.CopyRequest `json:"request"`
	Groups    []files.Group       `json:"groups"`
	// Partials are those of files.Copy. One that is Cancelled only has them to remove.
	Partials  []move.Partial `json:"partials,omitempty"`
	Cancelled bool           `json:"cancelled,omitempty"`
}

// A transfer has one goroutine for as long as it is listed.
type transfer struct {
	*Transfers
	id      session.TransferID
	request session.CopyRequest
	on      *cluster.Cluster
	view    tracker.Value[session.Transfer]
	// wanted ends when it is dismissed, and gone closes when it has left the list.
	wanted  context.Context
	dismiss context.CancelFunc
	gone    chan struct{}
	// resumed brings the answer with which one that asks, or has failed, goes on.
	resumed chan session.OnExisting

	// The rest is the goroutine's own.
	stored storedTransfer
	copy   files.Copy
}

func newTransfer(ts *Transfers, on *cluster.Cluster, stored storedTransfer) *transfer {
	r := stored.Request
	t := &transfer{Transfers: ts, id: stored.ID, request: r, on: on, gone: make(chan struct{}), resumed: make(chan session.OnExisting, 1), stored: stored}
	t.wanted, t.dismiss = context.WithCancel(on.Life)
	t.copy.Groups, t.copy.Partials, t.copy.Planned = stored.Groups, stored.Partials, func() {
		if len(t.copy.Partials) > 0 {
			t.store()
		}
		t.show(session.TransferCopying, "")
	}
	t.view.Set(session.Transfer{
		ID: t.id, Cluster: r.Cluster.Name, Direction: r.Direction, Sources: pathsOf(r.Sources).First, Destination: shown(string(r.Destination)),
		State: session.TransferPreparing, Status: i18n.Text("copy.preparing"),
	})
	return t
}

func (t *transfer) resume(existing session.OnExisting) session.Transfer {
	t.view.Update(func(v *session.Transfer) {
		if v.State == session.TransferFailed || v.State == session.TransferAsking && existing != session.AskFirst {
			v.State, v.Status, v.Problem, v.Skipped, v.Existing = session.TransferPreparing, i18n.Text("copy.preparing"), nil, session.SkippedFiles{}, session.Paths{}
			t.resumed <- existing
		}
	})
	t.Changed()
	return t.view.Get()
}

// show takes the progress for a status that is empty.
func (t *transfer) show(state session.TransferState, status i18n.ID) {
	t.view.Update(func(v *session.Transfer) {
		if v.State, v.Progress = state, progressOf(&t.copy.Meter); status == "" {
			v.Status = v.Progress.Spell()
			return
		}
		v.Status, v.Progress.BytesPerSecond, v.Progress.SecondsLeft = i18n.Text(status), 0, 0
	})
	t.Changed()
}

func (t *transfer) showProgress() {
	t.view.Update(func(v *session.Transfer) {
		if v.State == session.TransferCopying {
			v.Progress = progressOf(&t.copy.Meter)
			v.Status = v.Progress.Spell()
		}
	})
	t.Changed()
}

// store does not stop a copy where it fails: this computer's full disk may be the very reason for an upload.
func (t *transfer) store() {
	t.stored.Partials = t.copy.Partials
	if err := save(t.transferFile(t.id), t.stored); err != nil {
		t.Log.Error("store a transfer", "error", err)
	}
}

func (t *transfer) run() {
	leave := sync.OnceFunc(func() {
		t.remove(t)
		close(t.gone)
	})
	defer leave()
	for !t.stored.Cancelled && t.wanted.Err() == nil {
		t.attempt()
		select {
		case <-t.wanted.Done():
		case existing := <-t.resumed:
			if existing != session.AskFirst {
				t.stored.Request.Existing = existing
			}
		}
	}
	if t.on.Life.Err() != nil {
		return
	}
	if !t.view.Get().State.Over() {
		t.show(session.TransferCancelled, "copy.cancelled")
	}
	t.stored.Cancelled = true
	if t.discardPartials(t.on.Life, leave); t.on.Life.Err() == nil {
		_ = disk.Remove(t.transferFile(t.id)) // One that was over has none.
	}
}

var choices = map[session.OnExisting]files.OnExisting{session.Replace: files.Replace, session.KeepExisting: files.Keep, session.KeepBoth: files.KeepBoth}

// attempt copies until there is a question, or nothing more to be done.
func (t *transfer) attempt() {
	t.store()
	t.copy.Existing = choices[t.stored.Request.Existing]
	var result files.Result
	var full *move.FullError
	err := t.persist(t.wanted, t.on, t.showOffline, func(remote tree.Tree) error {
		t.show(session.TransferPreparing, "copy.preparing")
		from, to := sidesOf(t.request, remote)
		err := t.whileShowing(t.showProgress, func() (err error) {
			result, err = t.copy.Run(t.wanted, from, to)
			return err
		})
		if errors.As(err, &full) {
			return nil
		}
		return err
	})
	if t.wanted.Err() != nil {
		return
	}
	if full != nil || aboutFiles(err) != nil {
		// They would keep the disk full, or are of files that are no longer to be had.
		t.discardPartials(t.wanted, func() {})
	}
	if full != nil {
		err = map[session.Direction]session.Code{session.Upload: session.CopyClusterFull, session.Download: session.CopyLocalFull}[t.request.Direction].
			About(shown(full.Item.To), full.Failure.Detail)
	}
	asks := err == nil && t.copy.Existing == files.Ask && len(result.Existing) > 0
	if !asks && len(t.copy.Partials) == 0 {
		_ = disk.Remove(t.transferFile(t.id)) // If it stays, the next start only finds nothing to copy.
	}
	t.conclude(result, asks, Explain(err))
}

func (t *transfer) showOffline(needsUser bool) error {
	if needsUser {
		t.show(session.TransferNeedsSignIn, "copy.needs-sign-in")
	} else {
		t.show(session.TransferReconnecting, "copy.reconnecting")
	}
	return nil
}

// discardPartials calls offline before it waits for a connection.
func (t *transfer) discardPartials(ctx context.Context, offline func()) {
	discard := func(on tree.Tree) error { return move.Discard(ctx, on, t.copy.Partials) }
	var err error
	if len(t.copy.Partials) == 0 || t.request.Direction == session.Download {
		err = discard(local.Tree{})
	} else {
		t.store()
		err = t.persist(ctx, t.on, func(bool) error { offline(); return nil }, discard)
	}
	if err == nil {
		t.copy.Partials = nil
	}
}

func (t *transfer) conclude(result files.Result, asks bool, problem *session.Problem) {
	skipped, incomplete := skippedOf(result.Skipped, session.CopyIncomplete)
	t.view.Update(func(v *session.Transfer) {
		v.Progress, v.Existing = progressOf(&t.copy.Meter), pathsOf(result.Existing)
		if v.Progress.BytesPerSecond, v.Progress.SecondsLeft = 0, 0; asks {
			v.State, v.Status = session.TransferAsking, i18n.Count("copy.asking", v.Existing.Count)
			return
		}
		if v.Skipped, v.Problem = skipped, cmp.Or(problem, incomplete); v.Problem != nil {
			v.State, v.Status = session.TransferFailed, v.Problem.Message
			return
		}
		v.State, v.Status = session.TransferDone, i18n.With("copy.done", i18n.Args{"Files": i18n.Count("unit.files", result.Files), "Size": i18n.FileSize(result.Bytes)})
		if v.Progress.TotalFiles == 0 {
			v.Status = i18n.Text("copy.nothing")
		}
		v.Status = i18n.Join(" ", v.Status, i18n.When(v.Existing.Count > 0, i18n.Count("copy.kept", v.Existing.Count)))
	})
	t.Changed()
}
