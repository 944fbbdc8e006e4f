"""Prints the least and the most megabytes that the sampler takes for a pool's peak.

    race.py BEFORE BETWEEN DURING

Each is a list of the pool's steps: before the first sample, before the second, and before each of its reads in turn.
"""

import itertools
import os
import signal
import subprocess
import sys
from typing import List, Optional

import sampler_tree

read = sampler_tree.read


class Pool:
    def __init__(self) -> None:
        command, env = [sys.executable, "-S", "pool.py"], {"POOL": str(os.getpid())}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=env, start_new_session=True
        )
        self.paths = {"loadavg", str(self.process.pid)}

    def do(self, steps: List[str]) -> None:
        assert self.process.stdin and self.process.stdout
        for step in steps:
            self.process.stdin.write(step.encode() + b"\n")
            if step == "spawn":
                open("spawned").close()
            else:
                self.paths.update(self.process.stdout.readline().decode().split())


def peak(moment: int, sharing_due: float) -> Optional[int]:
    """Returns nothing once the moment is past the sample's last read."""
    before, between, during = (steps.split() for steps in sys.argv[1:])
    pool, reads = Pool(), itertools.count()

    def late_read(path: str) -> bytes:
        if path.split("/")[2] in pool.paths and next(reads) == moment:
            pool.do(during)
        return read(path)

    def sample() -> int:
        tree.sharing_due = sharing_due
        return tree.sample().memory_peak

    with pool.process:
        try:
            tree = sampler_tree.Tree(pool.process.pid, "POOL=%d" % os.getpid())
            pool.do(["free"] + before)
            peaks = [sample()]
            pool.do(between)
            sampler_tree.read = late_read
            peaks.append(sample())
            sampler_tree.read = read
            return max(peaks + [sample(), sample()]) >> 20 if next(reads) > moment else None
        finally:
            os.killpg(pool.process.pid, signal.SIGKILL)


def main() -> None:
    os.mkfifo("spawned")
    os.mkfifo("never")
    found = []
    for sharing_due in (0, float("inf")):
        for moment in itertools.count():
            megabytes = peak(moment, sharing_due)
            if megabytes is None:
                break
            found.append(megabytes)
    print(min(found), max(found))


main()
