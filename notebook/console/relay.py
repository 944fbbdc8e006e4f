"""Runs one command on the login node for the first connection to bring its key.

    relay.py SILENCE TERM ROWS COLUMNS COMMAND...

It prints a port on loopback and the key, and detaches. With TERM the command gets a terminal, and otherwise pipes.
It is hung up on when the connection ends or has been silent for SILENCE seconds. console.go has the frames.
"""

import contextlib
import fcntl
import hmac
import os
import queue
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
from typing import Dict, List, Optional

KEYS, END, SIZE = b"k", b"e", b"s"
OUTPUT, ERRORS, ACK, EXIT = b"o", b"x", b"t", b"q"
HEADER = struct.Struct(">cI")
GRACE_SECONDS = 10
# What the command left in its pipes is less than this. More comes from something that it left running.
LAST_BYTES = 1 << 21


def accept_with_key(listener: socket.socket, key: bytes, seconds: float) -> Optional[socket.socket]:
    """Others on the login node can connect too, so none is waited for."""
    received: Dict[socket.socket, bytes] = {}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for ready in select.select([listener, *received], [], [], 1)[0]:
            if ready is listener:
                with contextlib.suppress(OSError):
                    received[listener.accept()[0]] = b""
                continue
            more = b""
            with contextlib.suppress(OSError):
                more = ready.recv(len(key) - len(received[ready]))
            received[ready] += more
            if hmac.compare_digest(received[ready], key):
                return ready
            if not more or len(received[ready]) == len(key):
                del received[ready]
                ready.close()
        for oldest in list(received)[:-100]:
            del received[oldest]
            oldest.close()
    return None


def reset_signals_and_terminal() -> None:
    for name in ("HUP", "INT", "QUIT", "PIPE", "TERM", "TSTP", "TTIN", "TTOU"):
        signal.signal(getattr(signal, "SIG" + name), signal.SIG_DFL)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Relay:
    def __init__(self, peer: socket.socket, term: str, size: bytes, command: List[str]) -> None:
        self.peer = peer
        self.sending = threading.Lock()
        # The peer sends only a few frames more than were taken, so it can always be listened to.
        self.typed: "queue.Queue[Optional[bytes]]" = queue.Queue()
        self.terminal = bool(term)
        if term:
            self.keys, stdin = os.openpty()
            stdout = stderr = stdin
            self.outputs = {self.keys: OUTPUT}
            self.resize(size)
            os.environ["TERM"] = term
        else:
            (stdin, self.keys), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
            self.outputs = {output: OUTPUT, errors: ERRORS}
        self.child = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=reset_signals_and_terminal,
        )
        for theirs in {stdin, stdout, stderr}:
            os.close(theirs)

    def resize(self, size: bytes) -> None:
        if self.terminal:
            fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("HHHH", *struct.unpack(">HH", size), 0, 0))

    def send(self, kind: bytes, data: bytes = b"") -> None:
        with self.sending, contextlib.suppress(OSError):
            self.peer.sendall(HEADER.pack(kind, len(data)) + data)

    def write_input(self) -> None:
        for keys in iter(self.typed.get, None):
            with contextlib.suppress(OSError):
                while keys:
                    keys = keys[os.write(self.keys, keys) :]
            self.send(ACK)
        if not self.terminal:
            os.close(self.keys)

    def send_output(self) -> None:
        left = LAST_BYTES
        while self.outputs and left > 0:
            over = self.child.poll() is not None
            ready = select.select(list(self.outputs), [], [], 0.1 if over else 0.5)[0]
            if over and not ready:
                break
            for stream in ready:
                data = b""
                with contextlib.suppress(OSError):
                    data = os.read(stream, 32768)
                if data:
                    self.send(self.outputs[stream], data)
                else:
                    del self.outputs[stream]
                left -= len(data) if over else 0
        code = self.child.wait()
        self.send(EXIT, bytes([code if code >= 0 else 128 - code]))

    def receive(self, count: int, silence: float) -> bytes:
        data = b""
        while len(data) < count:
            more = self.peer.recv(count - len(data)) if select.select([self.peer], [], [], silence)[0] else b""
            if not more:
                raise ConnectionError
            data += more
        return data

    def run(self, silence: float) -> None:
        for work in (self.write_input, self.send_output):
            threading.Thread(target=work, daemon=True).start()
        try:
            while True:
                kind, length = HEADER.unpack(self.receive(HEADER.size, silence))
                data = self.receive(length, silence)
                if kind == SIZE:
                    self.resize(data)
                elif kind in (KEYS, END):
                    self.typed.put(data if kind == KEYS else None)
        finally:
            self.hang_up()

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self.peer.shutdown(socket.SHUT_RDWR)
        for number in (signal.SIGHUP, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                if self.child.poll() is None:
                    os.killpg(self.child.pid, number)
                    self.child.wait(GRACE_SECONDS)


def main(silence: str, term: str, rows: str, columns: str, *command: str) -> None:
    key = os.urandom(24).hex().encode()
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen(16)
        print("relay", listener.getsockname()[1], key.decode(), flush=True)
        if os.fork():
            return
        os.setsid()
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        # A login node's reaper must not leave the command behind.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        peer = accept_with_key(listener, key, float(silence))
    if peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            Relay(peer, term, struct.pack(">HH", int(rows), int(columns)), list(command)).run(float(silence))


if __name__ == "__main__":
    main(*sys.argv[1:])
