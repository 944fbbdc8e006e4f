"""Measures the CPU time and memory of the job's processes on this node, from /proc."""

import os
import re
import time
from typing import Dict, List, NamedTuple, Optional, Set

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")
CLOCK_BOOTTIME = 7
PF_FORKNOEXEC = 0x40
# A container's or a step's first process gets the job's mark only some time after it began.
GRACE_SECONDS = 10
# Mapped files count up to this much in a process. Beyond its programs they are data, which the kernel can drop.
MAPPED_BYTES = 256 << 20
# Finding out which pages are shared walks page tables, and may take this share of a core.
SHARING_BUDGET = 0.002

INSTALLERS = re.compile(
    rb"(?:(?:\S*/)?(?:python[\d.]*|(?:ba)?sh) (?:-[^\Wc]+ )*(?:-m)?)?(?:\S*/)?"
    rb"(?:virtualenv|venv|ensurepip|"
    rb"(?:pip[\d.]*|uv|uv pip|poetry|pixi|pipenv|conda|conda env|conda-env|(?:micro)?mamba)"
    rb" (?:-\S+ )*(?:install|download|wheel|sync|create|update|venv)|(?:apptainer|singularity) (?:pull|build)) "
)


class Stat(NamedTuple):
    name: bytes
    parent: int
    began: int
    # CPU time: its own, and that of the children that it has waited for.
    own: int
    reaped: int
    resident: int
    forked: bool


class Reading(NamedTuple):
    # Since the reading before.
    cpu_seconds: float
    memory: int
    memory_peak: int
    installing: bool
    some_ended: bool


def read(path: str) -> bytes:
    """Returns the start of a file, or nothing."""
    try:
        file = os.open(path, os.O_RDONLY)
        try:
            return os.read(file, 1 << 16)
        finally:
            os.close(file)
    except OSError:
        return b""


def read_all(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def kilobytes(text: bytes, name: bytes) -> int:
    """Returns, in bytes, the sum of the lines like "Name: 12 kB"."""
    return sum(int(n) for n in re.findall(b"\n" + name + rb":\s*(\d+)", b"\n" + text)) << 10


def uptime() -> float:
    return time.clock_gettime(CLOCK_BOOTTIME)


def stat_of(pid: int) -> Optional[Stat]:
    name, _, tail = read("/proc/%d/stat" % pid).rpartition(b")")
    f = tail.split(None, 22)
    if len(f) < 23:
        return None
    own, reaped, forked = int(f[11]) + int(f[12]), int(f[13]) + int(f[14]), bool(int(f[6]) & PF_FORKNOEXEC)
    return Stat(name, int(f[1]), int(f[19]), own, reaped, int(f[21]) * PAGE, forked)


class Member:
    """One of the job's processes, as it was last seen."""

    def __init__(self, pid: int, stat: Stat) -> None:
        self.pid = pid
        self.stat = stat._replace(name=b"", own=0, reaped=0, resident=0)
        self.has_command = self.installer = self.has_data = False
        # held leaves mapped data out, and shared is the part of its resident memory that is charged to others.
        self.held = self.shared = self.high_water = 0
        # new_peak is a new high since the last sample, and shareable how much of that its relatives may be holding now.
        self.new_peak = self.previous_peak = self.shareable = 0
        # Time that was counted in children that have ended, and is about to show in stat.reaped.
        self.counted = self.counted_before = 0

    def advance(self, stat: Stat) -> int:
        """Takes a new sample, and returns the CPU ticks that have not been counted yet."""
        before, self.stat = self.stat, stat
        self.new_peak, self.previous_peak, self.shareable = 0, self.new_peak, self.held
        if (stat.name, stat.forked) != (before.name, before.forked):
            self.has_command = False
            if not stat.forked:
                self.shared = self.high_water = self.shareable = 0
        if not self.has_command:
            # It is empty until the program has been loaded.
            command = read("/proc/%d/cmdline" % self.pid).replace(b"\0", b" ")
            self.has_command, self.installer = bool(command), bool(INSTALLERS.match(command))
        fresh = stat.reaped - before.reaped - self.counted_before - self.counted
        # A child may have ended just after its parent was read. One that is never waited for must not leave a debt.
        self.counted_before, self.counted = min(self.counted, max(0, -fresh)), 0
        return stat.own - before.own + max(0, fresh)

    def read_memory(self) -> None:
        status = read("/proc/%d/status" % self.pid)
        resident, high_water = kilobytes(status, b"VmRSS"), kilobytes(status, b"VmHWM")
        data = max(0, kilobytes(status, b"RssFile") - MAPPED_BYTES)
        self.held = resident - data
        self.shareable = max(self.shareable, self.held)
        before, self.high_water = self.high_water, high_water
        # The kernel's mark counts mapped data too, which may since have been let go.
        had_data, self.has_data = self.has_data, data > 0
        self.new_peak = high_water - data if high_water > before and not had_data else 0

    def charged(self) -> int:
        return max(0, min(self.held, self.stat.resident - self.shared))

    def inherit(self, parent: Optional["Member"]) -> None:
        """Assumes it shares the most that its parent can have had at the fork, until the pages are next divided."""
        source = parent or self
        given = max(source.shareable, source.new_peak, source.previous_peak)
        self.shared, self.shareable = min(given, self.stat.resident), max(given, self.shareable)
        if parent:
            parent.shareable = max(parent.shareable, self.shared)


class Tree:
    """Follows the root, the processes that inherited the job's mark, and their children."""

    def __init__(self, root: int, mark: str) -> None:
        self.mark = os.fsencode(mark)
        self.root = root
        stat = stat_of(root)
        if not stat:
            raise ProcessLookupError(root)
        self.began = stat.began
        self.members = {root: Member(root, stat)}
        self.listed: Set[str] = set()
        self.recent: Set[int] = set()
        self.newest = b""
        self.sharing_due = 0.0
        # CPU time that went into telling shared pages apart.
        self.sharing_cost = 0.0

    def new_pids(self) -> Set[int]:
        """Reads each of the node's processes once, as there may be thousands."""
        newest = read("/proc/loadavg").rpartition(b" ")[2]
        if newest and newest == self.newest:
            return set()
        before, self.listed, self.newest = self.listed, set(os.listdir("/proc")), newest
        return {int(name) for name in self.listed - before if name.isdigit()}

    def add_members(self, new_pids: Set[int], stats: Dict[int, Stat]) -> List[Member]:
        """Returns the new members, parents first."""
        candidates = [(stat_of(pid), pid) for pid in (new_pids | self.recent) - set(stats)]
        added = []
        self.recent = set()
        cutoff = (uptime() - GRACE_SECONDS) * TICKS_PER_SECOND
        # The srun that started the job has the mark too, where the node is also the login node.
        for began, pid, stat in sorted((s.began, pid, s) for s, pid in candidates if s and s.began >= self.began):
            if stat.parent in stats or self.mark in read_all("/proc/%d/environ" % pid).split(b"\0"):
                stats[pid] = stat
                self.members[pid] = Member(pid, stat)
                added.append(self.members[pid])
            elif began > cutoff:
                self.recent.add(pid)
        return added

    def remove_ended(self, ended: List[Member]) -> None:
        for member in ended:
            reaper = self.members.get(member.stat.parent)
            for _ in ended:
                if reaper in ended:
                    reaper = self.members.get(reaper.stat.parent)
                else:
                    break
            if reaper:
                reaper.counted += member.stat.own + member.stat.reaped + member.counted_before
        for member in ended:
            del self.members[member.pid]

    def divide_shared_pages(self) -> None:
        """Forked workers each show all of their parent's memory as their own."""
        sizes = [member.stat.resident for member in self.members.values()]
        if sum(sizes) < 1.05 * max(sizes, default=0):
            for member in self.members.values():
                member.shared = 0
        elif uptime() >= self.sharing_due:
            before = time.process_time()
            for pid, member in self.members.items():
                pages = read("/proc/%d/smaps_rollup" % pid) or read_all("/proc/%d/smaps" % pid)
                parent = self.members.get(member.stat.parent)
                # Between vfork and exec it is in its parent's memory, which the kernel does not count as sharing.
                if member.stat.forked and parent and parent.stat.resident == member.stat.resident:
                    member.shared = member.stat.resident
                elif pages:
                    member.shared = kilobytes(pages, b"Rss") - kilobytes(pages, b"Pss")
            # What one of them let go meanwhile has been divided among the others.
            for pid, member in self.members.items():
                now = stat_of(pid)
                member.stat = member.stat._replace(resident=min(member.stat.resident, now.resident if now else 0))
            cost = time.process_time() - before
            self.sharing_cost += cost
            self.sharing_due = uptime() + cost / SHARING_BUDGET

    def sample(self) -> Reading:
        # Listed first, so that no parent is seen as it was before it forked a child that is seen too.
        new_pids = self.new_pids()
        stats, ended = {}, []
        for pid, member in self.members.items():
            stat = stat_of(pid)
            if stat and stat.began == member.stat.began:
                stats[pid] = stat
            else:
                ended.append(member)
        self.remove_ended(ended)
        forked = [member for member in self.add_members(new_pids, stats) if stats[member.pid].forked]
        parents = {stats[member.pid].parent for member in forked}
        ticks = 0
        for pid, stat in stats.items():
            member = self.members[pid]
            changed = stat != member.stat
            ticks += member.advance(stat)
            if changed or pid in parents:
                member.read_memory()
        for member in forked:
            member.inherit(self.members.get(member.stat.parent))
        self.divide_shared_pages()
        members = self.members.values()
        total = sum(m.charged() for m in members)
        # Pages may have stopped being shared since they were divided.
        memory = max([total] + [m.held for m in members])
        installing = any(m.installer for m in members)
        return Reading(ticks / TICKS_PER_SECOND, memory, max(memory, self.new_peak(total)), installing, bool(ended))

    def new_peak(self, total: int) -> int:
        """Returns the most that one member has had since the last sample, on top of what the others are charged."""
        members = self.members.values()
        sharing = {pid for m in members if m.stat.forked for pid in (m.pid, m.stat.parent)}
        # A fork whose parent has gone may be holding anybody's pages.
        orphaned = sum(m.charged() for m in members if m.stat.forked and m.stat.parent not in self.members)

        def others(m: Member) -> int:
            return max(0, total - (m.shareable if m.pid in sharing else min(m.shareable, m.charged() + orphaned)))

        return max((m.new_peak + others(m) for m in members), default=0)
