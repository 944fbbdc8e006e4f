"""Tells a person at work over SSH from an editor that only keeps in touch, for the idle stop.

The job's supervisor goes by the time of the agent's port file. That is there already, so a full disk does not matter.
"""

import contextlib
import os
import time
from typing import Dict

PORT_FILE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "agent")
# A connection is in use once this many seconds of the last few have each carried this much.
# docs/development/agent.md has what an idle editor sends.
BUSY_SECONDS = 4
WINDOW_SECONDS = 8
BUSY_BYTES = 64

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

    def note(self, count: int) -> None:
        now = int(time.monotonic())
        self.seconds = {second: sent for second, sent in self.seconds.items() if second > now - WINDOW_SECONDS}
        self.seconds[now] = self.seconds.get(now, 0) + count
        if sum(sent >= BUSY_BYTES for sent in self.seconds.values()) >= BUSY_SECONDS:
            mark()
