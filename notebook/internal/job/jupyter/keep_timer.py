"""Says when output is written: soon after it has come, but never so often that writing is most of the server's work."""

import asyncio
import inspect
import time
from typing import Awaitable, Callable, Optional

from keep_run import Jupyter
from status import say

# A job can be killed with no warning, so this much output can be lost.
AFTER_END_SECONDS, WHILE_RUNNING_SECONDS = 0.5, 2.0
# After a write comes a pause of this many times its length, or at most this long.
PAUSE_FACTOR, LONGEST_PAUSE_SECONDS = 8, 30.0
# How long output that has no cell in the file waits for a tab's save to add one, and how often it is tried again.
UNPLACED_SECONDS = 10.0


async def result_of(call: Jupyter) -> Jupyter:
    """Jupyter's managers are synchronous in some versions and settings."""
    return await call if inspect.isawaitable(call) else call


class Timer:
    def __init__(self, write: Callable[[], Awaitable[bool]]) -> None:
        """write reports whether all is written."""
        self.write = write
        self.handle: Optional[asyncio.Handle] = None
        self.due = self.paused_until = 0.0

    def within(self, seconds: float) -> None:
        due = max(time.monotonic() + seconds, self.paused_until)
        if self.handle and self.due <= due:
            return
        if self.handle:
            self.handle.cancel()
        loop = asyncio.get_event_loop()
        self.due, self.handle = due, loop.call_later(due - time.monotonic(), lambda: loop.create_task(self.fire()))

    def after_output(self, ended: bool) -> None:
        self.within(AFTER_END_SECONDS if ended else WHILE_RUNNING_SECONDS)

    async def fire(self) -> None:
        self.handle, began = None, time.monotonic()
        if began < self.paused_until:
            return self.within(0)
        self.paused_until = began + AFTER_END_SECONDS
        try:
            finished = await self.write()
        except Exception as error:
            say("nbferry: output was not written, after {!a}".format(error))
            finished = True
        now = time.monotonic()
        self.paused_until = now + min((now - began) * PAUSE_FACTOR, LONGEST_PAUSE_SECONDS)
        if not finished:
            self.within(UNPLACED_SECONDS)
