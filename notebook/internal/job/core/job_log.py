"""Keeps the job's own log small, whatever is printed into it.

Old lines are cut out of its middle, and leave a hole, which takes no room. So every byte keeps its offset, and
the programs that have the file open carry on. `output.gap` has the offsets at which the hole begins and ends.
"""

import contextlib
import os
from typing import BinaryIO

from status import JOB

PATH = os.path.join(JOB, "output")
GAP = PATH + ".gap"
# The set-up's lines are at the start, and why a job ended is at the end.
HEAD_BYTES = 256 << 10
TAIL_BYTES = 1 << 20
MOST_BYTES = 4 << 20
# FALLOC_FL_PUNCH_HOLE with FALLOC_FL_KEEP_SIZE.
PUNCH_HOLE = 3
CUT = "nbferry: older lines were cut out here, to keep this log small"


def from_next_line(text: bytes) -> bytes:
    """Half a token would not be recognised, and so not be redacted."""
    return text.partition(b"\n" if b"\n" in text[:-1] else b" ")[2]


def gap_end() -> int:
    try:
        with open(GAP, "rb") as file:
            return int(file.read(64).split()[1])
    except (OSError, ValueError, IndexError):
        return 0


def trim() -> None:
    """Only one process may call this: the supervisor where there is one, and otherwise the sampler."""
    with contextlib.suppress(OSError):
        size = os.stat(PATH).st_size
        if size > MOST_BYTES and size - gap_end() > MOST_BYTES:
            with open(PATH, "r+b", buffering=0) as log:
                cut(log)


def punch_hole(log: BinaryIO, start: int, end: int) -> bool:
    """Not every file system can, such as NFS before 4.2."""
    try:
        import ctypes

        fallocate = ctypes.CDLL(None).fallocate64
    except (ImportError, OSError, AttributeError):
        return False
    return bool(fallocate(log.fileno(), PUNCH_HOLE, ctypes.c_int64(start), ctypes.c_int64(end - start)) == 0)


def cut(log: BinaryIO) -> None:
    start = log.read(HEAD_BYTES).rfind(b"\n") + 1
    size = log.seek(-TAIL_BYTES, os.SEEK_END) + TAIL_BYTES
    notice = (CUT + "\n").encode()
    tail = notice + from_next_line(log.read(TAIL_BYTES)[len(notice) :])
    end = size - len(tail)
    # Either way frees room for the rest, on a disk that the log has filled.
    if not punch_hole(log, start, end):
        # This loses what another program prints in the same instant.
        log.truncate(start)
        log.truncate(size)
    with open(GAP, "w") as gap:
        gap.write("{} {}\n".format(start, end))
    log.seek(end)
    log.write(tail)
