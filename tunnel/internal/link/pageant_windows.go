package link

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"nbferry/tunnel/winpipe"
)

// pageant begins the name of the pipe that PuTTY's agent has had since 0.75. The rest is always worked out afresh:
// it changes at each boot, and the file that Pageant writes for OpenSSH spoils a user name with a space or an accent.
const pageant = `\\.\pipe\pageant.`

var (
	cryptProtectMemory = windows.NewLazySystemDLL("crypt32.dll").NewProc("CryptProtectMemory")
	findWindow         = windows.NewLazySystemDLL("user32.dll").NewProc("FindWindowW")
	getUserNameEx      = windows.NewLazySystemDLL("secur32.dll").NewProc("GetUserNameExA")
)

// dialPageant refuses a pipe of another user's, as PuTTY does.
func dialPageant(ctx context.Context) (net.Conn, error) {
	// Away from its campus, a domain's laptop can be slow to give the user's name, so that is asked only if Pageant has its window.
	name := windows.StringToUTF16Ptr("Pageant")
	if window, _, _ := findWindow.Call(uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(name))); window == 0 {
		return nil, errors.New("no Pageant is running")
	}
	me, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return winpipe.Dial(ctx, pageantPipe(), me.User.Sid)
}

// pageantPipe works the name out as PuTTY's agent_named_pipe_name does.
func pageantPipe() string {
	const blockSize, crossProcess = 16, 1
	// An SSH string: its length, and then the bytes. Where they cannot be encrypted, PuTTY too goes on with them as they are.
	text := [4 + blockSize]byte{3: blockSize}
	copy(text[4:], "Pageant")
	_, _, _ = cryptProtectMemory.Call(uintptr(unsafe.Pointer(&text[4])), blockSize, crossProcess)
	user, _, _ := strings.Cut(userName(windows.NameUserPrincipal), "@")
	if user == "" {
		_, user, _ = strings.Cut(userName(windows.NameSamCompatible), `\`)
	}
	return fmt.Sprintf("%s%s.%x", pageant, user, sha256.Sum256(text[:]))
}

// userName goes through the system's code page, as PuTTY's does, which changes the letters that this lacks. It is "" for a format that the account has no name in.
func userName(format uintptr) string {
	var narrow [1024]byte
	var wide [len(narrow)]uint16
	size := uint32(len(narrow))
	if found, _, _ := getUserNameEx.Call(format, uintptr(unsafe.Pointer(&narrow[0])), uintptr(unsafe.Pointer(&size))); byte(found) == 0 {
		return ""
	}
	_, _ = windows.MultiByteToWideChar(windows.GetACP(), 0, &narrow[0], int32(bytes.IndexByte(narrow[:], 0)), &wide[0], int32(len(wide)))
	return windows.UTF16ToString(wide[:])
}
