package app

import (
	"crypto/rand"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows/registry"
)

func TestTheFileTypeFollowsTheProgramAndIsTakenFromNoOther(t *testing.T) {
	extension, first, second := "."+rand.Text(), "nbferry.test"+rand.Text(), "nbferry.test"+rand.Text()
	t.Cleanup(func() {
		for _, key := range []string{extension, first, second} {
			_ = exec.Command("reg", "delete", `HKCU\`+classesKey+key, "/f").Run()
		}
	})
	value := func(key, name string) string {
		text, err := registryText(registry.CURRENT_USER, classesKey+key, name)
		require.NoError(t, err)
		return text
	}
	must(t, registerFileType(extension, first, `C:\old\nbferry-desktop.exe`))
	must(t, registerFileType(extension, first, `C:\my apps\nbferry-desktop.exe`))
	require.Equal(t, `"C:\my apps\nbferry-desktop.exe" -- "%1"`, value(first+`\shell\open\command`, ""))

	must(t, registerFileType(extension, second, `C:\other.exe`))
	require.Equal(t, first, value(extension, ""))
	require.Empty(t, value(extension+`\OpenWithProgids`, second))

	must(t, unregisterFileType(extension, first, `C:\old\nbferry-desktop.exe`))
	require.Equal(t, first, value(extension, ""), "another copy was uninstalled")
	must(t, unregisterFileType(extension, second, `C:\other.exe`))
	require.Equal(t, first, value(extension, ""), "another program was")
	must(t, unregisterFileType(extension, first, `C:\My Apps\nbferry-desktop.exe`))
	for _, key := range []string{extension, first, second} {
		_, err := registry.OpenKey(registry.CURRENT_USER, classesKey+key, registry.QUERY_VALUE)
		require.ErrorIs(t, err, registry.ErrNotExist, key)
	}
}
