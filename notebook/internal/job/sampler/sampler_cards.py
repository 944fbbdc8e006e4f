"""Follows the job's own GPUs through nvidia-smi, which may list the whole node's, or only the job's renumbered."""

import os
import re
import resource
import signal
import time
from typing import TYPE_CHECKING, Container, Dict, List, Optional

if TYPE_CHECKING:
    import subprocess

CARDS = "--query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,name"
HOLDERS = "--query-compute-apps=gpu_uuid,pid"
LIST = "-L"
FIRST_QUERY_SECONDS, QUERY_SECONDS = 1, 5
# nvidia-smi may take this share of a core, and this long.
BUDGET = 0.003
TIMEOUT_SECONDS = 60


class Card:
    """Its load is None where the driver does not tell, as for a MIG slice."""

    def __init__(self, number: str, uuid: str, model: str, whole: bool = True) -> None:
        self.number, self.uuid, self.model, self.whole = number, uuid, model, whole
        self.load: Optional[int] = None
        self.megabytes = self.all_megabytes = 0

    def take(self, row: List[str]) -> None:
        load, used, total = (int(field) if self.whole and field.isdigit() else None for field in row[2:5])
        self.load, self.megabytes, self.all_megabytes = load, used or 0, total or 0


def rows_of(text: str) -> List[List[str]]:
    rows = [[field.strip() for field in line.split(",", 5)] for line in text.splitlines()]
    return [row for row in rows if len(row) == 6 and row[0].isdigit()]


def choose(rows: List[List[str]], given: List[str], visible: List[str], complete: bool) -> List[Card]:
    """Finds the cards that the scheduler gave, by number or UUID. visible is CUDA_VISIBLE_DEVICES."""
    numbers = sorted((name for name in given if name.isdigit()), key=int)
    # A list that lacks a broken card may have as many as the job by chance.
    if numbers and complete and len(rows) == len(numbers):
        return [Card(numbers[i], row[1], row[5]) for i, row in enumerate(rows)]
    uuids = tuple(name for name in given + visible if name.startswith("GPU-"))
    return [Card(row[0], row[1], row[5]) for row in rows if (row[1].startswith(uuids) if uuids else row[0] in numbers)]


def slices(listing: str, names: List[str]) -> List[Card]:
    """Finds MIG slices in what `nvidia-smi -L` printed."""
    found, card = [], None
    for line in listing.splitlines():
        card = re.match(r"GPU (\d+): (.*) \(UUID: (.*)\)", line) or card
        part = re.match(r"\s+MIG (\S+) .*\(UUID: (.*)\)", line)
        if card and part and part.group(2) in names:
            found.append(Card(card.group(1), card.group(3), card.group(2) + " MIG " + part.group(1), whole=False))
    return found


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


class Cards:
    """Never waits for nvidia-smi, which takes seconds on some nodes and hangs on a broken card."""

    def __init__(self, given: str, scheduled: bool) -> None:
        self.given = [name for name in given.split(",") if name]
        self.visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        # With no scheduler and no card asked for, the job's cards are those that its processes take.
        self.free_choice = not scheduled and not self.given
        self.held: Dict[str, None] = {}
        self.cards: List[Card] = []
        installed = any(os.access(os.path.join(path, "nvidia-smi"), os.X_OK) for path in os.get_exec_path())
        wanted = installed and (self.given or self.free_choice)
        self.due = time.monotonic() + FIRST_QUERY_SECONDS if wanted else float("inf")
        self.query = HOLDERS if self.free_choice else CARDS
        if any(name.startswith("MIG-") for name in self.given + self.visible):
            self.query = LIST
        self.process: Optional["subprocess.Popen[bytes]"] = None
        self.answer = b""
        self.started = self.spent = 0.0

    def sample(self, pids: Container[int]) -> None:
        if self.process:
            self.collect(self.process, pids)
        if not self.process and time.monotonic() >= self.due:
            self.start_query()

    def start_query(self) -> None:
        import subprocess  # Most jobs have no GPU, and need not pay for loading it.

        command = ["nvidia-smi", self.query] + ([] if self.query == LIST else ["--format=csv,noheader,nounits"])
        self.started, self.answer = time.monotonic(), b""
        try:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0, preexec_fn=unblock_signals
            )
        except OSError:
            self.due = self.started + TIMEOUT_SECONDS

    def collect(self, process: "subprocess.Popen[bytes]", pids: Container[int]) -> None:
        assert process.stdout
        done = process.poll() is not None
        os.set_blocking(process.stdout.fileno(), False)
        self.answer += process.stdout.read(1 << 16) or b""
        if done:
            process.stdout.close()
            before, self.spent, self.process = self.spent, children_seconds(), None
            self.due = self.started + max(QUERY_SECONDS, (self.spent - before) / BUDGET)
            self.take(self.answer.decode(errors="replace"), pids)
        elif time.monotonic() - self.started > TIMEOUT_SECONDS:
            process.kill()
            for card in self.cards:
                card.load = None

    def take(self, text: str, pids: Container[int]) -> None:
        if self.query == LIST:
            self.cards = slices(text, self.given + self.visible)
            if self.cards:
                self.due = float("inf")
        elif self.query == HOLDERS:
            for uuid, pid in re.findall(r"(?m)^(\S+), (\d+)\s*$", text):
                if int(pid) in pids:
                    self.held[uuid] = None
            self.query = CARDS if self.held else HOLDERS
        else:
            self.take_loads(text)

    def take_loads(self, text: str) -> None:
        rows = rows_of(text)
        if self.free_choice:
            new = set(self.held) - {card.uuid for card in self.cards}
            self.cards += [Card(row[0], row[1], row[5]) for row in rows if row[1] in new]
            self.query = HOLDERS
        elif not self.cards:
            self.cards = choose(rows, self.given, self.visible, complete="Unable to determine" not in text)
        by_uuid = {row[1]: row for row in rows}
        for card in self.cards:
            card.take(by_uuid.get(card.uuid, [""] * 6))

    def close(self) -> None:
        if self.process:
            self.process.kill()


def unblock_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, set())
