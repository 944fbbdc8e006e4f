package peer

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The lists here are not recordings. They are laid out field by field from the systems' declarations, and share no offset with the parsers.

func between(local, remote string) endpoints {
	return endpoints{netip.MustParseAddrPort(local), netip.MustParseAddrPort(remote)}
}

var (
	browser = between("127.0.0.1:50000", "127.0.0.1:24817")
	// nearMisses are the accepted end of browser's connection, and sockets that differ from browser in one part.
	nearMisses = []endpoints{
		{browser.remote, browser.local},
		between("127.0.0.2:50000", "127.0.0.1:24817"), between("127.0.0.1:50001", "127.0.0.1:24817"),
		between("127.0.0.1:50000", "127.0.0.2:24817"), between("127.0.0.1:50000", "127.0.0.1:24818"),
	}
)

func pack(fields ...any) (packed []byte) {
	for _, field := range fields {
		var err error
		if packed, err = binary.Append(packed, binary.LittleEndian, field); err != nil {
			panic(err)
		}
	}
	return packed
}

func wirePort(a netip.AddrPort) []byte { return binary.BigEndian.AppendUint16(nil, a.Port()) }

func pcbRecord(kind uint32, fields ...any) []byte {
	body := pack(fields...)
	return pack(uint32(8+len(body)), kind, body, make([]byte, -len(body)&7))
}

func pcb(e endpoints, versions uint8, state uint16, uid uint32) []byte {
	type xinpcb struct {
		Handle                   uint64
		RemotePort, LocalPort    [2]byte
		Protocol, Generation     uint64
		Flags, Flow              uint32
		Versions, TTL, Number, _ uint8
		_                        [3]uint32
		Remote                   [4]byte
		_                        [3]uint32
		Local                    [4]byte
		Rest                     [24]byte
	}
	type xsocket struct {
		Handle                                      uint64
		Type, _                                     uint16
		Options                                     uint32
		Linger, State                               uint16
		PCB                                         uint64
		Protocol, Family                            uint32
		Queue, Incomplete, Limit, Timeout, Error, _ uint16
		Group, Mark, UID, PID                       uint32
		Rest                                        [32]byte
	}
	return slices.Concat(
		pcbRecord(0x10, xinpcb{
			RemotePort: [2]byte(wirePort(e.remote)), LocalPort: [2]byte(wirePort(e.local)),
			Versions: versions, Remote: e.remote.Addr().As4(), Local: e.local.Addr().As4(),
		}),
		pcbRecord(0x1, xsocket{State: state, UID: uid, PID: 4242}),
		// The buffers, the statistics and the TCP state, whose length needs padding.
		pcbRecord(0x2, [24]byte{}), pcbRecord(0x4, [24]byte{}), pcbRecord(0x8, [128]byte{}), pcbRecord(0x20, [196]byte{}),
	)
}

func pcbList(sockets ...[]byte) []byte {
	generation := pack(uint32(24), uint32(len(sockets)), uint64(7), uint64(9))
	return slices.Concat(generation, slices.Concat(sockets...), generation)
}

func TestMacOSList(t *testing.T) {
	const ipv4, ipv6, connected, disconnected = 0x1, 0x2, 0x102, 0x2131
	others := [][]byte{pcb(browser, ipv6, connected, 501), pcb(browser, ipv4, disconnected, 501), pcb(browser, ipv4, 0, 0)}
	for _, e := range nearMisses {
		others = append(others, pcb(e, ipv4, connected, 501))
	}
	// The count in the list's last record can look like a kind.
	for n := range len(others) + 1 {
		_, err := findInPCBList(pcbList(others[:n]...), browser)
		assert.ErrorIs(t, err, errNotFound, "among %d others", n)
	}
	list := pcbList(append(others, pcb(browser, ipv4, connected, 502))...)
	uid, err := findInPCBList(list, browser)
	require.NoError(t, err)
	assert.EqualValues(t, 502, uid)

	for name, bad := range map[string][]byte{
		"empty": nil, "cut short": list[:100], "another header": list[24:], "a record of no length": pcbList(make([]byte, 32)),
		"short addresses": pcbList(pcbRecord(0x10, [40]byte{})), "a short socket": pcbList(pcbRecord(0x1, [40]byte{})),
	} {
		_, err := findInPCBList(bad, browser)
		assert.ErrorIs(t, err, errFormat, name)
	}
}

// Windows leaves the upper half of a port's field undefined.
func portField(a netip.AddrPort) []byte { return append(wirePort(a), 0xAB, 0xCD) }

func ipv4Row(e endpoints, state, pid uint32) []byte {
	return pack(state, e.local.Addr().As4(), portField(e.local), e.remote.Addr().As4(), portField(e.remote), pid, int64(1<<57), [16]uint64{})
}

func ipv6Row(e endpoints, state, pid uint32) []byte {
	const scope = uint32(0)
	return pack(e.local.Addr().As16(), scope, portField(e.local), e.remote.Addr().As16(), scope, portField(e.remote), state, pid, int64(1<<57), [16]uint64{})
}

func tcpTable(rows ...[]byte) []byte {
	return pack(uint32(len(rows)), uint32(0), slices.Concat(rows...))
}

func TestWindowsTables(t *testing.T) {
	const synSent, established, finWait2, closeWait, timeWait = 3, 5, 7, 8, 11
	for layout, row := range map[rowLayout]func(endpoints, uint32, uint32) []byte{ipv4Rows: ipv4Row, ipv6Rows: ipv6Row} {
		others := [][]byte{row(browser, timeWait, 0), row(browser, synSent, 8), row(browser, closeWait, 8)}
		for _, e := range nearMisses {
			others = append(others, row(e, established, 8))
		}
		// The buffer is longer than the table.
		_, err := findInTCPTable(append(tcpTable(others...), row(browser, established, 8)...), layout, browser)
		assert.ErrorIs(t, err, errNotFound)
		for _, state := range []uint32{established, finWait2} {
			table := tcpTable(append(others, row(browser, state, 4242))...)
			found, err := findInTCPTable(table, layout, browser)
			require.NoError(t, err)
			assert.Equal(t, binding{pid: 4242, at: 1 << 57}, found)
			_, err = findInTCPTable(table[:len(table)-1], layout, browser)
			assert.ErrorIs(t, err, errFormat)
		}
	}
}

func TestAProcessThatGotAnOldIDIsNotTheSocketsOwner(t *testing.T) {
	const second, noon = filetime(1e7), filetime(1 << 57)
	socket := binding{at: noon}
	assert.True(t, socket.predates(noon+second, noon+2*second))
	assert.False(t, socket.predates(noon-second, noon))
	assert.False(t, socket.predates(noon+second/100, noon+second), "within a tick of the clock")
	assert.False(t, socket.predates(noon+3600*second, noon+second), "the clock was set back")
	assert.False(t, binding{}.predates(noon, noon), "no time is given")
}

func FuzzLists(f *testing.F) {
	f.Add(pcbList(pcb(browser, 1, 2, 501)))
	f.Add(tcpTable(ipv4Row(browser, 5, 8)))
	f.Add(tcpTable(ipv6Row(browser, 5, 8)))
	f.Fuzz(func(_ *testing.T, list []byte) {
		_, _ = findInPCBList(list, browser)
		_, _ = findInTCPTable(list, ipv4Rows, browser)
		_, _ = findInTCPTable(list, ipv6Rows, browser)
	})
}
