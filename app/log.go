package app

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
)

const maxLogSize = 1 << 20

// A logFile keeps the newest lines in path and those before them in path.old.
// It is opened for each write, as several processes share it.
type logFile struct {
	path  string
	limit int64
	mu    sync.Mutex
}

func (l *logFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return 0, err
	}
	if info, err := os.Stat(l.path); err == nil && info.Size() >= l.limit {
		// If another process has just done the same, or holds the file, the next write tries again.
		_ = os.Rename(l.path, l.path+".old")
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(line)
	return n, errors.Join(err, file.Close())
}
