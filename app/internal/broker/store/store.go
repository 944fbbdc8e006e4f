// Package store keeps what this computer remembers between runs: each session's record, and what
// it has learned of each cluster. It holds no secret, and knows nothing of who reads it.
//
// A change is appended to a journal, so that it costs the same however many sessions there are.
// Shortly afterwards the whole content is written again, and the journal is removed.
package store

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
)

// A rewrite follows a change after rewriteDelay, or after rewriteRatio times as long as the last one took,
// up to rewriteDelayMax. Until then the disk still has what was replaced, such as a script's text.
const (
	rewriteDelay    = time.Second
	rewriteDelayMax = time.Minute
	rewriteRatio    = 100
)

// A Store is the content of one state folder. Only one may be open on it at a time.
// It keeps a change that cannot be written, and tries again until it can.
type Store struct {
	dir string
	// onErr is called when writing begins to fail, and with nil when it works again.
	onErr func(error)
	// offerings holds each cluster's once their file has been read, as that can be megabytes.
	offerings sync.Map
	// failure is set while the last write has failed. It changes only under mu.
	failure atomic.Pointer[session.Problem]

	mu      sync.Mutex
	content content
	// encoded holds the text of each record that Save has met, since every step of a session compares with it.
	encoded map[session.ID][]byte
	// rewrite is set while the files lack a change.
	rewrite     *time.Timer
	lastRewrite time.Duration
	closed      bool
}

// Open sets a damaged file aside, and says so in a notice. onErr must not call the Store.
func Open(dir string, onErr func(error)) (*Store, []session.Problem, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, session.LocalDisk.About(dir, err.Error())
	}
	s := &Store{dir: dir, onErr: onErr, encoded: map[session.ID][]byte{}}
	notices, err := s.content.load(dir, setAside)
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, journal)); err == nil || notices != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.scheduleRewrite()
	}
	return s, notices, nil
}

// Read returns the records in a state folder, newest first. It changes nothing there.
func Read(dir string) []*machine.Record {
	var c content
	if _, err := c.load(dir, func(string) (string, error) { return "", nil }); err != nil {
		return nil
	}
	return c.records()
}

// Records returns the sessions, newest first. They must not be changed.
func (s *Store) Records() []*machine.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.content.records()
}

func (c *content) records() []*machine.Record {
	return slices.SortedFunc(maps.Values(c.Sessions), func(a, b *machine.Record) int { return b.CreatedAt.Compare(a.CreatedAt) })
}

// Save returns once the record is on disk, or else the problem of why it is not.
func (s *Store) Save(r machine.Record) *session.Problem {
	text, _ := json.Marshal(&r) // It has no value that JSON lacks.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.encoded[r.ID] == nil {
		s.encoded[r.ID], _ = json.Marshal(s.content.Sessions[r.ID])
	}
	if !bytes.Equal(text, s.encoded[r.ID]) {
		s.content.Sessions[r.ID], s.encoded[r.ID] = &r, text
		s.write(change{Session: &r})
	}
	return s.Problem()
}

// Delete leaves the files to the next rewrite. If that never comes, a session that was finished is only deleted again.
func (s *Store) Delete(id session.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.content.Sessions, id)
	delete(s.encoded, id)
	s.scheduleRewrite()
}

// Problem is nil unless a change could not be written. It does not wait for a write that is under way.
func (s *Store) Problem() *session.Problem { return s.failure.Load() }

// Close writes what the files lack.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.rewrite != nil {
		s.rewriteNow()
	}
}

// write and the rest of this file need s.mu.
func (s *Store) write(c change) {
	if s.Problem() != nil {
		// The journal lacks an earlier change.
		s.rewriteNow()
		return
	}
	s.setFailure(appendToJournal(s.dir, c))
	s.scheduleRewrite()
}

func (s *Store) scheduleRewrite() {
	if s.rewrite != nil || s.closed {
		return
	}
	s.rewrite = time.AfterFunc(min(max(rewriteDelay, rewriteRatio*s.lastRewrite), rewriteDelayMax), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.rewrite != nil {
			s.rewriteNow()
		}
	})
}

func (s *Store) rewriteNow() {
	if s.rewrite != nil {
		s.rewrite.Stop()
	}
	began := time.Now()
	s.setFailure(s.content.write(s.dir))
	if s.rewrite, s.lastRewrite = nil, time.Since(began); s.Problem() != nil {
		s.lastRewrite = 0
		s.scheduleRewrite()
	}
}

func (s *Store) setFailure(err error) {
	var failure *session.Problem
	if err != nil {
		failure = session.LocalDisk.OrInUse(s.dir, err)
	}
	if before := s.failure.Swap(failure); (before == nil) != (err == nil) {
		s.onErr(err)
	}
}
