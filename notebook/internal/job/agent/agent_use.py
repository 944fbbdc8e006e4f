"""Tells a person at work over SSH from an editor that only keeps in touch, for the idle stop.

The job's supervisor goes by the time of the agent's port file. That is there already, so a full disk does not matter.
"""

import contextlib
import os
import time
from typing import Dict

PORT_FILE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "agent")
# A connection is in use once most of the last few seconds have each carried a key's worth, or one has carried a lot,
# as for a saved file or a cell. docs/development/agent.md has what an editor sends.
WINDOW_SECONDS = 8
BUSY_SECONDS = 6
KEY_BYTES = 48
BURST_BYTES = 2048

marked_at = 0.0


def mark() -> None:
    global marked_at
    if time.monotonic() - marked_at >= 1:
        marked_at = time.monotonic()
        with contextlib.suppress(OSError):
            os.utime(PORT_FILE)


class Traffic:
    """One direction of one connection."""

    def __init__(self) -> None:
        self.seconds: Dict[int, int] = {}

    def note(self, data: bytes) -> None:
        # A page that is open asks for news by itself.
        if data.startswith(b"GET "):
            return
        now = int(time.monotonic())
        self.seconds = {second: sent for second, sent in self.seconds.items() if second > now - WINDOW_SECONDS}
        self.seconds[now] = self.seconds.get(now, 0) + len(data)
        if self.seconds[now] >= BURST_BYTES or sum(sent >= KEY_BYTES for sent in self.seconds.values()) >= BUSY_SECONDS:
            mark()
