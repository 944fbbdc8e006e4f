package peer

import (
	"errors"
	"net"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// ownerModuleAll is the TCP_TABLE_CLASS that gives each socket's process, and when that bound it.
// Under Wine, the class for connections alone leaves out those that are half closed.
const ownerModuleAll = 8

func check(conn *net.TCPConn) error {
	client := clientOf(conn)
	found, err := find(windows.AF_INET, ipv4Rows, client)
	if errors.Is(err, errNotFound) {
		found, err = find(windows.AF_INET6, ipv6Rows, client)
	}
	if err != nil {
		return err
	}
	if err = checkProcess(found); errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return ErrOtherUser
	}
	return err
}

func find(family uintptr, layout rowLayout, client endpoints) (binding, error) {
	size := uint32(64 << 10)
	for range 5 {
		// The table may grow before the next call.
		size += size / 4
		table := make([]byte, size)
		status, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, family, ownerModuleAll, 0)
		if status == 0 {
			return findInTCPTable(table, layout, client)
		}
		if err := windows.Errno(status); err != windows.ERROR_INSUFFICIENT_BUFFER {
			return binding{}, err
		}
	}
	return binding{}, windows.ERROR_INSUFFICIENT_BUFFER
}

// checkProcess goes by the token's user, which an elevated, restricted or AppContainer token keeps.
func checkProcess(found binding) error {
	// An elevated process grants no more than this to one that is not.
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, found.pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var started, now, unused windows.Filetime
	if err := windows.GetProcessTimes(process, &started, &unused, &unused, &unused); err != nil {
		return err
	}
	windows.GetSystemTimeAsFileTime(&now)
	if found.predates(steps(started), steps(now)) {
		return errors.New("the client's process has ended")
	}
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return err
	}
	defer token.Close()
	theirs, err := token.GetTokenUser()
	if err != nil {
		return err
	}
	ours, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	if !theirs.User.Sid.Equals(ours.User.Sid) {
		return ErrOtherUser
	}
	return nil
}

func steps(t windows.Filetime) filetime {
	return filetime(t.HighDateTime)<<32 | filetime(t.LowDateTime)
}
