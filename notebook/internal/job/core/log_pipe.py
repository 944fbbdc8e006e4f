"""Carries what Jupyter and its kernels print to the job's log, no faster than that can be trimmed.

A kernel copies all that a cell's subprocesses print, which can be gigabytes in seconds. One thread only empties
the pipe, so neither a flood nor a disk that is full or hangs ever holds Jupyter up. The latest lines win.
"""

import contextlib
import os
import select
import threading
import time
from typing import Optional

import job_log

PENDING_BYTES = 256 << 10
BYTES_PER_SECOND = 1 << 20
# Other programs of the job write to the log directly.
TRIM_SECONDS = 2
LEFT_OUT = "nbferry: lines were left out here, as they came too fast for this log"


class LogPipe:
    def __init__(self) -> None:
        # This is for Jupyter's stdout and stderr. With None it writes to the log itself.
        self.write_end: Optional[int] = None
        self.changed = threading.Condition()
        self.pending = bytearray()
        self.dropped = self.writing = False
        with contextlib.suppress(OSError, RuntimeError):
            self.read_end, write_end = os.pipe()
            for work in (self.write, self.read):
                threading.Thread(target=work, daemon=True).start()
            self.write_end = write_end

    def readable(self, milliseconds: Optional[int]) -> bool:
        waiting = select.poll()
        waiting.register(self.read_end, select.POLLIN)
        return bool(waiting.poll(milliseconds))

    def read(self) -> None:
        while self.readable(None):
            with self.changed:
                self.pending += os.read(self.read_end, 1 << 16)
                if len(self.pending) > PENDING_BYTES:
                    del self.pending[:-PENDING_BYTES]
                    self.dropped = True
                self.changed.notify_all()

    def write(self) -> None:
        while True:
            with self.changed:
                self.writing = False
                self.changed.notify_all()
                self.changed.wait_for(lambda: self.pending, TRIM_SECONDS)
                text, dropped = bytes(self.pending), self.dropped
                self.pending, self.dropped, self.writing = bytearray(), False, True
            if dropped:
                text = ("\n" + LEFT_OUT + "\n").encode() + job_log.from_next_line(text)
            with contextlib.suppress(OSError):
                os.write(1, text)
            job_log.trim()
            time.sleep(len(text) / BYTES_PER_SECOND)

    def flush(self) -> None:
        """Waits a moment for what has been printed so far, as the log is read once the job names its ending."""
        if self.write_end is not None:
            with self.changed:
                self.changed.wait_for(lambda: not (self.pending or self.writing or self.readable(0)), 2)
