package testbed

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// EachSource visits the product's source files, in all its languages and without the tests. A name is from the top of the checkout.
func EachSource(t testing.TB, visit func(name string, source []byte)) {
	t.Helper()
	root, visited := os.DirFS(checkout()), 0
	for _, top := range []string{"app", "cmd", "notebook", "tunnel"} {
		must(t, fs.WalkDir(root, top, func(name string, _ fs.DirEntry, err error) error {
			if path.Base(name) == "testdata" {
				return fs.SkipDir
			}
			if err != nil || strings.HasSuffix(name, "_test.go") || !slices.Contains([]string{".go", ".sh", ".py", ".js"}, path.Ext(name)) {
				return err
			}
			source, err := fs.ReadFile(root, name)
			must(t, err)
			visit(name, source)
			visited++
			return nil
		}))
	}
	if visited <= 100 {
		t.Fatalf("only %d source files were found", visited)
	}
}
