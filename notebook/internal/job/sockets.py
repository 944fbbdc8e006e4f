"""Keeps websockets open for a slow link or kernel, and bounds what the server holds for a tab that is slow or gone."""

import importlib
import time
from typing import Callable, List, Optional, Tuple

from keep_run import Jupyter

# A ping waits behind all that was sent before it, on any socket. It is given the time that this takes at 256 kbit/s.
SLOWEST_RATE, LONGEST_WAIT_SECONDS = 32000, 3600
# A tab that is this far behind is hung up on, and reconnects.
MOST_UNSENT = 64 << 20
# Of what Jupyter holds for a tab that may come back, the oldest output goes beyond this.
MOST_BUFFERED = 32 << 20
MESSAGE_WEIGHT = 1000

Buffered = Tuple[str, List[bytes]]


def websocket() -> Jupyter:
    return importlib.import_module("tornado.websocket")


def excuse_pongs(when: Callable[[Jupyter], bool]) -> None:
    """Keeps Jupyter from giving up a socket, for as long as its pongs cannot be expected."""
    handler = websocket().WebSocketHandler
    send_ping = handler.ping

    def ping(self: Jupyter, *args: object, **named: object) -> object:
        if hasattr(self, "last_ping") and when(self):
            self.last_pong = max(self.last_pong, self.last_ping)
        return send_ping(self, *args, **named)

    handler.ping = ping


def wait_for_slow_kernels() -> None:
    """Tornado reads nothing from a new socket, not even a pong, until the kernel has answered Jupyter."""
    protocol = websocket().WebSocketProtocol13
    read = protocol._receive_frame_loop

    def start_reading(self: Jupyter) -> object:
        self.handler.is_read = True
        return read(self)

    protocol._receive_frame_loop = start_reading
    excuse_pongs(lambda socket: not hasattr(socket, "is_read"))


def remember_subprotocols() -> None:
    """Tornado reads on for 5 s from a socket that Jupyter has closed, but no longer tells its subprotocol.

    Jupyter would misread a late request as having 100 million parts: that loses it, and stalls the server.
    """
    handler = websocket().WebSocketHandler
    close, selected = handler.close, handler.selected_subprotocol.fget

    def subprotocol(self: Jupyter) -> Optional[str]:
        name: Optional[str] = selected(self) if self.ws_connection else getattr(self, "last_subprotocol", None)
        return name

    def remember_and_close(self: Jupyter, *args: object, **named: object) -> object:
        self.last_subprotocol = subprotocol(self)
        return close(self, *args, **named)

    handler.close, handler.selected_subprotocol = remember_and_close, property(subprotocol)


def wait_for_slow_tabs() -> None:
    handler = websocket().WebSocketHandler
    write = handler.write_message
    drained_at = 0.0

    def write_message(self: Jupyter, message: str, *args: object, **named: object) -> object:
        nonlocal drained_at
        # Jupyter writes on to a socket that it has closed, with three tracebacks for each message.
        if not self.ws_connection:
            return None
        now, size = time.monotonic(), len(message)
        drained_at = min(max(drained_at, now) + size / SLOWEST_RATE, now + LONGEST_WAIT_SECONDS)
        if getattr(self, "unsent", 0) > MOST_UNSENT:
            self.ws_connection.stream.close()
            return None
        sent = write(self, message, *args, **named)
        if sent is not None:
            self.unsent = getattr(self, "unsent", 0) + size
            sent.add_done_callback(lambda done: count_off(self, size, done))
        return sent

    def count_off(self: Jupyter, size: int, done: Jupyter) -> None:
        self.unsent -= size
        # Unless it is fetched, each message that a closed socket still held puts a traceback into the output.
        done.cancelled() or done.exception()

    handler.write_message = write_message
    excuse_pongs(lambda socket: time.monotonic() < drained_at)


def weight_of(message: Buffered) -> int:
    return sum(map(len, message[1])) + MESSAGE_WEIGHT


class Buffer(List[Buffered]):
    weight = 0

    def append(self, message: Buffered) -> None:
        super().append(message)
        self.weight += weight_of(message)
        if self.weight <= MOST_BUFFERED:
            return
        kept = []
        for old in self:
            if self.weight > MOST_BUFFERED / 2 and old[0] == "iopub":
                self.weight -= weight_of(old)
            else:
                kept.append(old)
        self[:] = kept


def bound_buffers(kernels: Jupyter) -> None:
    start, buffers = kernels.start_buffering, kernels._kernel_buffers

    def start_buffering(kernel_id: str, *args: object, **named: object) -> None:
        start(kernel_id, *args, **named)
        if kernel_id in buffers:
            buffers[kernel_id]["buffer"] = Buffer()

    kernels.start_buffering = start_buffering
