package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/image/font/sfnt"
)

// linked is a package, as "go list" tells of it.
type linked struct {
	ImportPath string
	Dir        string
	Root       string
	Standard   bool
	Module     *module
	CgoFiles   []string
	EmbedFiles []string
}

type module struct {
	Path, Version, Dir string
	Main               bool
}

// notices holds each text under the heading that says what it covers.
type notices map[string]string

var noticeFile = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents|ofl)([-_][\w-]+)?(\.(txt|md))?$`)

func writeNotices(out io.Writer, programs []string) error {
	list := exec.Command("go", append([]string{"list", "-deps", "-json=ImportPath,Dir,Root,Standard,Module,CgoFiles,EmbedFiles"}, programs...)...)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return err
	}
	found := notices{}
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); {
		var p linked
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if err := found.add(p); err != nil {
			return err
		}
	}
	var text strings.Builder
	text.WriteString("These programs include the work of others, under the terms below.\n")
	for _, heading := range slices.Sorted(maps.Keys(found)) {
		fmt.Fprintf(&text, "\n======== %s\n\n%s\n", heading, strings.Trim(found[heading], "\r\n"))
	}
	_, err = io.WriteString(out, text.String())
	return err
}

func (n notices) add(p linked) error {
	switch {
	case p.Standard:
		return n.addGo(p.Root)
	case p.Module == nil:
		return nil
	}
	if err := n.addTuckedAway(p); err != nil {
		return err
	}
	folders := []string{p.Dir}
	for _, file := range p.EmbedFiles {
		file = filepath.Join(p.Dir, file)
		folders = append(folders, filepath.Dir(file))
		if kind := filepath.Ext(file); kind == ".ttf" || kind == ".otf" {
			if err := n.addFont(file); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
	}
	if len(p.CgoFiles) > 0 {
		// A C library is kept in a folder below its bindings.
		below, _ := os.ReadDir(p.Dir)
		for _, entry := range below {
			if entry.IsDir() {
				folders = append(folders, filepath.Join(p.Dir, entry.Name()))
			}
		}
	}
	var covered bool
	for _, folder := range folders {
		for ; len(folder) >= len(p.Module.Dir); folder = filepath.Dir(folder) {
			added, err := n.addFolder(*p.Module, folder)
			if err != nil {
				return err
			}
			covered = covered || added
		}
	}
	if !covered && !p.Module.Main {
		return fmt.Errorf("%s has no licence file, so it may not be handed out", p.Module.Path)
	}
	return nil
}

// tuckedAway lists, for the packages below a path, the files with terms of their own that are not named as a licence is.
// The terms end where a comment does. The packages' tests look in the programs for fonts and C code that have no notice.
var tuckedAway = map[string][]string{
	"golang.org/x/image/font/gofont/": {"../ttfs/README"},
	"github.com/go-gl/gl/":            {"KHR/khrplatform.h", "package.go"},
}

var firstComment = regexp.MustCompile(`(?s)/\*.*?\*/|^(//[^\n]*\n|\n)+`)

func (n notices) addTuckedAway(p linked) error {
	for below, files := range tuckedAway {
		if !strings.HasPrefix(p.ImportPath, below) {
			continue
		}
		for _, file := range files {
			file = filepath.Join(p.Dir, file)
			text, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			n[p.Module.heading(file)] = cmp.Or(firstComment.FindString(string(text)), string(text))
		}
	}
	return nil
}

func (m module) heading(file string) string {
	return strings.TrimSpace(m.Path+" "+m.Version) + ": " + strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(file, m.Dir)), "/")
}

func (n notices) addFolder(m module, folder string) (added bool, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() || !noticeFile.MatchString(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return added, err
		}
		n[m.heading(filepath.Join(folder, entry.Name()))], added = string(text), true
	}
	return added, err
}

// addGo also looks where the same text is in a Go from Debian or Homebrew, which move the first.
func (n notices) addGo(root string) error {
	for _, file := range []string{"LICENSE", "src/vendor/golang.org/x/crypto/LICENSE"} {
		if text, err := os.ReadFile(filepath.Join(root, file)); err == nil {
			n["Go and its standard library"] = string(text)
			return nil
		}
	}
	return fmt.Errorf("there is no licence of Go in %s", root)
}

// addFont copies what a font says of itself, since some come with no file that names their owner.
func (n notices) addFont(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	font, err := sfnt.Parse(data)
	if err != nil {
		return err
	}
	var lines []string
	for _, id := range []sfnt.NameID{sfnt.NameIDCopyright, sfnt.NameIDDesigner, sfnt.NameIDDesignerURL, sfnt.NameIDLicense, sfnt.NameIDLicenseURL} {
		if line, _ := font.Name(nil, id); line != "" {
			lines = append(lines, line)
		}
	}
	n["The font "+filepath.Base(file)] = strings.Join(lines, "\n")
	return nil
}
