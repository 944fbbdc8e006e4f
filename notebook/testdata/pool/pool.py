"""Takes 64 MB and shares it with three workers. It does what each line of its input names, and answers."""

import mmap
import os
import signal
import subprocess
import sys
from typing import List

held = b""
workers: List[int] = []
neighbours: List["subprocess.Popen[bytes]"] = []
orders, order = os.pipe()
answers, answer = os.pipe()


def fill() -> None:
    global held
    held = b"x" * (64 << 20)


def rise() -> None:
    """Passes its high-water mark by a little, as an interpreter may at any time and does on its way out."""
    with mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE) as more:
        more[::4096] = b"x" * 256


def free() -> None:
    global held
    rise()
    held = b""


def fork() -> None:
    for _ in range(3):
        workers.append(os.fork())
        if not workers[-1]:
            os.close(order)
            os.read(orders, 1)
            free()
            os.write(answer, b".")
            signal.pause()


def orphan() -> None:
    if not os.fork():
        fork()
        os._exit(0)
    os.wait()


def workers_free() -> None:
    for _ in workers:
        os.write(order, b".")
        os.read(answers, 1)


def workers_end() -> None:
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def neighbour() -> None:
    """Starts another of its kind, which shares nothing with it."""
    other = subprocess.Popen([sys.executable, "-S", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert other.stdin and other.stdout
    other.stdin.write(b"fill\n")
    other.stdout.readline()
    neighbours.append(other)


def spawn() -> None:
    """Leaves a child that has not yet run its program, and so is in this process's own memory. That child answers."""
    told = (os.POSIX_SPAWN_OPEN, 3, "spawned", os.O_WRONLY, 0)
    os.posix_spawn("/bin/true", ["true"], {}, file_actions=[told, (os.POSIX_SPAWN_OPEN, 4, "never", os.O_RDONLY, 0)])


for line in sys.stdin:
    globals()[line.strip()]()
    print(*workers, flush=True)
