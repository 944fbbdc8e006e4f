package forms

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/disk"
)

// A Computer is where files are looked for: this one, or a cluster.
type Computer interface {
	Title() string
	// Browse blocks. It fails for a path that cannot be opened, with fs.ErrNotExist where nothing is there.
	Browse(ctx context.Context, at string) (notebook.Listing, error)
	// Resolve is the path that was typed in a folder. whole is false for a name that starts there.
	Resolve(folder, typed string) (at string, whole bool)
	Join(folder, name string) string
	// spell is a path as a field takes it.
	spell(notebook.Listing) string
}

// A Place is one of the usual folders.
type Place struct{ Label, Path string }

// Laptop is this computer.
func Laptop(win *frame.Window) Computer { return laptop{win.Computer.Env().Home} }

// LoginNode is a cluster, which the broker's Caller signs in to if need be.
func LoginNode(broker frame.Broker, cluster settings.Cluster) Computer {
	return loginNode{broker, cluster, ""}
}

// Home is a computer's home folder, as it is browsed.
func Home(on Computer) string {
	home, _ := on.Resolve("", "~")
	return home
}

// FromHome begins a path in this computer's home folder with ~.
func FromHome(path, home string) string {
	return filepath.FromSlash(string(notebook.Path(filepath.ToSlash(path)).FromHome(notebook.Path(filepath.ToSlash(home)))))
}

type laptop struct{ home string }

func (laptop) Title() string { return msg.Text("browse.laptop") }

func (laptop) Join(folder, name string) string { return filepath.Join(folder, name) }

func (laptop) spell(l notebook.Listing) string { return string(l.Path) }

func (l laptop) Resolve(folder, typed string) (string, bool) {
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(typed)+"/", "~/"); inHome {
		return filepath.Join(l.home, rest), true
	}
	if filepath.IsAbs(typed) {
		return filepath.Clean(typed), true
	}
	return filepath.Join(folder, typed), false
}

func (l laptop) Browse(_ context.Context, at string) (notebook.Listing, error) {
	listing := notebook.Listing{Path: notebook.Path(at), Home: notebook.Path(l.home), Kind: notebook.PathFile}
	info, err := os.Stat(at)
	if err == nil && info.IsDir() {
		listing.Kind = notebook.PathFolder
		listing.Entries, listing.Partial, err = ReadFolder(at)
	}
	return listing, err
}

// ReadFolder lists a folder on this computer. partial is set if it has more than were read. It blocks.
func ReadFolder(folder string) (entries []notebook.Entry, partial bool, err error) {
	const most = 10 * notebook.MaxEntries
	dir, err := os.Open(folder)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(most)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && (info.IsDir() || disk.IsFile(info)) && !systemsOwn(filepath.Join(folder, name)) {
			entry := notebook.Entry{Name: notebook.Path(name), IsFolder: info.IsDir(), ModifiedAt: info.ModTime()}
			if !entry.IsFolder {
				entry.Size = info.Size()
			}
			entries = append(entries, entry)
		}
	}
	return entries, len(names) == most, nil
}

type loginNode struct {
	broker  frame.Broker
	cluster settings.Cluster
	// prefix tells its paths from this computer's, where a field takes both.
	prefix string
}

func (n loginNode) Title() string { return n.cluster.Name }

func (loginNode) Join(folder, name string) string { return path.Join(folder, name) }

func (n loginNode) spell(l notebook.Listing) string {
	return n.prefix + string(l.Path.FromHome(l.Home))
}

func (loginNode) Resolve(folder, typed string) (string, bool) {
	if typed = strings.TrimPrefix(typed, notebook.OnCluster); strings.IndexAny(typed, "/~$") == 0 {
		return typed, true
	}
	return path.Join(folder, typed), false
}

func (n loginNode) Browse(ctx context.Context, at string) (notebook.Listing, error) {
	listing, err := n.broker.Browse(ctx, n.broker.Caller(), n.cluster, notebook.Path(at))
	if err == nil && listing.Kind != notebook.PathFolder && listing.Kind != notebook.PathFile {
		message := msg.WithValue("browse.missing", ShownName(at))
		if listing.Kind == notebook.PathUnreadable {
			message = msg.WithValue("browse.forbidden", ShownName(at))
		}
		err = errors.Join(&session.Problem{Message: message, Hint: msg.Text("files.hint")}, fs.ErrNotExist)
	}
	return listing, err
}

// ClusterPlaces names each of the survey's folders by its last part that is not the user's name.
func ClusterPlaces(cluster settings.Cluster, folders []string) (places []Place) {
	for _, folder := range folders {
		label := path.Base(strings.TrimSuffix(folder, "/"+cluster.User))
		if variable, found := strings.CutPrefix(label, "$"); found {
			label = strings.ToLower(variable)
		}
		places = append(places, Place{label, folder})
	}
	return places
}

// ShownName is a name or a path on one line, with a mark for what is not text.
func ShownName(name string) string {
	return ui.Composed(msg.Printable(strings.NewReplacer("\n", "\uFFFD", "\r", "\uFFFD", "\t", " ").Replace(strings.ToValidUTF8(name, "\uFFFD"))))
}

// Within reports whether a path on this computer is a folder, or below it. Nothing is within no folder.
func Within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && folder != "" && filepath.IsLocal(rest)
}

// IsFolder is for a path on this computer that the user has just pointed at, which is quick to look up.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
