// Package files copies files and folders between this computer and a cluster, as cp -r would. Its package project keeps two folders in step.
// They are handed both sides as a tree.Tree, and know nothing of sessions, connections or the words that users read.
package files

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nbferry/notebook"
	"nbferry/notebook/tree"
)

// A Group is what goes from one folder to another. It is stored, since a copy that has begun has changed what its request would mean.
type Group struct {
	From notebook.Path `json:"from"`
	To   notebook.Path `json:"to"`
	// Names has each copy's name by its source's.
	Names map[notebook.Path]notebook.Path `json:"names"`
}

// A RequestError is why nothing can be copied.
type RequestError struct {
	Fault Fault
	Path  string
}

// A Fault is the kind of a RequestError.
type Fault string

// The Faults.
const (
	SourceMissing Fault = "there is no such file"
	NoFolder      Fault = "there is no such folder"
	SameName      Fault = "two sources have that name"
	TooMany       Fault = "it has too many files"
)

func (e *RequestError) Error() string { return e.Path + ": " + string(e.Fault) }

// Locate works out what goes where. A source that is itself a link is followed, and FOLDER/. means what is in the folder.
func Locate(ctx context.Context, from, to tree.Tree, sources []string, destination string) (groups []Group, _ error) {
	found, err := from.Resolve(ctx, sources)
	if err != nil {
		return nil, err
	}
	targets, err := to.Resolve(ctx, []string{destination})
	if err != nil {
		return nil, err
	}
	target, taken := targets[0], map[string]string{}
	for i, source := range found {
		if source.Kind == tree.Absent {
			if source, err = brokenLink(ctx, from, sources[i]); err != nil {
				return nil, err
			}
		}
		folder, name := path.Split(source.Real)
		if source.Kind == tree.Absent || name == "" {
			return nil, &RequestError{SourceMissing, sources[i]}
		}
		toFolder, toName := path.Split(target.Real)
		switch isFolder := source.Kind == tree.Folder; {
		case target.Kind == tree.Folder && isFolder && toName != "" && strings.HasSuffix(filepath.ToSlash(sources[i]), "/."):
		case target.Kind == tree.Folder:
			toFolder, toName = target.Real, nameOf(sources[i], source)
		case len(sources) > 1, !target.InFolder, target.HasUnsetVariable(), isFolder && target.Kind != tree.Absent, !isFolder && strings.HasSuffix(filepath.ToSlash(destination), "/"):
			return nil, &RequestError{NoFolder, destination}
		}
		whole := path.Join(toFolder, toName)
		if before, twice := taken[whole]; twice && before != source.Real {
			return nil, &RequestError{SameName, toName}
		} else if !twice {
			taken[whole], groups = source.Real, withPair(groups, folder, name, toFolder, toName)
		}
	}
	return groups, nil
}

// brokenLink finds a source that is a link to nowhere, which is then copied as it is. Any other is Absent.
func brokenLink(ctx context.Context, from tree.Tree, typed string) (tree.Resolved, error) {
	folder, name := path.Split(filepath.ToSlash(typed))
	above, err := from.Resolve(ctx, []string{folder})
	if err != nil || name == "" || name == "." || name == ".." {
		return tree.Resolved{}, err
	}
	listing, err := from.Scan(ctx, tree.ScanRequest{Root: above[0].Real, Names: []string{name}, Only: []string{}, Limit: 1})
	if len(listing.Entries) == 0 || listing.Entries[0].Kind != tree.Link {
		return tree.Resolved{}, err
	}
	return tree.Resolved{Name: name, Real: path.Join(above[0].Real, name), Kind: tree.Link}, err
}

// nameOf takes the cluster's word only for a name that the user has not spelled out, such as that of ~ or $SCRATCH.
func nameOf(typed string, found tree.Resolved) string {
	isName := func(name string) bool {
		return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
	}
	if name := path.Base(path.Clean(filepath.ToSlash(typed))); isName(name) && name != "~" && !strings.Contains(name, "$") {
		return name
	}
	if isName(found.Name) {
		return found.Name
	}
	return "copy"
}

func withPair(groups []Group, folder, name, toFolder, toName string) []Group {
	i := slices.IndexFunc(groups, func(g Group) bool {
		return string(g.From) == folder && string(g.To) == toFolder && g.Names[notebook.Path(name)] == ""
	})
	if i < 0 {
		i, groups = len(groups), append(groups, Group{notebook.Path(folder), notebook.Path(toFolder), map[notebook.Path]notebook.Path{}})
	}
	groups[i].Names[notebook.Path(name)] = notebook.Path(toName)
	return groups
}

// Tagged puts a tag in brackets before a file's extension, and keeps the name within what file systems allow.
func Tagged(file, tag string) string {
	folder, name := path.Split(file)
	stem := strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".tar")
	if stem == "" || len(name)-len(stem) > 20 {
		stem = name
	}
	extension := name[len(stem):]
	if len(stem) > 150 {
		stem = strings.ToValidUTF8(stem[:150], "")
	}
	return folder + stem + " (" + tag + ")" + extension
}
