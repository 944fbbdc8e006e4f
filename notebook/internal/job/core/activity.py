"""Tells whether any process of the job is working, from /proc and nvidia-smi."""

import os
import shutil
import subprocess
import time
from typing import Dict, Iterator, NamedTuple, Set, Tuple

from sampler_tree import TICKS_PER_SECOND, read_all, stat_of

# An idle kernel or shell stays well under this share of a core.
WORKING_SHARE = 0.03
# Measuring the job is not work. The sampler and what it runs have this in their environment.
SAMPLER = b"NBFERRY_SAMPLER=1"


class Process(NamedTuple):
    pid: int
    parent: int
    name: bytes
    began: int
    # CPU time, with that of the children that it has waited for.
    ticks: int


def own_processes() -> Iterator[Process]:
    for entry in os.scandir("/proc"):
        try:
            stat = stat_of(int(entry.name)) if entry.name.isdigit() and entry.stat().st_uid == os.getuid() else None
        except OSError:
            continue
        if stat:
            name = stat.name.partition(b"(")[2]
            yield Process(int(entry.name), stat.parent, name, stat.began, stat.own + stat.reaped)


class Watcher:
    """Follows the job's processes: those that inherited its mark, and their children."""

    def __init__(self, mark: str, step_command: str, ignored: Set[int]) -> None:
        self.mark = os.fsencode(mark)
        self.step_command = os.fsencode(step_command)
        self.ignored = ignored
        self.belongs: Dict[Tuple[int, int], bool] = {}
        self.ticks: Dict[Tuple[int, int], int] = {}
        self.sampled = time.monotonic()
        self.began = next(p.began for p in own_processes() if p.pid == os.getppid())

    def members(self) -> Dict[int, Process]:
        found: Dict[int, Process] = {}
        belongs = {}
        for process in sorted(own_processes(), key=lambda p: (p.began, p.pid)):
            key = (process.pid, process.began)
            member = self.belongs.get(key)
            if member is None:
                variables = read_all("/proc/{}/environ".format(process.pid)).split(b"\0")
                member = (process.parent in found or self.mark in variables) and SAMPLER not in variables
            belongs[key] = member
            if member:
                found[process.pid] = process
        self.belongs = belongs
        return found

    def working(self) -> bool:
        """Reports whether there was work since the last call."""
        now = time.monotonic()
        enough = max(now - self.sampled, 1) * TICKS_PER_SECOND * WORKING_SHARE
        members = [p for p in self.members().values() if p.pid not in self.ignored]
        before, self.ticks = self.ticks, {(p.pid, p.began): p.ticks for p in members}
        self.sampled = now
        if any(ticks - before.get(key, 0) > enough for key, ticks in self.ticks.items()):
            return True
        # What a job step runs on other nodes cannot be seen from here, so it counts as work.
        # An earlier step is the one that started the job, where the node is also the login node.
        in_step = bool(self.step_command) and any(
            p.name == self.step_command and p.began >= self.began for p in members
        )
        return in_step or uses_gpu({p.pid for p in members})


def uses_gpu(pids: Set[int]) -> bool:
    """Reports whether a card that one of these processes holds is computing."""
    if not pids or not shutil.which("nvidia-smi"):
        return False
    held = {card for card, pid in ask_nvidia("--query-compute-apps=gpu_uuid,pid") if pid in pids}
    return bool(held) and any(
        card in held and load > 0 for card, load in ask_nvidia("--query-gpu=uuid,utilization.gpu")
    )


def ask_nvidia(query: str) -> Iterator[Tuple[str, int]]:
    command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
    try:
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return
    for line in output.decode(errors="replace").splitlines():
        card, _, number = line.partition(",")
        if number.strip().isdigit():
            yield card.strip(), int(number)
