package peer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The structures of sock_diag(7).
type (
	diagID struct {
		LocalPort, RemotePort [2]byte
		Local, Remote         [16]byte
		Interface             uint32
		Cookie                [2]uint32
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              diagID
	}
	diagReply struct {
		Header                                       unix.NlMsghdr
		Family, State, Timer, Retransmits            uint8
		ID                                           diagID
		Expires, ReceiveQueue, SendQueue, UID, Inode uint32
	}
)

// loopbackIndex is that of lo in every network namespace.
const loopbackIndex = 1

// askSockDiag has the kernel look one connection up in its hash table, so the number of sockets does not matter.
// An IPv6 socket that is connected to an IPv4 address is found in the same way.
func askSockDiag(client endpoints) (socket, error) {
	found, err := lookUp(client, loopbackIndex)
	if !errors.Is(err, errNotFound) {
		return found, err
	}
	// A socket that is bound to a device is found only under that one. In WSL, 127.0.0.1 is not only on lo.
	devices, err := net.Interfaces()
	if err != nil {
		return socket{}, err
	}
	for _, device := range devices {
		if found, err := lookUp(client, uint32(device.Index)); !errors.Is(err, errNotFound) {
			return found, err
		}
	}
	return socket{}, errNotFound
}

func lookUp(client endpoints, device uint32) (socket, error) {
	request := diagRequest{
		Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0),
		// This cookie stands for any.
		ID: diagID{Interface: device, Cookie: [2]uint32{^uint32(0), ^uint32(0)}},
	}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], client.local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], client.remote.Port())
	copy(request.ID.Local[:], client.local.Addr().AsSlice())
	copy(request.ID.Remote[:], client.remote.Addr().AsSlice())
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err == nil {
		message, err = exchange(message)
	}
	if err != nil {
		return socket{}, fmt.Errorf("sock_diag: %w", err)
	}

	var reply diagReply
	if _, err := binary.Decode(message, binary.NativeEndian, &reply); err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return socket{}, errNotFound
	}
	size := 4
	if reply.Family == unix.AF_INET6 {
		size = 16
	}
	// Where there is no such connection, the kernel gives any socket that listens on the client's port.
	if client != (endpoints{
		address(reply.ID.Local[:size], binary.BigEndian.Uint16(reply.ID.LocalPort[:])),
		address(reply.ID.Remote[:size], binary.BigEndian.Uint16(reply.ID.RemotePort[:])),
	}) {
		return socket{}, errNotFound
	}
	return socket{reply.State, reply.UID, uint64(reply.Inode)}, nil
}

// exchange never blocks, as the kernel has answered by the time that the request is sent.
func exchange(request []byte) ([]byte, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Sendto(fd, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return nil, err
	}
	reply := make([]byte, 1024)
	n, from, err := unix.Recvfrom(fd, reply, 0)
	if err != nil {
		return nil, err
	}
	if sender, ok := from.(*unix.SockaddrNetlink); !ok || sender.Pid != 0 {
		return nil, errors.New("the answer is not the kernel's")
	}
	return reply[:n], nil
}

// scanProc reads through all sockets, for a kernel or a sandbox that has no sock_diag. That takes milliseconds.
func scanProc(client endpoints) (socket, error) {
	found, err := scanFile("/proc/net/tcp", client)
	if errors.Is(err, errNotFound) {
		if found, err = scanFile("/proc/net/tcp6", client); errors.Is(err, fs.ErrNotExist) {
			err = errNotFound // IPv6 is off.
		}
	}
	return found, err
}

func scanFile(path string, client endpoints) (socket, error) {
	file, err := os.Open(path)
	if err != nil {
		return socket{}, err
	}
	defer file.Close()
	return findInProc(file, client)
}

func findInProc(table io.Reader, client endpoints) (socket, error) {
	port := fmt.Appendf(nil, ":%04X ", client.local.Port())
	lines := bufio.NewScanner(table)
	for lines.Scan() {
		if !bytes.Contains(lines.Bytes(), port) {
			continue
		}
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 {
			return socket{}, errFormat
		}
		if client != (endpoints{procAddress(fields[1]), procAddress(fields[2])}) {
			continue
		}
		state, badState := strconv.ParseUint(fields[3], 16, 8)
		uid, badUID := strconv.ParseUint(fields[7], 10, 32)
		inode, badInode := strconv.ParseUint(fields[9], 10, 64)
		if errors.Join(badState, badUID, badInode) != nil {
			return socket{}, errFormat
		}
		return socket{uint8(state), uint32(uid), inode}, nil
	}
	if err := lines.Err(); err != nil {
		return socket{}, err
	}
	return socket{}, errNotFound
}

// procAddress reads 0100007F:1F90, in which each four bytes of the address are printed as a native number.
func procAddress(text string) netip.AddrPort {
	host, portText, _ := strings.Cut(text, ":")
	ip, badHost := hex.DecodeString(host)
	port, badPort := strconv.ParseUint(portText, 16, 16)
	if badHost != nil || badPort != nil {
		return netip.AddrPort{}
	}
	for word := ip; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	return address(ip, uint16(port))
}
