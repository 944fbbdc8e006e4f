"""Keeps websockets open for a slow link or kernel, and bounds what the server holds for a tab that is slow or gone."""

import importlib
import time
from typing import List, Optional, Tuple

from keep_run import Jupyter
from status import Method, patch_method

# A ping waits behind all that was sent before it, on any socket. It is given the time that this takes at 256 kbit/s.
SLOWEST_RATE, LONGEST_WAIT_SECONDS = 32000, 3600
# A tab that is this far behind is disconnected, and reconnects.
MOST_UNSENT = 64 << 20
# Jupyter buffers messages for a tab that may come back. Beyond this size the oldest output is dropped.
MOST_BUFFERED = 32 << 20
MESSAGE_WEIGHT = 1000

Buffered = Tuple[str, List[bytes]]

# When all that has been written will have crossed the slowest link.
drained_at = 0.0


def handler_class() -> Jupyter:
    return importlib.import_module("tornado.websocket").WebSocketHandler


def loop_time() -> float:
    return float(importlib.import_module("tornado.ioloop").IOLoop.current().time())


def is_closed(socket: Jupyter) -> bool:
    return not socket.ws_connection or bool(socket.ws_connection.stream.closed())


def pong_may_be_late(socket: Jupyter) -> bool:
    """Tornado reads no pong until a kernel has first answered, a terminal has taken a paste, or a stall is over."""
    stalled = loop_time() - socket.last_ping >= 2 * socket.ping_interval / 1000
    return stalled or not socket.ws_connection.stream.reading() or time.monotonic() < drained_at


def postpone_ping_timeout() -> None:
    """Jupyter checks the time of the last pong just before each ping. This resets that time for its next check."""

    @patch_method(handler_class())
    def ping(original: Method, self: Jupyter, *args: object, **named: object) -> object:
        if hasattr(self, "last_ping"):
            # A tab has left while its socket was not read, and each ping would put a traceback into the output.
            if is_closed(self):
                return self.close()
            if pong_may_be_late(self):
                self.last_pong = loop_time()
        return original(self, *args, **named)


def remember_subprotocols() -> None:
    """Tornado reads on for 5 s from a socket that Jupyter has closed, but no longer tells its subprotocol.

    Jupyter would misread a late request as having 100 million parts: that loses it, and stalls the server.
    """
    handler = handler_class()
    close, selected = handler.close, handler.selected_subprotocol.fget

    def subprotocol(self: Jupyter) -> Optional[str]:
        name: Optional[str] = selected(self) if self.ws_connection else getattr(self, "last_subprotocol", None)
        return name

    def remember_and_close(self: Jupyter, *args: object, **named: object) -> object:
        self.last_subprotocol = subprotocol(self)
        return close(self, *args, **named)

    handler.close, handler.selected_subprotocol = remember_and_close, property(subprotocol)


def track_unsent() -> None:
    @patch_method(handler_class())
    def write_message(original: Jupyter, self: Jupyter, message: str, *args: object, **named: object) -> object:
        global drained_at
        # Jupyter writes on to a kernel's socket that has closed, with three tracebacks for each message.
        if hasattr(self, "kernel_id") and is_closed(self):
            return None
        now, size = time.monotonic(), len(message)
        drained_at = min(max(drained_at, now) + size / SLOWEST_RATE, now + LONGEST_WAIT_SECONDS)
        if getattr(self, "unsent", 0) > MOST_UNSENT and self.ws_connection:
            self.ws_connection.stream.close()
            return None
        sent = original(self, message, *args, **named)
        if sent is not None:
            self.unsent = getattr(self, "unsent", 0) + size
            sent.add_done_callback(lambda done: on_sent(self, size, done))
        return sent

    def on_sent(self: Jupyter, size: int, done: Jupyter) -> None:
        self.unsent -= size
        # Unless it is fetched, each message that a closed socket still held puts a traceback into the output.
        done.cancelled() or done.exception()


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
    buffers = kernels._kernel_buffers

    @patch_method(kernels)
    def start_buffering(original: Method, kernel_id: str, *args: object, **named: object) -> None:
        original(kernel_id, *args, **named)
        if kernel_id in buffers:
            buffers[kernel_id]["buffer"] = Buffer()
