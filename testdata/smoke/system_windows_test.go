package smoke

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

func install(t *testing.T, installer string) programs {
	folder := filepath.Join(os.Getenv("LocalAppData"), "Programs", "nbferry")
	require.NoDirExists(t, folder, "this test would uninstall it")
	run(t, installer, "/S")
	t.Cleanup(func() {
		// It starts a copy of itself, and does not wait for that.
		run(t, filepath.Join(folder, "uninstall.exe"), "/S")
		stays(t, "the uninstaller", 0, func() bool {
			_, err := os.Stat(folder)
			return os.IsNotExist(err)
		})
	})
	return programs{commandLine: filepath.Join(folder, "nbferry.exe"), window: filepath.Join(folder, "nbferry-desktop.exe")}
}

func (p programs) windowCommand(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), p.window, args...)
}

var findWindow = windows.NewLazySystemDLL("user32.dll").NewProc("FindWindowW")

// windowShown asks for GLFW's class, which a message box about a failed start does not have.
func (programs) windowShown(*testing.T) bool {
	window, _, _ := findWindow.Call(uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("GLFW30"))), uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("nbferry"))))
	return window != 0 && windows.IsWindowVisible(windows.HWND(window))
}

func (p programs) activate(t *testing.T) { run(t, p.window) }

func (programs) doubleClick(t *testing.T, file string) {
	// Wine leaves the user's own file types out of HKEY_CLASSES_ROOT.
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil {
		run(t, "reg", "copy", `HKCU\Software\Classes`, `HKLM\Software\Classes`, "/s", "/f")
	}
	require.NoError(t, windows.ShellExecute(0, nil, windows.StringToUTF16Ptr(file), nil, nil, windows.SW_SHOWNORMAL))
}

func (p programs) quit(t *testing.T) { run(t, p.commandLine, "quit") }
