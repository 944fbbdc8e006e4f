package link

import (
	"bufio"
	"crypto/rand"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/Microsoft/go-winio"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"nbferry/tunnel/winpipe"
)

// With one of these for its first argument, the test program is a ProxyCommand or what that starts.
func init() {
	switch args := append(os.Args[1:], ""); args[0] {
	case "show":
		window, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleWindow").Call()
		fmt.Printf("%q, console shown: %v", os.Args[2:], windows.IsWindowVisible(windows.HWND(window)))
	case "leave":
		if err := exec.Command(args[1], "echo", args[2]).Start(); err != nil {
			panic(err)
		}
	case "echo":
		if conn, err := net.Dial("tcp", args[1]); err == nil {
			_, _ = io.Copy(conn, conn)
		}
	default:
		return
	}
	os.Exit(0)
}

// install copies the test program, as one of that kind.
func install(t *testing.T, path string, subsystem uint16) string {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	const headerAddress, subsystemInHeader = 0x3c, 92
	binary.LittleEndian.PutUint16(program[binary.LittleEndian.Uint32(program[headerAddress:])+subsystemInHeader:], subsystem)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, program, 0o700))
	return path
}

func TestACommandIsReadAsByWindowsOpenSSH(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "Program Files (é)")
	program := install(t, folder+`\proxy.exe`, pe.IMAGE_SUBSYSTEM_WINDOWS_CUI)
	require.NoError(t, os.WriteFile(folder+`\script.cmd`, []byte(`@"%~dp0proxy.exe" %*`), 0o700))
	system, err := windows.GetSystemDirectory()
	require.NoError(t, err)
	environ := append(os.Environ(), "PATH="+folder+";"+system)
	for line, want := range map[string]string{
		program + ` show "a b" c`:                  `["a b" "c"]`,
		`"` + program + `" show "a b" c`:           `["a b" "c"]`,
		filepath.ToSlash(program) + " show x":      `["x"]`,
		folder + `\proxy show x`:                   `["x"]`,
		`proxy show https://a/?b&c %PATH% ^ x.exe`: `["https://a/?b&c" "%PATH%" "^" "x.exe"]`,
		folder + `\script.cmd show "a b"`:          `["a b"]`,
		`script show "a b"`:                        `["a b"]`,
		`cmd /c proxy.exe show x`:                  `["x"]`,
	} {
		c, err := Start(line, environ)
		require.NoError(t, err, line)
		out, err := io.ReadAll(c)
		require.NoError(t, err)
		require.NoError(t, c.Close())
		require.Equal(t, want+", console shown: false", string(out), "%s\n%s", line, c.Stderr.String())
	}

	t.Chdir(folder)
	_, err = Start("proxy show", append(environ, "PATH=.;"+system))
	require.EqualError(t, err, "the ProxyCommand's program proxy was not found")
}

func TestClosingEndsWhatACommandHasLeftRunningExceptABrowser(t *testing.T) {
	folder := t.TempDir()
	console := install(t, folder+`\proxy.exe`, pe.IMAGE_SUBSYSTEM_WINDOWS_CUI)
	for program, lives := range map[string]bool{console: false, install(t, folder+`\browser.exe`, pe.IMAGE_SUBSYSTEM_WINDOWS_GUI): true} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		c, err := Start(fmt.Sprintf(`%s leave "%s" %s`, console, program, listener.Addr()), os.Environ())
		require.NoError(t, err)
		left, err := listener.Accept()
		require.NoError(t, err)
		defer left.Close()
		_, err = io.ReadAll(c) // Its parent has now ended.
		require.NoError(t, err)
		require.NoError(t, c.Close())

		// A program that is being ended may still answer a few times.
		answers, reader := 0, bufio.NewReader(left)
		for until := time.Now().Add(time.Second); err == nil && (!lives || time.Now().Before(until)); answers++ {
			require.Less(t, time.Since(until), 30*time.Second, "it is still running")
			_, _ = left.Write([]byte("\n"))
			_, err = reader.ReadByte()
		}
		require.Equal(t, lives, err == nil, "%s after %d answers: %v", program, answers, err)
	}
}

func TestPageantsPipeMustBeTheUsers(t *testing.T) {
	require.Regexp(t, `^\\\\\.\\pipe\\pageant\.[^\\]+\.[0-9a-f]{64}$`, pageantPipe())

	me, err := windows.GetCurrentProcessToken().GetTokenUser()
	require.NoError(t, err)
	pipe := `\\.\pipe\nbferry-test-` + rand.Text()
	listener, err := winio.ListenPipe(pipe, &winio.PipeConfig{SecurityDescriptor: fmt.Sprintf("O:%[1]sD:(A;;GA;;;%[1]s)", me.User.Sid)})
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
		}
	}()
	conn, err := winpipe.Dial(t.Context(), pipe, me.User.Sid)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	guest, err := windows.CreateWellKnownSid(windows.WinBuiltinGuestsSid)
	require.NoError(t, err)
	_, err = winpipe.Dial(t.Context(), pipe, guest)
	require.ErrorContains(t, err, "another user")
}
