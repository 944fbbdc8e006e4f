"""Tells whether Jupyter's folder still has room for a save.

A full disk takes no status file, so the state is the name of an empty file in the job's folder: disk-fine, disk-low
or disk-full. Renaming it needs no room.
"""

import contextlib
import errno
import os
import tempfile
import threading
import time

from status import JOB

FINE, LOW, FULL = "disk-fine", "disk-low", "disk-full"
# Low is less than this, or than a tenth of a small disk.
LOW_BYTES = 200 << 20
LOW_FILES = 100
# statvfs shows the quota of a project or a fileset, but not a user's or a group's. Only asking for room does.
# For that instant the room is taken from the user's own programs, so it is no more than a large notebook needs.
PROBE_BYTES = 16 << 20
LEAST_BYTES = 64 << 10
CHECK_SECONDS = 4
PROBE_SECONDS = 30
# Where room can be had only by writing it, probes come less often, down to this.
SLOWEST_PROBE_SECONDS = 600
PROBE_SHARE = 0.001


def state_from_statvfs(folder: str, margin: float) -> str:
    disk = os.statvfs(folder)
    # A file system that keeps no count gives 0 for the total. CephFS counts its files, and gives -1 for those left.
    room = disk.f_bavail * disk.f_frsize if disk.f_blocks else float("inf")
    files = disk.f_favail if disk.f_files and disk.f_favail >= 0 else float("inf")
    if room < LEAST_BYTES or files < 1:
        return FULL
    low = min(LOW_BYTES, disk.f_blocks * disk.f_frsize / 10)
    return LOW if room < low * margin or files < LOW_FILES * margin else FINE


def allocation_fails(folder: str, size: int) -> bool:
    """The file has no name, so nothing is left of it if the job is killed."""
    try:
        with tempfile.TemporaryFile(prefix=".nbferry-", dir=folder, buffering=0) as file:
            os.posix_fallocate(file.fileno(), 0, size)
            # NFS tells of a quota only now.
            os.fsync(file.fileno())
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False


def state_from_probe(folder: str, margin: float) -> str:
    if not allocation_fails(folder, int(PROBE_BYTES * margin)):
        return FINE
    return FULL if allocation_fails(folder, LEAST_BYTES) else LOW


class Watch:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.reported = self.probed = FINE
        self.probe_at = 0.0

    def check(self) -> str:
        # So that the warning does not come and go with every save.
        margin = 1 if self.reported == FINE else 1.5
        state, began = state_from_statvfs(self.folder, margin), time.monotonic()
        if state != FINE:
            self.probe_at = 0
            return state
        if began >= self.probe_at:
            self.probed = state_from_probe(self.folder, margin)
            pause = (time.monotonic() - began) / PROBE_SHARE
            self.probe_at = began + min(max(pause, PROBE_SECONDS), SLOWEST_PROBE_SECONDS)
        return self.probed

    def run(self) -> None:
        while True:
            with contextlib.suppress(OSError):
                # A folder that cannot be written is not one that notebooks are saved in.
                state = self.check() if os.access(self.folder, os.W_OK) else FINE
                if state != self.reported:
                    os.rename(os.path.join(JOB, self.reported), os.path.join(JOB, state))
                    self.reported = state
            time.sleep(CHECK_SECONDS)


def begin(folder: str) -> None:
    """Watches in a thread, as a check can hang with its file system."""
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=Watch(folder).run, daemon=True).start()
