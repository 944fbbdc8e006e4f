"""Turns away those who do not know the session's key, before they cost a thread or reach TLS."""

import contextlib
import hashlib
import hmac
import resource
import selectors
import socket
import struct
import time
from typing import Dict, Iterator, Tuple

# A hash of the key and the agent's port, and the port that the link will ask for, or 0.
GREETING = struct.Struct(">32sH")
PROOF_SECONDS = 30
MOST_WAITING = 4096
# The user's own greeting comes a round trip after sshd has connected. So a connection keeps its place for this
# long, however many others come. Those wait in the kernel's queue, where their greetings catch up with them.
LEAST_WAIT_SECONDS = 1


def allow_descriptors(wanted: int) -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, wanted)), hard))
    return min(hard, wanted)


class Gate:
    def __init__(self, listener: socket.socket, key: bytes, reserved_descriptors: int) -> None:
        self.listener = listener
        self.password = hashlib.sha256(key + str(listener.getsockname()[1]).encode()).digest()
        self.room = max(allow_descriptors(MOST_WAITING + reserved_descriptors) - reserved_descriptors, 128)
        # When each came and what it has sent, oldest first.
        self.waiting: Dict[socket.socket, Tuple[float, bytearray]] = {}
        self.sockets = selectors.DefaultSelector()
        listener.setblocking(False)

    def forget(self, peer: socket.socket) -> socket.socket:
        del self.waiting[peer]
        self.sockets.unregister(peer)
        return peer

    def make_room(self) -> bool:
        """Drops those that have had their time, and reports whether there is room for one more."""
        while self.waiting:
            oldest, (came, _) = next(iter(self.waiting.items()))
            if time.monotonic() - came < (PROOF_SECONDS if len(self.waiting) < self.room else LEAST_WAIT_SECONDS):
                break
            self.forget(oldest).close()
        return len(self.waiting) < self.room

    def accept(self) -> None:
        try:
            peer = self.listener.accept()[0]
        except OSError:
            return time.sleep(0.01)
        peer.setblocking(False)
        self.waiting[peer] = time.monotonic(), bytearray()
        self.sockets.register(peer, selectors.EVENT_READ)

    def hear(self, peer: socket.socket) -> Iterator[Tuple[socket.socket, int]]:
        heard, more = self.waiting[peer][1], b""
        with contextlib.suppress(OSError):
            more = peer.recv(GREETING.size - len(heard))
        heard += more
        if more and len(heard) < GREETING.size:
            return
        self.forget(peer)
        password, port = GREETING.unpack(heard) if more else (b"", 0)
        if hmac.compare_digest(password, self.password):
            peer.setblocking(True)
            yield peer, port
        else:
            peer.close()

    def admit(self, seconds: float) -> Iterator[Tuple[socket.socket, int]]:
        """Waits that long at most, and gives the connections that have greeted, each with the port that it named."""
        has_room = self.make_room()
        if has_room and self.listener not in self.sockets.get_map():
            self.sockets.register(self.listener, selectors.EVENT_READ)
        elif not has_room and self.listener in self.sockets.get_map():
            self.sockets.unregister(self.listener)
        for ready, _ in self.sockets.select(seconds if has_room else 0.02):
            if ready.fileobj is self.listener:
                self.accept()
            elif isinstance(ready.fileobj, socket.socket):
                yield from self.hear(ready.fileobj)
