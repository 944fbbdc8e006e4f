package peer

import "encoding/binary"

// macOS's net.inet.tcp.pcblist_n is a struct xinpgen, some records for each socket, and another xinpgen. A record begins
// with its length and kind, and is padded to 8 bytes. These offsets are from XNU's in_pcb.h and socketvar.h, which pack to 4.
const (
	xinpgenSize = 24

	kindInpcb       = 0x10 // struct xinpcb_n
	inpcbRemotePort = 16
	inpcbLocalPort  = 18
	inpcbVersions   = 44
	inpcbRemoteIPv4 = 60
	inpcbLocalIPv4  = 76
	// versionIPv4 is also set for an IPv6 socket that is connected to an IPv4 address.
	versionIPv4 = 0x1

	kindSocket     = 0x1 // struct xsocket_n, which follows it
	socketState    = 26
	socketUID      = 64
	stateConnected = 0x2
)

// findInPCBList returns the account that made a client's socket.
func findInPCBList(list []byte, client endpoints) (uid uint32, err error) {
	native, network := binary.LittleEndian, binary.BigEndian
	if len(list) < xinpgenSize || native.Uint32(list) != xinpgenSize {
		return 0, errFormat
	}
	matched := false
	for list = list[xinpgenSize:]; len(list) > xinpgenSize; {
		size, kind := uint64(native.Uint32(list)), native.Uint32(list[4:])
		padded := (size + 7) &^ 7
		if size < 8 || padded > uint64(len(list)) || kind == kindInpcb && size < inpcbLocalIPv4+4 || kind == kindSocket && size < socketUID+4 {
			return 0, errFormat
		}
		record := list[:size]
		list = list[padded:]
		// An entry with no socket behind it has zeros for both the state and the account, and must not pass as root's.
		if matched && kind == kindSocket && native.Uint16(record[socketState:])&stateConnected != 0 {
			return native.Uint32(record[socketUID:]), nil
		}
		matched = kind == kindInpcb && record[inpcbVersions]&versionIPv4 != 0 && client == endpoints{
			address(record[inpcbLocalIPv4:][:4], network.Uint16(record[inpcbLocalPort:])),
			address(record[inpcbRemoteIPv4:][:4], network.Uint16(record[inpcbRemotePort:])),
		}
	}
	return 0, errNotFound
}
