package peer

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

func check(conn *net.TCPConn) error {
	list, err := listSockets()
	if err != nil {
		return err
	}
	uid, err := findInPCBList(list, clientOf(conn))
	if err != nil {
		return err
	}
	return checkUID(uid, uint32(os.Geteuid()))
}

func listSockets() (list []byte, err error) {
	// The list can outgrow its buffer between the call that asks for its size and the one that fills it.
	for range 5 {
		if list, err = unix.SysctlRaw("net.inet.tcp.pcblist_n"); !errors.Is(err, unix.ENOMEM) {
			break
		}
	}
	return list, err
}
