"""Frames on one connection. docs/development/agent.md has the format."""

import contextlib
import socket
import ssl
import struct
import threading
import time
from typing import Callable, List, Optional, Tuple

CONNECT, OPEN, RUN, SSH, ACCEPTED, REFUSED = b"c", b"o", b"r", b"w", b"y", b"n"
DATA, END, ERRORS, ACK, KEEPALIVE, EXIT = b"d", b"e", b"x", b"t", b"b", b"q"
SIZE, SIGNAL, UNREAD = b"s", b"k", b"u"
HEADER = struct.Struct(">cI")
MOST_FRAME_BYTES = 128 << 10
# The other end keeps a buffer for the largest TLS record that it has seen, so only a transfer gets large ones.
RECORD_BYTES, SMALL_RECORD_BYTES, SMALL_RECORDS_UNTIL = 16 << 10, 2 << 10, 1 << 20
# malloc maps fresh pages for anything larger.
READ_BYTES = 126 << 10


class Malformed(OSError):
    """The other end has broken the format, and is hung up on."""


def tls_context(key_file: str) -> ssl.SSLContext:
    """Both ends show the session's one certificate, and trust no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(key_file)
    context.load_verify_locations(key_file)
    context.verify_mode = ssl.CERT_REQUIRED
    context.options |= ssl.OP_NO_TICKET
    if hasattr(context, "num_tickets"):
        context.num_tickets = 0
    return context


def read_frame(read: Callable[[int], bytes]) -> Tuple[bytes, bytes]:
    """read gives exactly that many bytes, or raises."""
    kind, length = HEADER.unpack(read(HEADER.size))
    if length > MOST_FRAME_BYTES:
        raise Malformed
    return kind, read(length)


class Link:
    """One thread may receive while others send. This kind is for a socket that never leaves the node."""

    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.sending = threading.Lock()
        # These are shut down with it.
        self.sockets = [peer]
        # When the other end must have been heard from, if it must.
        self.deadline: Optional[float] = None

    def is_late(self) -> bool:
        return time.monotonic() > (self.deadline or float("inf"))

    def read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            more = self.peer.recv(count - len(data))
            if not more:
                raise ConnectionError
            data += more
        return data

    def receive(self) -> Tuple[bytes, bytes]:
        return read_frame(self.read)

    def send(self, kind: bytes, data: bytes = b"") -> None:
        with self.sending:
            self.peer.sendall(HEADER.pack(kind, len(data)) + data)

    def cut(self) -> None:
        """Wakes every thread that waits on it."""
        for one in self.sockets:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def beside(self, work: Callable[[], None]) -> threading.Thread:
        """Runs work in a thread. If the connection fails there, the receiving thread finds that out too."""

        def run() -> None:
            try:
                work()
            except OSError:
                self.cut()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread


class TlsLink(Link):
    """An SSLSocket does not let one thread receive while others send, so TLS runs on buffers."""

    def __init__(self, peer: socket.socket, context: ssl.SSLContext) -> None:
        super().__init__(peer)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)
        self.in_tls = threading.Lock()
        self.sent, self.used_at = 0, time.monotonic()

    def take_in(self) -> None:
        records = self.peer.recv(READ_BYTES)
        if not records:
            raise ConnectionError
        self.used_at = time.monotonic()
        with self.in_tls:
            self.incoming.write(records)

    def shake_hands(self) -> None:
        while True:
            try:
                return self.tls.do_handshake()
            except ssl.SSLWantReadError:
                pass
            finally:
                self.peer.sendall(self.outgoing.read())
            self.take_in()

    def read(self, count: int) -> bytes:
        pieces: List[bytes] = []
        while count:
            try:
                with self.in_tls:
                    pieces.append(self.tls.read(min(count, RECORD_BYTES)))
            except ssl.SSLWantReadError:
                self.take_in()
                continue
            if not pieces[-1]:
                raise ConnectionError
            count -= len(pieces[-1])
        return b"".join(pieces)

    def send(self, kind: bytes, data: bytes = b"") -> None:
        rest = memoryview(HEADER.pack(kind, len(data)) + data)
        with self.sending:
            with self.in_tls:
                self.sent += len(rest)
                size = RECORD_BYTES if self.sent > SMALL_RECORDS_UNTIL else SMALL_RECORD_BYTES
                while rest:
                    rest = rest[self.tls.write(rest[:size]) :]
                records = self.outgoing.read()
            self.peer.sendall(records)
        self.used_at = time.monotonic()
