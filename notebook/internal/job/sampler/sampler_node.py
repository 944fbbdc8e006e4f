"""What the job was really given on this node, also where its request left that to the site."""

import os
import re
from typing import Dict, List, Tuple

from sampler_tree import kilobytes, read

CGROUPS = "/sys/fs/cgroup"


def number(text: str) -> int:
    return int(text) if text.strip().isdigit() else 0


def cores_by_node() -> List[int]:
    """Is empty with no scheduler. The job's script runs on the first."""
    if "NBFERRY_JOB" in os.environ:
        return []
    if "LSB_JOBID" in os.environ:
        hosts = os.environ.get("LSB_MCPU_HOSTS", "").split()
        return [number(slots) for slots in hosts[1::2]]
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_JOB_CPUS_PER_NODE", ""))
    return [int(cores) for cores, times in runs for _ in range(int(times or 1))]


def allocated_megabytes() -> float:
    """Reads a line of scontrol's such as "TRES=cpu=3,mem=768M,node=1", which is for all nodes."""
    found = re.search(r"\bmem=(\d+(?:\.\d+)?)([MGT])", os.environ.get("NBFERRY_ALLOCATION", ""))
    return float(found.group(1)) * (1 << 10 * "MGT".index(found.group(2))) if found else 0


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
        cores = cores_by_node()
        here = cores[0] if cores else 0
        megabytes = 0
        if cores and "LSB_JOBID" not in os.environ:
            per_node, per_core, per_card, cards = (
                number(os.environ.get("SLURM_" + name, ""))
                for name in ("MEM_PER_NODE", "MEM_PER_CPU", "MEM_PER_GPU", "GPUS_ON_NODE")
            )
            megabytes = per_node or per_core * here or per_card * cards
            megabytes = megabytes or round(allocated_megabytes() * here / max(sum(cores), 1))
        return {
            "cores": here,
            "memory": megabytes << 20,
            "nodes": len(cores),
            "all_cores": sum(cores),
            "node_cores": len(os.sched_getaffinity(0)),
            "node_memory": self.memory,
        }
