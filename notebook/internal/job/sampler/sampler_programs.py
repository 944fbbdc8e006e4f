"""Names the programs that listen, and tells the ports that are for their user from those that are for themselves.

A port that somebody chose is for the user. One that the system picked is so only if it is its program's only one,
and that program is no helper of another. A name comes from a program's file, script or module,
and never from another argument.
"""

import contextlib
import functools
import os
import re
from typing import Dict, Iterator, List, NamedTuple, Set, Tuple

from sampler_tree import read, read_all
from status import JOB

DASK = "Dask"
# By the name of a program's file, script or module, up to the first dot.
NAMES = {
    "bokeh": "Bokeh",
    "gradio": "Gradio",
    "ipykernel": "Python",
    "ipykernel_launcher": "Python",
    "julia": "Julia",
    "mlflow": "MLflow",
    "ollama": "Ollama",
    "optuna-dashboard": "Optuna",
    "panel": "Panel",
    "streamlit": "Streamlit",
    "tensorboard": "TensorBoard",
    "visdom": "Visdom",
    "voila": "Voila",
}
# Programs whose ports are all for themselves, by the path of their file or script.
INTERNAL = re.compile(
    r"(^|/)\.(vscode|vscodium|cursor|windsurf|positron)(-server[\w-]*)?/|/extensions/[\w-]+\.[\w.-]+-\d|"
    r"/JetBrains/|/_lsp/|/debugpy/|/ray/_private/|"
    r"(^|/)(mpirun|mpiexec[\w.]*|orte(d|run)|prte(d|run)?|hydra_\w+|torchrun|torch\.distributed\.\w+|"
    r"raylet|gcs_server|ray::\S*|wandb-core|debugpy[\w.]*|pylsp|ssh|sshd|dask-worker|distributed\.cli\.dask_worker)$"
)
PYTHON = re.compile(r"(python|pypy|platform-python)[\d.]*\w?$")
INTERPRETER = re.compile(r"(node|perl|ruby|bash)[\d.]*$")
# Python's options, and then a module or a script. With any other option there is no telling which word that is.
PYTHON_SCRIPT = re.compile(r"(?:-[bBdEIOPqsSuv]+\0|-[WX]\0?[^\0]+\0)*(?:-[bBdEIOPqsSuv]*m\0?|(?!-))([^\0]+)")
# The end of a Node.js program's path, after its name.
NODE_ENTRY = re.compile(r"(?<=\w)(/(bin|build|dist|lib|node|out|src))*/(cli|entry|index|main)(\.[cm]?js)?$")
DASK_LOCK = re.compile(r"/scheduler-[^/]+\.dirlock( \(deleted\))?$")
# Taking that lock leaves up to this many lower descriptors free again.
LOCKING_DESCRIPTORS = 3
DASK_SCHEDULER_PORT, DASK_DASHBOARD_PORT = 8786, 8787
# How many connections these let wait. Dask's dashboard has Tornado's number, and its other ports have 2,048.
TORNADO_BACKLOG, ZEROMQ_BACKLOG = 128, 100
# Open MPI gives its ranks the first free ports from 1024 on.
MPI_PORTS = range(1024, 2048)
# Where PyTorch's ranks meet, unless MASTER_PORT is set.
TORCH_PORTS = {29400, 29500}


class Listener(NamedTuple):
    port: int
    descriptor: int
    # 0 where the kernel does not say.
    backlog: int


class Process(NamedTuple):
    pid: int
    listeners: List[Listener]
    # What each of its descriptors leads to.
    files: Dict[int, str]


class Program:
    """What a process runs."""

    def __init__(self, pid: int) -> None:
        self.arguments = os.fsdecode(read("/proc/%d/cmdline" % pid)).split("\0")
        # Unlike the first argument, this is not a title that the program may have given itself.
        self.file = ""
        with contextlib.suppress(OSError):
            self.file = re.sub(r" \(deleted\)$", "", os.readlink("/proc/%d/exe" % pid))
        self.is_python = bool(PYTHON.match(os.path.basename(self.file)))
        self.script = self.find_script()
        self.key = os.path.basename(self.script or self.file).partition(".")[0]
        self.is_kernel = self.key.startswith("ipykernel")

    def find_script(self) -> str:
        rest = "\0".join(self.arguments[1:])
        if self.is_python:
            found = PYTHON_SCRIPT.match(rest)
            return found.group(1) if found else ""
        has_script = INTERPRETER.match(os.path.basename(self.file)) and not rest.startswith("-")
        return rest.partition("\0")[0] if has_script else ""

    def name(self) -> str:
        # MLflow has uvicorn or gunicorn serve it, and the latter may put that into its title.
        if any(re.search(r"(^|\[)mlflow\.server[\w.]*:", word) for word in self.arguments):
            return NAMES["mlflow"]
        if self.key in NAMES:
            return NAMES[self.key]
        script = "" if os.path.dirname(self.script) == JOB else self.script
        own = os.path.basename(NODE_ENTRY.sub("", script)) or (
            "Python" if self.is_python else os.path.basename(self.file)
        )
        return re.sub(r"[^\w .+-]", "_", own)

    def is_internal(self) -> bool:
        return (
            self.script == os.path.join(JOB, "agent.py")
            or self.key == os.environ.get("NBFERRY_STEP_COMMAND")
            or (self.key == "dask" and "scheduler" not in self.arguments)
            or (self.key == "julia" and "--worker" in self.arguments)
            # An editor's extensions run in this, wherever the editor is installed.
            or "--type=extensionHost" in self.arguments
            or any(map(INTERNAL.search, (self.file, self.script, self.arguments[0])))
        )

    def is_helper(self) -> bool:
        """Reports whether it is one of nbferry's own programs, or one of a pool of workers."""
        is_own = os.path.dirname(self.script) == JOB and self.key not in ("ipykernel_launcher", "work")
        return is_own or "--multiprocessing-fork" in self.arguments

    def has_helpers(self) -> bool:
        """A kernel, R and Julia are left out, as they start whatever their user asks for."""
        return self.key in NAMES and self.key != "julia" and not self.is_kernel

    def is_dask_scheduler(self) -> bool:
        return self.key in ("dask", "dask-scheduler") or self.script == "distributed.cli.dask_scheduler"


def automatic_ports() -> range:
    first, last = map(int, read("/proc/sys/net/ipv4/ip_local_port_range").split() or (32768, 60999))
    return range(first, last + 1)


def has_library(process: Process, name: bytes) -> bool:
    return name in read_all("/proc/%d/maps" % process.pid)


def dashboards(process: Process, program: Program) -> Iterator[int]:
    """Gives the port of each Dask scheduler's dashboard. A scheduler locks its folder, and opens that port next."""
    locks = [number for number, file in sorted(process.files.items()) if DASK_LOCK.search(file)]
    ports = [one.port for one in process.listeners]
    # Older ones lock nothing.
    if not locks and (
        program.is_dask_scheduler() or DASK_DASHBOARD_PORT in ports and has_library(process, b"/_cmsgpack.")
    ):
        locks = [0]

    def unlikeliness(one: Listener, lock: int) -> Tuple[int, ...]:
        # Workers in the same process have pages too, which they open later and for IPv6 as well.
        is_page, is_double = one.backlog == TORNADO_BACKLOG, ports.count(one.port) > 1
        is_older = one.descriptor < lock - LOCKING_DESCRIPTORS
        return not is_page, one.port != DASK_DASHBOARD_PORT, is_double, is_older, one.descriptor

    left = process.listeners
    for lock in locks:
        if left:
            port = min(left, key=functools.partial(unlikeliness, lock=lock)).port
            left = [one for one in left if one.port != port]
            yield port


def ports_of_ranks(process: Process) -> Set[int]:
    """Returns those of a process's ports on which the parts of a parallel program find each other."""
    ports = {one.port for one in process.listeners}
    named = re.findall(rb"\0MASTER_PORT=(\d{1,5})\0", b"\0" + read_all("/proc/%d/environ" % process.pid))
    low = ports.intersection(MPI_PORTS)
    return ports & (TORCH_PORTS | set(map(int, named))) | (low if low and has_library(process, b"/libmpi") else set())


def offered_by(process: Process, parent: int) -> Dict[int, str]:
    program = Program(process.pid)
    if program.is_internal() or not program.file:
        return {}
    names = dict.fromkeys(dashboards(process, program), DASK)
    if program.is_dask_scheduler():
        return names
    automatic = automatic_ports()
    written = set(re.findall(r"\d+", " ".join(program.arguments[1:])))
    ports = {one.port for one in process.listeners} - ports_of_ranks(process)
    chosen = {port for port in ports if port not in automatic or str(port) in written}
    picked = ports - chosen
    if program.is_kernel:
        # An editor chooses its kernels' ports. With private sockets too, one has a port for what it forks.
        chosen -= {one.port for one in process.listeners if one.backlog == ZEROMQ_BACKLOG}
        picked -= {one.port for one in process.listeners if one.backlog in (ZEROMQ_BACKLOG, 0)}
    if names:
        chosen.discard(DASK_SCHEDULER_PORT)
    elif not chosen and len(picked) == 1 and not program.is_helper():
        chosen = picked if program.has_helpers() or not Program(parent).has_helpers() else set()
    return {**dict.fromkeys(chosen, program.name()), **names}


def offered(processes: List[Process], parents: Dict[int, int], served: int) -> Dict[int, str]:
    """Returns a name for each port that is worth opening, known programs first. served is the session's own port."""
    names: Dict[int, str] = {}
    for process in processes:
        if all(one.port != served for one in process.listeners):
            names.update(offered_by(process, parents[process.pid]))
    known = {DASK, *NAMES.values()}
    return dict(sorted(names.items(), key=lambda item: (item[1] not in known, item[0])))
