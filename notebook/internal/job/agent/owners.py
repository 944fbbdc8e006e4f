"""Asks the kernel which account a TCP socket on this node belongs to."""

import contextlib
import functools
import os
import socket
import struct
from typing import Iterator, List, NamedTuple, Tuple

Address = Tuple[str, int]
NOWHERE = ("", 0)
LISTENING = 10
FAMILIES = {socket.AF_INET: "/proc/net/tcp", socket.AF_INET6: "/proc/net/tcp6"}

# From sock_diag(7).
NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, REQUEST, DUMP = 4, 20, 0x1, 0x300
HEADER, QUESTION, ENDS = struct.Struct("=IHH8x"), struct.Struct("=BB2xI"), struct.Struct(">HH16s16s4x")
OWNER, OWNER_AT, ANY_COOKIE = struct.Struct("=III"), 60, b"\xff" * 8
# From unix(7).
PEER = struct.Struct("=iII")


class Socket(NamedTuple):
    local: Address
    remote: Address
    state: int
    # How many connections a listener lets wait. The tables in /proc do not say.
    backlog: int
    uid: int
    inode: int

    def is_own(self) -> bool:
        """A socket that its program has closed has no inode, and shows as root's."""
        return self.inode != 0 and self.uid == os.getuid()


def host_of(family: int, packed: bytes) -> str:
    host = socket.inet_ntop(family, packed[: 4 if family == socket.AF_INET else 16])
    return host.rpartition(":")[2] if host.startswith("::ffff:") and "." in host else host


def ask_kernel(family: int, local: Address = NOWHERE, remote: Address = NOWHERE) -> Iterator[Socket]:
    """Gives the socket with these ends, or else all that listen."""
    hosts = [socket.inet_pton(family, host) if host else b"" for host, _ in (local, remote)]
    dump = local == NOWHERE
    question = QUESTION.pack(family, socket.IPPROTO_TCP, 1 << LISTENING)
    question += ENDS.pack(local[1], remote[1], *hosts) + ANY_COOKIE
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(HEADER.pack(HEADER.size + len(question), SOCK_DIAG_BY_FAMILY, REQUEST | DUMP * dump) + question)
        answers = kernel.recv(1 << 16)
        while answers:
            length, kind, _ = HEADER.unpack_from(answers)
            if kind != SOCK_DIAG_BY_FAMILY:
                return
            answer, answers = answers[HEADER.size : length], answers[(length + 3) & ~3 :]
            port, remote_port, host, remote_host = ENDS.unpack_from(answer, 4)
            ends = (host_of(answer[0], host), port), (host_of(answer[0], remote_host), remote_port)
            yield Socket(*ends, answer[1], *OWNER.unpack_from(answer, OWNER_AT))
            answers = answers or (kernel.recv(1 << 16) if dump else b"")


def read_tables() -> Iterator[Socket]:
    def address(family: int, text: str) -> Address:
        host, port = text.split(":")
        words = [struct.pack("=I", int(host[at : at + 8], 16)) for at in range(0, len(host), 8)]
        return host_of(family, b"".join(words)), int(port, 16)

    for family, path in FAMILIES.items():
        with contextlib.suppress(FileNotFoundError), open(path) as table:
            for row in [line.split() for line in table][1:]:
                ends = address(family, row[1]), address(family, row[2])
                yield Socket(*ends, int(row[3], 16), 0, int(row[7]), int(row[9]))


@functools.lru_cache(maxsize=None)
def kernel_answers() -> bool:
    """A node may lack the module for such questions. Its tables in /proc take a hundred times as long to read.

    Every job has its agent listening, so an empty answer is no answer.
    """
    with contextlib.suppress(OSError):
        return any(ask_kernel(socket.AF_INET))
    return False


def all_listeners() -> List[Socket]:
    found = (one for family in FAMILIES for one in ask_kernel(family)) if kernel_answers() else read_tables()
    return [one for one in found if one.state == LISTENING]


def listeners(port: int) -> List[Socket]:
    return sorted(one for one in all_listeners() if one.local[1] == port)


def is_own_unix(connected: socket.socket) -> bool:
    """Reports whether the other end of a Unix socket is a program of this account's."""
    _, uid, _ = PEER.unpack(connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, PEER.size))
    return bool(uid == os.getuid())


def has_own_peer(accepted: socket.socket) -> bool:
    """Reports whether a connection came from a program of this account's, on this node."""
    with contextlib.suppress(OSError):
        ends = accepted.getpeername(), accepted.getsockname()
        found = ask_kernel(accepted.family, *ends) if kernel_answers() else read_tables()
        return any((one.local, one.remote) == ends and one.is_own() for one in found)
    return False
