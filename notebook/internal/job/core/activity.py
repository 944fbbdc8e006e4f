"""Tells whether anyone or anything in the job is working, from /proc, the agent and nvidia-smi."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from typing import Dict, Iterable, Iterator, Set, Tuple

from sampler_tree import TICKS_PER_SECOND, Stat, read_all, stat_of
from status import JOB

# An idle kernel or shell stays well under this share of a core.
WORKING_SHARE = 0.03
# Measuring the job is not work. The sampler and what it runs have this in their environment.
SAMPLER = b"NBFERRY_SAMPLER=1"
# Nor is passing bytes on, though what the agent runs may be.
AGENT = b"NBFERRY_AGENT=1"
# Nor is the server of VS Code and its kin, which is never quite still. Its helpers run the same program as it does.
EDITOR = re.compile(rb"/out/(bootstrap-fork|server-main)(\.js)?\0")


def own_processes() -> Dict[int, Stat]:
    found = {}
    for entry in os.scandir("/proc"):
        with contextlib.suppress(OSError):
            if entry.name.isdigit() and entry.stat().st_uid == os.getuid():
                found[int(entry.name)] = stat_of(int(entry.name))
    return {pid: stat for pid, stat in found.items() if stat}


def last_use(pids: Iterable[int]) -> Dict[str, float]:
    """Returns when the agent last saw the user at work, and when each terminal of these processes was used."""
    times = {}
    with contextlib.suppress(OSError):
        times["agent"] = os.stat(os.path.join(JOB, "agent")).st_mtime
    for pid in pids:
        with contextlib.suppress(OSError):
            link = "/proc/{}/fd/0".format(pid)
            terminal = os.readlink(link)
            if terminal.startswith("/dev/pts/"):
                info = os.stat(link)
                times[terminal] = max(info.st_atime, info.st_mtime)
    return times


def program_of(pid: int) -> str:
    with contextlib.suppress(OSError):
        return os.readlink("/proc/{}/exe".format(pid))
    return ""


def editors(pids: Iterable[int]) -> Set[int]:
    nodes = {pid: program_of(pid) for pid in pids if os.path.basename(program_of(pid)).startswith("node")}
    theirs = {nodes[pid] for pid in nodes if EDITOR.search(read_all("/proc/{}/cmdline".format(pid)))}
    return {pid for pid in nodes if nodes[pid] in theirs}


class Watcher:
    """Follows the job's processes: those that inherited its mark, and their children."""

    def __init__(self, mark: str, step_command: str, ignored: Set[int]) -> None:
        self.mark = os.fsencode(mark)
        self.step_command = os.fsencode(step_command)
        self.ignored = ignored
        self.belongs: Dict[Tuple[int, int], bool] = {}
        self.ticks: Dict[Tuple[int, int], int] = {}
        self.sampled = time.monotonic()
        self.used = last_use([])
        self.began = own_processes()[os.getppid()].began

    def members(self) -> Dict[int, Stat]:
        found: Dict[int, Stat] = {}
        belongs = {}
        for pid, process in sorted(own_processes().items(), key=lambda item: (item[1].began, item[0])):
            key = (pid, process.began)
            member = self.belongs.get(key)
            if member is None:
                variables = read_all("/proc/{}/environ".format(pid)).split(b"\0")
                member = (process.parent in found or self.mark in variables) and SAMPLER not in variables
                if AGENT in variables:
                    self.ignored.add(pid)
            belongs[key] = member
            if member:
                found[pid] = process
        self.belongs = belongs
        return found

    def working(self) -> bool:
        """Reports whether there was work since the last call."""
        now = time.monotonic()
        enough = max(now - self.sampled, 1) * TICKS_PER_SECOND * WORKING_SHARE
        members = {pid: p for pid, p in self.members().items() if pid not in self.ignored}
        before, self.ticks = self.ticks, {(pid, p.began): p.own + p.reaped for pid, p in members.items()}
        self.sampled = now
        used, self.used = self.used, last_use(members)
        if self.used.items() - used.items():
            return True
        busy = {key[0] for key, ticks in self.ticks.items() if ticks - before.get(key, 0) > enough}
        if busy and busy - editors(members):
            return True
        # What a job step runs on other nodes cannot be seen from here, so it counts as work.
        # An earlier step is the one that started the job, where the node is also the login node.
        later = {p.name.partition(b"(")[2] for p in members.values() if p.began >= self.began}
        return bool(self.step_command) and self.step_command in later or uses_gpu(set(members))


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
