"""What the job was really given on this node, also where its request left that to the site."""

import os
import re
from typing import Dict, Tuple

from sampler_tree import kilobytes, read

CGROUPS = "/sys/fs/cgroup"


def number(text: str) -> int:
    return int(text) if text.strip().isdigit() else 0


def memory_group(membership: str) -> Tuple[str, str, str]:
    """Returns this process's cgroup, and the names of the files with its limit and with its count of kills."""
    first = re.search(r"(?m)^\d+:(?:\w+,)*memory(?:,\w+)*:(.*)", membership)
    if first:
        return CGROUPS + "/memory" + first.group(1), "memory.limit_in_bytes", "memory.oom_control"
    return CGROUPS + "".join(re.findall(r"(?m)^0::(.*)", membership)), "memory.max", "memory.events"


class Node:
    def __init__(self, membership: str) -> None:
        self.memory = kilobytes(read("/proc/meminfo"), b"MemTotal")
        folder, limit, kills = memory_group(membership)
        self.kills_file = ""
        above = folder
        while above.startswith(CGROUPS):
            most = number(read(os.path.join(above, limit)).decode())
            if 0 < most < self.memory:
                self.memory, self.kills_file = most, os.path.join(folder, kills)
            above = os.path.dirname(above)
        self.kills_before = self.kills()

    def kills(self) -> int:
        return sum(int(n) for n in re.findall(rb"(?m)^oom_kill (\d+)", read(self.kills_file)))

    def ran_out(self) -> bool:
        """Reports whether the kernel has killed a process for memory, which a job outlives if that was a notebook's."""
        return self.kills() > self.kills_before

    def free(self, used: int) -> int:
        available = kilobytes(read("/proc/meminfo"), b"MemAvailable") or self.memory
        return max(0, min(available, self.memory - used))

    def grant(self) -> Dict[str, int]:
        # The scheduler's prelude sets these, and has the node of the job's script first.
        cores = [number(count) for count in os.environ.get("NBFERRY_CORES", "").split()]
        return {
            "cores": cores[0] if cores else 0,
            "memory": number(os.environ.get("NBFERRY_MEGABYTES", "")) << 20,
            "nodes": len(cores),
            "all_cores": sum(cores),
            "node_cores": len(os.sched_getaffinity(0)),
            "node_memory": self.memory,
        }
