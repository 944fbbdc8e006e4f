"""Stands in for a scheduler on a server that has none.

    plain.py run NAME SECONDS GPUS CARDS SCRIPT FOLDER OUTPUT      starts a job, detached
    plain.py query NAME...                                         prints NAME|ID|STATE|LIMIT|AGE|HOST for each
    plain.py list                                                  does so for every job, the oldest first
    plain.py cancel NAME...
    plain.py cards                                                 prints what nvidia-smi says of each GPU

A job has a record in ~/.nbferry/jobs, and a monitor process that adopts its orphans. No process is
ever known by its id alone: that could be anyone's after a reboot, or once ids are reused.
"""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Set

RECORDS = os.path.expanduser("~/.nbferry/jobs")
KEEP_SECONDS = 8 * 24 * 3600
GRACE_SECONDS = 15
# The monitor touches its record this often, for servers that share the home and cannot see its processes.
TICK_SECONDS = 30
SILENT_SECONDS = 600
PR_SET_CHILD_SUBREAPER = 36

Record = Dict[str, str]


class Process(NamedTuple):
    pid: int
    parent: int
    began: str


def process(pid: int) -> Optional[Process]:
    with contextlib.suppress(OSError, IndexError), open("/proc/{}/stat".format(pid), errors="replace") as file:
        fields = file.read().rpartition(")")[2].split()
        if fields[0] != "Z":
            return Process(pid, int(fields[1]), fields[19])
    return None


def processes() -> Iterator[Process]:
    return filter(None, (process(int(name)) for name in os.listdir("/proc") if name.isdigit()))


def boot_id() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def has_job_variable(pid: int, name: str) -> bool:
    with contextlib.suppress(OSError), open("/proc/{}/environ".format(pid), "rb") as file:
        return os.fsencode("NBFERRY_JOB=" + name) in file.read().split(b"\0")
    return False


def members(name: str, monitor: int) -> Set[int]:
    """Returns all that descend from the monitor. NBFERRY_JOB finds those whose monitor was killed."""
    running = list(processes())
    found = {p.pid for p in running if p.pid == monitor or has_job_variable(p.pid, name)}
    while True:
        children = {p.pid for p in running if p.parent in found} - found
        if not children:
            return found - {monitor, os.getpid()}
        found |= children


def send_signal(pids: Set[int], number: int) -> None:
    """Signals the oldest first, so that a script gets the signal before it sees its child end."""
    for member in sorted(filter(None, map(process, pids)), key=lambda p: (int(p.began), p.pid)):
        with contextlib.suppress(OSError):
            os.kill(member.pid, number)


def reap() -> Set[int]:
    ended = set()
    with contextlib.suppress(ChildProcessError):
        for pid, _ in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
            ended.add(pid)
    return ended


def terminate(name: str, record: Record, monitor: int) -> None:
    send_signal(members(name, monitor), signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while members(name, monitor) and time.monotonic() < deadline + GRACE_SECONDS:
        if time.monotonic() > deadline:
            send_signal(members(name, monitor), signal.SIGKILL)
        time.sleep(0.1)
        reap()
    # What is not a child of the job, as a container is not, is ended by a script that the job leaves.
    cleanup = os.path.join(record["folder"], "cleanup.sh")
    if os.path.exists(cleanup):
        subprocess.call(["timeout", "60", "bash", cleanup], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def save(name: str, record: Record) -> None:
    path = os.path.join(RECORDS, name)
    with open(path + ".new", "w") as file:
        json.dump(record, file)
    os.replace(path + ".new", path)


def load(name: str) -> Optional[Record]:
    try:
        with open(os.path.join(RECORDS, name)) as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return None


def monitor_of(record: Record) -> int:
    """Returns its id if it lives, or else -1."""
    monitor = process(int(record["pid"]))
    here = record["boot"] == boot_id() and record["host"] == socket.gethostname()
    return monitor.pid if here and monitor and monitor.began == record["began"] else -1


def list_cards() -> str:
    query = [
        "nvidia-smi",
        "--query-gpu=index,utilization.gpu,memory.used,memory.total,name",
        "--format=csv,noheader,nounits",
    ]
    try:
        return subprocess.check_output(query, timeout=30).decode()
    except subprocess.CalledProcessError as failure:
        # One card that has failed does not hide the others.
        return str(failure.output.decode())
    except (OSError, subprocess.SubprocessError):
        return ""


def pick_cards(gpus: str, named: str) -> List[str]:
    """Returns the cards that were named, or else [MODEL:]COUNT of those with the least load."""
    model, _, count = gpus.rpartition(":")
    listing = list_cards()
    rows = [row.split(", ", 4) for row in listing.splitlines() if row.count(", ") >= 4]
    rows.sort(key=lambda row: (int(row[1]) // 10 if row[1].isdigit() else 0, int(row[2]) if row[2].isdigit() else 0))
    cards = [row[0] for row in rows if named or model.lower() in row[4].lower()]
    wanted = named.split(",") if named else cards[: int(count)]
    if not set(wanted) <= set(cards) or (not named and len(wanted) < int(count)):
        sys.exit("nbferry: refused for its GPUs. nvidia-smi lists these:\n" + listing)
    return wanted


def run(name: str, seconds: str, gpus: str, cards: str, script: str, folder: str, output: str) -> None:
    settings = dict(os.environ, NBFERRY_JOB=name, NBFERRY_CARDS="")
    if cards or gpus:
        settings["NBFERRY_CARDS"] = settings["CUDA_VISIBLE_DEVICES"] = ",".join(pick_cards(gpus, cards))
    os.makedirs(RECORDS, mode=0o700, exist_ok=True)
    for old in os.scandir(RECORDS):
        with contextlib.suppress(OSError, ValueError):
            record = load(old.name)
            if record and time.time() - old.stat().st_mtime > KEEP_SECONDS and "ending" in record:
                os.remove(old.path)
    recorded, done = os.pipe()
    if os.fork():
        os.close(done)
        # The submit ends once the job can be found.
        sys.exit(0 if os.read(recorded, 1) else "nbferry: refused, as the job could not be recorded")
    os.setsid()
    pid = os.getpid()
    me = next(p for p in processes() if p.pid == pid)
    record = {"host": socket.gethostname(), "boot": boot_id(), "pid": str(pid), "began": me.began, "folder": folder}
    record.update(limit=seconds, at=str(int(time.time())))
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGCHLD})
    save(name, record)
    print("nbferry: started job {}".format(pid), flush=True)
    os.write(done, b".")
    settings["NBFERRY_JOB_ID"] = str(pid)
    record["ending"] = run_and_wait(name, ["bash", script, folder], settings, int(seconds), output)
    terminate(name, record, pid)
    save(name, record)


def run_and_wait(name: str, command: List[str], settings: Dict[str, str], seconds: int, output: str) -> str:
    """Runs the job until it ends or is to be ended, and returns which."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    job = os.fork()
    if not job:
        # The job must not inherit what this process and nohup have done to signals.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, set())
        # A script's `kill 0` must not reach this process, which would take it for a cancel.
        os.setpgrp()
        os.execvpe(command[0], command, settings)
    deadline = time.time() + seconds
    while job not in reap():
        wait = min(TICK_SECONDS, max(0, deadline - time.time())) if seconds else TICK_SECONDS
        received = signal.sigtimedwait({signal.SIGTERM, signal.SIGCHLD}, wait)
        with contextlib.suppress(OSError):
            os.utime(os.path.join(RECORDS, name))
            if "stop" in os.listdir(os.path.dirname(output)):
                return "cancelled"
        if received and received.si_signo == signal.SIGTERM:
            return "cancelled"
        if seconds and time.time() >= deadline:
            with contextlib.suppress(OSError), open(output, "a") as file:
                file.write("nbferry: the time limit is up\n")
            return "time-limit"
    return "ended"


def query(name: str) -> None:
    record = load(name)
    if not record:
        return
    if monitor_of(record) > 0:
        state = "running"
    elif record["host"] != socket.gethostname():
        silent = time.time() - os.stat(os.path.join(RECORDS, name)).st_mtime > SILENT_SECONDS
        state = record.get("ending", "restarted" if silent else "elsewhere")
    elif record["boot"] != boot_id():
        state = record.get("ending", "restarted")
    else:
        # The monitor may have written its ending since the record was read.
        state = (load(name) or record).get("ending") or ("running" if members(name, -1) else "ended")
    print(name, record["pid"], state, record["limit"], int(time.time()) - int(record["at"]), record["host"], sep="|")


def all_names() -> List[str]:
    began = {}
    for name in os.listdir(RECORDS) if os.path.exists(RECORDS) else []:
        with contextlib.suppress(ValueError, KeyError):
            began[name] = int((load(name) or {})["at"])
    return sorted((name for name in began if not name.endswith(".new")), key=lambda name: (began[name], name))


def cancel(name: str) -> None:
    record = load(name)
    if record and monitor_of(record) > 0:
        send_signal({monitor_of(record)}, signal.SIGTERM)
    elif record and "ending" not in record and record["host"] == socket.gethostname() and not os.fork():
        os.setsid()
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        terminate(name, record, -1)
        sys.exit()


if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(*sys.argv[2:])
    elif sys.argv[1] == "cancel":
        for asked in sys.argv[2:]:
            cancel(asked)
    elif sys.argv[1] == "cards":
        sys.stdout.write(list_cards())
    else:
        print("NAME|ID|STATE|LIMIT|AGE|HOST")
        for asked in all_names() if sys.argv[1] == "list" else sys.argv[2:]:
            query(asked)
