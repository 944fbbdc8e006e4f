package i18n

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	pageLink    = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*?)\r?$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhereAndAnIndexListsEveryPage(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	inParts, _ := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	require.NotEmpty(t, inParts)
	pages = append(pages, inParts...)
	readme := filepath.Join(root, "README.md")
	for _, page := range pages {
		index := filepath.Join(filepath.Dir(page), "README.md")
		if page == index || !slices.Contains(inParts, page) {
			index = readme
		}
		link, err := filepath.Rel(filepath.Dir(index), page)
		require.NoError(t, err)
		if !strings.Contains(read(index), "]("+filepath.ToSlash(link)+")") {
			t.Errorf("%s does not list %s", index, link)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range pageLink.FindAllStringSubmatch(read(page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			named := func(m []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == link[2]
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(target), -1), named) {
				t.Errorf("%s has the dead link %s", page, link[0])
			}
		}
	}
}

// sourcePath matches a path from the top of the project, and the names that follow it after a colon.
var sourcePath = regexp.MustCompile("`((?:app|notebook|tunnel|cmd|assets|testdata)/[a-z][a-z0-9_./-]*)`((?:[:,] `\\w+`)*)")

// goFile matches the name of a Go file, or the end of its path.
var goFile = regexp.MustCompile("`([a-z][a-z_/]*\\.go)`")

func TestTheDevelopmentPagesNameFilesAndFunctionsThatExist(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "development", "*.md"))
	var paths []string
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if paths = append(paths, filepath.ToSlash(path)); err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))
	named := 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, m := range goFile.FindAllStringSubmatch(string(text), -1) {
			if !slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/"+m[1]) }) {
				t.Errorf("%s names %s", page, m[1])
			}
		}
		for _, m := range sourcePath.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(root, m[1])); err != nil {
				t.Errorf("%s names %s", page, m[1])
			}
			source, _ := os.ReadFile(filepath.Join(root, m[1]))
			for _, name := range regexp.MustCompile(`\w+`).FindAllString(m[2], -1) {
				if named++; strings.HasPrefix(m[2], ":") && !regexp.MustCompile(`(?m)^(func (\(.*?\) )?)?`+name+`\(`).Match(source) {
					t.Errorf("%s names %s in %s", page, name, m[1])
				}
			}
		}
	}
	require.Greater(t, named, 10)
}
