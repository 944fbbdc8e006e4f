package app

import (
	"os"
	"path/filepath"
	"testing"

	"nbferry/testdata/hold"
)

func TestAScannerDoesNotKeepTheBrokerFromStarting(t *testing.T) {
	for _, name := range []string{"start.lock", "broker.lock"} {
		a := newApp(t)
		must(t, a.folders.makeState())
		lock := filepath.Join(a.folders.state, name)
		must(t, os.WriteFile(lock, nil, 0o600))
		hold.Briefly(t, lock)
		host(t, a)
		if n := brokersStarted(t, a); n != 1 {
			t.Errorf("with %s held, %d brokers were started", name, n)
		}
	}
}
