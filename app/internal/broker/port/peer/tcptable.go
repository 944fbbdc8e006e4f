package peer

import (
	"encoding/binary"
	"time"
)

// A rowLayout has the size and offsets of a row in one of the tables of Windows's GetExtendedTcpTable.
type rowLayout struct {
	size, addressSize                                       int
	state, local, localPort, remote, remotePort, pid, bound int
}

// MIB_TCPROW_OWNER_MODULE and MIB_TCP6ROW_OWNER_MODULE.
var (
	ipv4Rows = rowLayout{size: 160, addressSize: 4, state: 0, local: 4, localPort: 8, remote: 12, remotePort: 16, pid: 20, bound: 24}
	ipv6Rows = rowLayout{size: 192, addressSize: 16, local: 0, localPort: 20, remote: 24, remotePort: 44, state: 48, pid: 52, bound: 56}
)

const (
	// firstRow follows the count of rows, and its padding.
	firstRow = 8
	// From MIB_TCP_STATE. In these, and FIN-WAIT-1 between them, a client can be waiting for an answer.
	mibEstablished, mibFinWait2 = 5, 7
)

// A filetime is Windows's clock, in steps of 100 ns.
type filetime int64

// A binding says which process bound a socket, and when.
type binding struct {
	pid uint32
	at  filetime
}

func findInTCPTable(table []byte, layout rowLayout, client endpoints) (binding, error) {
	native, network := binary.LittleEndian, binary.BigEndian
	if len(table) < firstRow || uint64(native.Uint32(table)) > uint64((len(table)-firstRow)/layout.size) {
		return binding{}, errFormat
	}
	for i := range int(native.Uint32(table)) {
		row := table[firstRow+i*layout.size:]
		state := native.Uint32(row[layout.state:])
		if state >= mibEstablished && state <= mibFinWait2 && client == (endpoints{
			address(row[layout.local:][:layout.addressSize], network.Uint16(row[layout.localPort:])),
			address(row[layout.remote:][:layout.addressSize], network.Uint16(row[layout.remotePort:])),
		}) {
			return binding{native.Uint32(row[layout.pid:]), filetime(native.Uint64(row[layout.bound:]))}, nil
		}
	}
	return binding{}, errNotFound
}

// clockTick allows for the two times being read from clocks of different precision.
const clockTick = filetime(20 * time.Millisecond / 100)

// predates reports whether a process is too new to have bound the socket. A socket can outlive its process, whose id
// is then given to another. A start that lies in the future only means that the clock has been set back.
func (b binding) predates(started, now filetime) bool {
	return b.at != 0 && started > b.at+clockTick && started <= now+clockTick
}
