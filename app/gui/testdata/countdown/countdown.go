// Package countdown stands in for the broker where a test of the real tray cannot wait for real
// minutes. Its three notebooks lose a minute in under a second.
package countdown

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"nbferry/app/internal/session"
)

// Service is the calls of a Broker with that folder.
func Service(ended string) *session.Service { return session.ServiceOf(Broker{Ended: ended}) }

// Broker has only the calls that the tray and its window make.
type Broker struct {
	// Ended is a folder. A notebook has ended once a file of its name is there.
	Ended string
}

// Watch implements session.Service.
func (b Broker) Watch(ctx context.Context) (<-chan session.Snapshot, error) {
	snapshots := make(chan session.Snapshot)
	go func() {
		defer close(snapshots)
		for left := 23 * time.Hour; ctx.Err() == nil; left -= time.Minute {
			var snapshot session.Snapshot
			for _, name := range []string{"Thesis", "Course", "Survey"} {
				s := session.Session{ID: session.ID(name), Profile: name, Cluster: "uni", State: session.Ready, EndsAt: time.Now().Add(left)}
				if _, err := os.Stat(filepath.Join(b.Ended, name)); err == nil {
					s.State, s.StopWanted = session.Ended, true
				}
				snapshot.Sessions = append(snapshot.Sessions, s)
			}
			snapshots <- snapshot
			time.Sleep(700 * time.Millisecond)
		}
	}()
	return snapshots, nil
}

// Open gives a link that ends with the notebook's name.
func (Broker) Open(_ context.Context, _ session.Caller, id session.ID) (session.Opened, error) {
	return session.Opened{BrowserURL: "http://127.0.0.1:1/" + string(id)}, nil
}

// Stop implements session.Service.
func (b Broker) Stop(_ context.Context, _ session.Caller, id session.ID) (session.Session, error) {
	return session.Session{}, os.WriteFile(filepath.Join(b.Ended, string(id)), nil, 0o600)
}

// Attend waits as the broker does while no tab asks for a sign-in.
func (Broker) Attend(ctx context.Context, _ session.Caller) error {
	<-ctx.Done()
	return ctx.Err()
}

// Quit implements session.Service.
func (Broker) Quit(context.Context) error { return nil }
