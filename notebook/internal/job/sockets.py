"""Keeps a tab's websockets open on a slow link, and bounds what the server holds for a tab that is slow or gone."""

import importlib
import time
from typing import List, Tuple

from keep_run import Jupyter

# A ping waits behind all that was sent before it, on any socket. It is given the time that this takes at 256 kbit/s.
SLOWEST_RATE, LONGEST_WAIT_SECONDS = 32000, 3600
# A tab that is this far behind is hung up on, and reconnects.
MOST_UNSENT = 64 << 20
# Of what Jupyter holds for a tab that may come back, the oldest output goes beyond this.
MOST_BUFFERED = 32 << 20
MESSAGE_WEIGHT = 1000

Buffered = Tuple[str, List[bytes]]


def wait_for_slow_tabs() -> None:
    handler = importlib.import_module("tornado.websocket").WebSocketHandler
    write, send_ping = handler.write_message, handler.ping
    drained_at = 0.0

    def write_message(self: Jupyter, message: str, *args: object, **named: object) -> object:
        nonlocal drained_at
        now, size = time.monotonic(), len(message)
        drained_at = min(max(drained_at, now) + size / SLOWEST_RATE, now + LONGEST_WAIT_SECONDS)
        if getattr(self, "unsent", 0) > MOST_UNSENT and self.ws_connection:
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

    def ping(self: Jupyter, *args: object, **named: object) -> object:
        if time.monotonic() < drained_at and hasattr(self, "last_ping"):
            self.last_pong = max(self.last_pong, self.last_ping)
        return send_ping(self, *args, **named)

    handler.write_message, handler.ping = write_message, ping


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
