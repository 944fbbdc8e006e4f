package notebook

import (
	"context"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"nbferry/notebook/internal/remote"
)

// A Path is a file's name or path byte for byte. It survives JSON, which would replace what is not UTF-8.
type Path string

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(p))), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	raw, err := url.PathUnescape(string(text))
	*p = Path(raw)
	return err
}

// Typable reports whether a request can name the path: its fields are one line of UTF-8, and are trimmed.
func (p Path) Typable() bool {
	text := string(p)
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) && text == strings.TrimSpace(text)
}

// FromHome begins a path that is in home with ~.
func (p Path) FromHome(home Path) Path {
	if rest, inHome := strings.CutPrefix(string(p)+"/", string(home)+"/"); inHome && home != "" {
		return Path(path.Join("~", rest))
	}
	return p
}

// A Listing is what Browse found at a path.
type Listing struct {
	// Path and Home are absolute. Links in them stay as they are.
	Path Path     `json:"path"`
	Home Path     `json:"home"`
	Kind PathKind `json:"kind"`
	// Entries are a folder's files and folders, in no order. Partial is set if it has more than were read.
	Entries []Entry `json:"entries,omitempty"`
	Partial bool    `json:"partial,omitempty"`
}

// PathKind tells what is at a path. A link counts as what it leads to.
type PathKind string

// The kinds of path.
const (
	PathFolder     PathKind = "folder"
	PathFile       PathKind = "file"
	PathUnreadable PathKind = "unreadable"
	PathMissing    PathKind = "missing"
)

// An Entry is a file or a folder, named from the folder of its Listing.
type Entry struct {
	Name       Path      `json:"name"`
	IsFolder   bool      `json:"is_folder,omitempty"`
	ModifiedAt time.Time `json:"modified_at"`
	// Size is a file's, in a listing of Browse. IsLink marks a link, which has no size. One that leads nowhere counts as a file.
	Size   int64 `json:"size,omitempty"`
	IsLink bool  `json:"is_link,omitempty"`
}

// MaxEntries is the most that a Listing has.
const MaxEntries = 2000

const (
	browseSeconds = 10
	// browseBytes is room for MaxEntries of usual names. Each entry that is read costs the file system a stat.
	browseBytes = 72 * MaxEntries
)

// Browse tells what is at a path, which is read like a Request's Dir, without holding up the shell.
func (s Site) Browse(ctx context.Context, at Path) (Listing, error) {
	if strings.ContainsRune(string(at), 0) {
		return Listing{Path: at, Kind: PathMissing}, nil
	}
	parts, err := s.inBackground().callIn(ctx, remote.Browse, "browse", string(at), strconv.Itoa(browseSeconds), strconv.Itoa(browseBytes))
	if err != nil {
		return Listing{}, err
	}
	answer := byName(parts)
	listing := readListing(answer)
	listing.Partial = listing.Partial || len(answer[string(PathFolder)]) >= browseBytes || len(listing.Entries) > MaxEntries
	listing.Entries = listing.Entries[:min(len(listing.Entries), MaxEntries)]
	return listing, nil
}

func readListing(answer map[string]string) Listing {
	listing := Listing{Path: Path(path.Clean(answer["path"])), Home: Path(path.Clean(answer["home"])), Kind: PathMissing}
	_, listing.Partial = answer["cut"]
	for _, kind := range []PathKind{PathFolder, PathFile, PathUnreadable} {
		if _, found := answer[string(kind)]; found {
			listing.Kind = kind
		}
	}
	records := strings.Split(answer[string(PathFolder)], "\x00")
	// What follows the last NUL is empty, or was cut off.
	for _, record := range records[:len(records)-1] {
		// The first field has find's letters for what the name leads to and for what it is itself, and then its size.
		fields := strings.SplitN(record, " ", 3)
		if len(fields) < 3 || fields[0] == "" {
			continue
		}
		leadsTo, own := fields[0][0], fields[0][1:]
		entry := Entry{Name: Path(fields[2]), IsFolder: leadsTo == 'd', IsLink: strings.HasPrefix(own, "l"), ModifiedAt: unixTime(fields[1])}
		if size, isFile := strings.CutPrefix(own, "f"); isFile {
			entry.Size, _ = strconv.ParseInt(size, 10, 64)
		}
		if entry.IsFolder || entry.IsLink || leadsTo == 'f' {
			listing.Entries = append(listing.Entries, entry)
		}
	}
	return listing
}
