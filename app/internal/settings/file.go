package settings

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nbferry/notebook/disk"
	"nbferry/notebook/wording"
)

const (
	lockTimeout = 20 * time.Second
	lockRetry   = 10 * time.Millisecond
)

// A File is config.toml. Any number of goroutines and processes may use it at once.
type File struct {
	path string
	// updating queues this process's own writers, so that they need not poll the lock file.
	updating sync.Mutex
	// replacing keeps its own readers out of a writer's way. Windows does not replace a file that is being read.
	replacing sync.RWMutex
}

// NewFile names the settings file, which need not exist yet.
func NewFile(path string) *File { return &File{path: path} }

// Path is where the file is.
func (f *File) Path() string { return f.path }

// Load reads the settings. A missing file is an empty one.
func (f *File) Load() (Settings, error) {
	_, s, err := f.read()
	return s, err
}

// Update saves what change makes of the current settings, unless it returns an
// error. Comments and untouched lines stay as they are. A file that cannot be
// read is never overwritten.
func (f *File) Update(change func(*Settings) error) error {
	f.updating.Lock()
	defer f.updating.Unlock()
	lock := flock.New(f.path + ".lock")
	if err := acquire(lock); err != nil {
		return wording.Errorf("cannot change %s: %w", f.path, err)
	}
	defer func() { _ = lock.Unlock() }()

	doc, s, err := f.read()
	if err != nil {
		return err
	}
	before := tablesOf(s)
	if err := change(&s); err != nil {
		return err
	}
	if err := s.Check(); err != nil {
		return err
	}
	if err := f.write(doc.rewrite(before, tablesOf(s))); err != nil {
		return wording.Errorf("cannot save %s: %w", f.path, err)
	}
	return nil
}

func acquire(lock *flock.Flock) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	err := disk.Retry(func() error { _, err := lock.TryLockContext(ctx, lockRetry); return err }, lock.Path())
	if errors.Is(err, context.DeadlineExceeded) {
		return wording.Errorf("another nbferry is changing it and has not finished")
	}
	return err
}

func (f *File) read() (document, Settings, error) {
	f.replacing.RLock()
	data, err := ReadFile(f.path)
	f.replacing.RUnlock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Settings{}, wording.Errorf("cannot read %s: %w", f.path, err)
	}
	doc, s, err := parse(data)
	if err != nil {
		return nil, Settings{}, fmt.Errorf("%s, %w", f.path, err)
	}
	return doc, s, nil
}

func (f *File) write(text string) error {
	if len(text) > MaxFileSize {
		return ErrTooLarge
	}
	// What cannot be read back would lock the user out of all their settings.
	if _, _, err := parse([]byte(text)); err != nil {
		return err
	}
	path := f.path
	// A link into a folder of dot files stays a link.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	f.replacing.Lock()
	defer f.replacing.Unlock()
	return disk.Replace(path, []byte(text))
}

// Parse reads settings from the content of a file.
func Parse(data []byte) (Settings, error) {
	_, s, err := parse(data)
	return s, err
}

// Text spells s as a new file.
func (s Settings) Text() string { return document(nil).rewrite([]table{{}}, tablesOf(s)) }

// MaxFileSize bounds every file that a user hands to nbferry.
const MaxFileSize = 1 << 20

// ErrTooLarge is a file over MaxFileSize.
var ErrTooLarge = wording.Errorf("the file may not be larger than 1 MB")

// ReadAll stops reading as soon as there is too much.
func ReadAll(from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, ErrTooLarge
	}
	return data, err
}

// ReadFile is ReadAll for a file.
func ReadFile(path string) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return ReadAll(file)
}

// AtLine names the line of a mistake.
func AtLine(line int, err error) error { return wording.Errorf("line %d: %w", line, err) }

// ErrNotUTF8 is a character that was saved in another encoding, such as Windows-1252.
var ErrNotUTF8 = wording.Errorf("the text is not UTF-8; save the file again with that encoding")

// Decode reads data as its byte-order mark says, and as UTF-8 without one. Bytes that are not
// UTF-8 are left as they are: they do no harm in a comment, so the caller checks the parts that it uses.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders never fail.
	return string(text)
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// PlainText is Decode with LF at the end of every line.
func PlainText(data []byte) string {
	text := lineEnds.Replace(Decode(data))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// CheckUTF8 names the first line of text[from:to] that is not UTF-8. A NUL counts, as UTF-16 with no byte-order mark is full of them.
func CheckUTF8(text string, from, to int) error {
	for line := range strings.Lines(text[from:to]) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return AtLine(1+strings.Count(text[:from], "\n"), ErrNotUTF8)
		}
		from += len(line)
	}
	return nil
}

var spaces = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "\u3000", " ", "\u200B", "", "\uFEFF", "")

// PlainSpaces undoes what copying from a web page does to spaces, which TOML refuses outside quotes.
func PlainSpaces(text string) string { return spaces.Replace(text) }
