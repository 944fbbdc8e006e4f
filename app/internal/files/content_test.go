package files_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/files"
	"nbferry/notebook/tree"
)

// content is what is in a folder: each file's text, "/" for a folder, and "-> TARGET" for a link.
type content map[string]string

func (c content) writeTo(t *testing.T, folder string) string {
	t.Helper()
	for name, text := range c {
		whole := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(whole), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, whole))
		} else if text == "/" {
			require.NoError(t, os.MkdirAll(whole, 0o755))
		} else {
			require.NoError(t, os.WriteFile(whole, []byte(text), 0o644))
		}
	}
	return folder
}

// contentOf leaves out the folders that hold something, and gives a long file's sum.
func contentOf(t *testing.T, folder string) content {
	t.Helper()
	found := content{}
	require.NoError(t, filepath.WalkDir(folder, func(whole string, e fs.DirEntry, err error) error {
		name, _ := filepath.Rel(folder, whole)
		name = filepath.ToSlash(name)
		delete(found, path.Dir(name))
		switch {
		case err != nil || name == ".":
		case e.IsDir():
			found[name] = "/"
		case e.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(whole)
			found[name] = "-> " + target
		case e.Type().IsRegular():
			var text []byte
			text, err = os.ReadFile(whole)
			found[name] = short(string(text))
		}
		return err
	}))
	return found
}

func short(text string) string {
	if len(text) > 200 {
		return fmt.Sprintf("%d bytes, %x", len(text), tree.SumOf([]byte(text)))
	}
	return text
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func reasons(skipped []files.Skipped) map[string]tree.Cause {
	all := map[string]tree.Cause{}
	for _, one := range skipped {
		all[one.Path] = one.Failure.Cause
	}
	return all
}
