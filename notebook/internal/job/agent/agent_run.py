"""Runs a command for a link, on a terminal or on pipes. It is hung up on when the link ends or falls silent."""

import contextlib
import fcntl
import os
import queue
import selectors
import signal
import struct
import subprocess
import termios
import time
from typing import Dict, List, NamedTuple, Optional, Type

from agent_link import ACCEPTED, ACK, DATA, END, ERRORS, EXIT, KEEPALIVE, REFUSED, SIGNAL, SIZE, UNREAD, Link, Malformed

WINDOW, SILENCE = struct.Struct(">HH"), struct.Struct(">I")
# The other end sends only this many frames more than the command has taken, so it can always be listened to.
MOST_UNREAD_FRAMES = 32
GRACE_SECONDS = 10
# What the command left in its pipes is less than this. More comes from something that it left running.
LAST_BYTES = 1 << 21
# With this, the erase key takes back all the bytes of a letter. Python has no name for it before 3.13.
IUTF8 = 0o40000


class Request(NamedTuple):
    silence: float
    window: bytes
    # The value of TERM, or empty for pipes.
    term: bytes
    command: List[bytes]


def parse_request(data: bytes) -> Request:
    words_at = SILENCE.size + WINDOW.size
    term, *command = data[words_at:].split(b"\0")
    if not command:
        raise Malformed
    return Request(SILENCE.unpack_from(data)[0] / 1000, data[SILENCE.size : words_at], term, command)


def forget_own_variables() -> None:
    """Neither is meant for the commands."""
    for name in ("NBFERRY_AGENT", "MALLOC_ARENA_MAX"):
        os.environ.pop(name, None)


def reset_signals_and_terminal() -> None:
    for name in ("HUP", "INT", "QUIT", "PIPE", "TERM", "TSTP", "TTIN", "TTOU", "USR1", "USR2"):
        signal.signal(getattr(signal, "SIG" + name), signal.SIG_DFL)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Command:
    def __init__(self, link: Link, request: Request) -> None:
        self.link, self.request = link, request
        self.typed: "queue.Queue[Optional[bytes]]" = queue.Queue(MOST_UNREAD_FRAMES + 1)
        self.hung_up = self.unread = False
        if request.term:
            terminal, stdin = os.openpty()
            self.keys, stdout, stderr = os.dup(terminal), stdin, stdin
            self.outputs = {terminal: DATA}
            self.resize(request.window)
            modes = termios.tcgetattr(stdin)
            termios.tcsetattr(stdin, termios.TCSANOW, [modes[0] | IUTF8, *modes[1:]])
        else:
            (stdin, self.keys), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
            self.outputs = {output: DATA, errors: ERRORS}
        os.set_blocking(self.keys, False)
        try:
            self.child = subprocess.Popen(
                request.command,
                env=self.variables(),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                preexec_fn=reset_signals_and_terminal,
            )
        except OSError:
            close(self.keys, *self.outputs)
            raise
        finally:
            close(stdin, stdout, stderr)

    def variables(self) -> Dict[bytes, bytes]:
        return {**os.environb, b"TERM": self.request.term} if self.request.term else dict(os.environb)

    def is_over(self) -> bool:
        """Reports whether what is left in its pipes is the last of its output."""
        return self.child.poll() is not None

    def send(self, kind: bytes, data: bytes) -> None:
        self.link.send(kind, data)

    def kill(self, number: int) -> None:
        with contextlib.suppress(OSError):
            if self.child.poll() is None:
                os.killpg(self.child.pid, number)

    def resize(self, window: bytes) -> None:
        if len(window) != WINDOW.size:
            raise Malformed
        if self.request.term:
            fcntl.ioctl(next(iter(self.outputs)), termios.TIOCSWINSZ, struct.pack("HH4x", *WINDOW.unpack(window)))

    def write_input(self) -> None:
        with open(self.keys, "wb", 0) as stream, selectors.PollSelector() as room:
            room.register(stream, selectors.EVENT_WRITE)
            for keys in iter(self.typed.get, None):
                with contextlib.suppress(OSError):
                    while keys and not self.hung_up:
                        keys = keys[stream.write(keys) or 0 :] if room.select(0.5) else keys
                self.link.send(ACK)

    def send_output(self) -> None:
        left = LAST_BYTES
        with selectors.PollSelector() as streams:
            for stream, kind in self.outputs.items():
                streams.register(stream, selectors.EVENT_READ, kind)
            while streams.get_map() and left > 0:
                over = self.is_over()
                ready = streams.select(0.1 if over else 0.5)
                if over and not ready:
                    break
                for output, _ in ready:
                    try:
                        data = os.read(output.fd, 32768)
                    except BlockingIOError:
                        continue
                    except OSError:
                        data = b""
                    if self.unread and output.data == DATA:
                        # Its next write fails, as in a pipeline whose reader has left.
                        streams.unregister(output.fd)
                        del self.outputs[output.fd]
                        os.close(output.fd)
                    elif data:
                        self.send(output.data, data)
                    else:
                        streams.unregister(output.fd)
                    left -= len(data) if over else 0
        while not self.hung_up:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = self.child.wait(0.5)
                return self.link.send(EXIT, bytes([code if code >= 0 else 128 - code]))

    def take(self, kind: bytes, data: bytes) -> None:
        if kind == SIZE:
            self.resize(data)
        elif kind == UNREAD:
            self.unread = not self.request.term
        elif kind == SIGNAL:
            self.kill(signal.Signals.__members__.get("SIG" + data.decode(errors="replace"), 0))
        elif kind in (DATA, END) and not self.typed.full():
            self.typed.put(data if kind == DATA else None)
        elif kind != KEEPALIVE:
            raise Malformed

    def receive(self) -> None:
        while True:
            self.link.deadline = time.monotonic() + self.request.silence
            self.take(*self.link.receive())

    def hang_up(self) -> None:
        self.link.cut()
        self.hung_up = True
        with contextlib.suppress(queue.Full):
            self.typed.put_nowait(None)
        self.end_child()

    def end_child(self) -> None:
        for number in (signal.SIGHUP, signal.SIGKILL):
            self.kill(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.child.wait(GRACE_SECONDS)


def close(*descriptors: int) -> None:
    for descriptor in set(descriptors):
        os.close(descriptor)


def serve(link: Link, request: Request, kind: Type[Command]) -> None:
    try:
        command = kind(link, request)
    except OSError as error:
        return link.send(REFUSED, str(error).encode(errors="replace")[:1000])
    workers = []
    try:
        workers.append(link.beside(command.write_input))
        link.send(ACCEPTED)
        workers.append(link.beside(command.send_output))
        command.receive()
    finally:
        command.hang_up()
        for worker in workers:
            worker.join()
        close(*command.outputs)
