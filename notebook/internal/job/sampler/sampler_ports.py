"""Keeps the job's file `ports`: those that its processes listen on, and that a user may want to open.

It asks the kernel and reads /proc. It never connects to a port, and starts no process.
"""

import contextlib
import os
import time
from typing import Dict, FrozenSet, List, Optional, Set

import owners
from sampler_programs import Listener, Process, offered
from sampler_tree import Member, read
from status import JOB, line_of, replace

# Looking may take this share of a core, and this many seconds at once while programs are starting.
BUDGET, BURST_SECONDS = 0.001, 0.25
MOST_PORTS = 32


def own_listeners() -> FrozenSet[owners.Socket]:
    return frozenset(one for one in owners.all_listeners() if one.is_own())


def open_files(pid: int) -> Dict[int, str]:
    files = {}
    with contextlib.suppress(OSError):
        for name in os.listdir("/proc/%d/fd" % pid):
            with contextlib.suppress(OSError):
                files[int(name)] = os.readlink("/proc/%d/fd/%s" % (pid, name))
    return files


def holders(sockets: FrozenSet[owners.Socket], members: Dict[int, Member]) -> List[Process]:
    """Gives each socket to the oldest process that has it, as workers inherit their server's."""
    left = {"socket:[%d]" % one.inode: one for one in sockets}
    found = []
    for member in sorted(members.values(), key=lambda m: (m.stat.began, m.pid)):
        files = open_files(member.pid) if left else {}
        held = [(number, left.pop(file)) for number, file in sorted(files.items()) if file in left]
        if held:
            listeners = [Listener(one.local[1], number, one.backlog) for number, one in held]
            found.append(Process(member.pid, listeners, files))
    return found


def served_port() -> int:
    """Returns that of the session's own app, or 0."""
    value = read(os.path.join(JOB, "status")).partition(b"\nport=")[2].partition(b"\n")[0]
    return int(value) if value.isdigit() else 0


class Ports:
    def __init__(self) -> None:
        self.seen: FrozenSet[owners.Socket] = frozenset()
        self.searched: Set[owners.Socket] = set()
        self.text = self.written = b""
        self.debt, self.looked = 0.0, time.monotonic()
        self.failure: Optional[Exception] = None

    def sample(self, members: Dict[int, Member]) -> None:
        """Never raises, so that the job is still measured."""
        now, before = time.monotonic(), time.process_time()
        self.debt, self.looked = max(0, self.debt - (now - self.looked) * BUDGET), now
        if self.debt > BURST_SECONDS:
            return
        try:
            self.look(members)
        except Exception as error:
            if not self.failure:
                with contextlib.suppress(OSError), open(os.path.join(JOB, "output"), "a") as output:
                    print("nbferry: the job's ports may not be listed, after {!a}".format(error), file=output)
            self.failure = error
        self.debt += time.process_time() - before

    def look(self, members: Dict[int, Member]) -> None:
        # A socket counts from its second sighting. By then its process is a member, and has opened its other ports.
        earlier, self.seen = self.seen, own_listeners()
        settled = set(earlier & self.seen)
        if settled != self.searched:
            self.searched = settled
            lasting = {one.local[1] for one in settled}
            names = offered(
                holders(self.seen, members), {m.pid: m.stat.parent for m in members.values()}, served_port()
            )
            listed = [port for port in names if port in lasting][:MOST_PORTS]
            self.text = b"".join(line_of(str(port), names[port]) for port in listed)
        if self.text != self.written:
            with contextlib.suppress(OSError):  # The disk may have room again by the next time.
                replace(os.path.join(JOB, "ports"), self.text)
                self.written = self.text
