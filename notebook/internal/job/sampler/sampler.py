"""Measures what the job uses, for as long as its wrapper lives.

    sampler.py WRAPPER_PID MARK GPUS

It keeps two files in the job's folder: `usage`, which is small as it is read every few
seconds, and `usage-run`, the whole run in a bounded number of points. SIGURG ends it.
It also lists the job's ports, and where no supervisor does, it trims the job's log.
"""

import contextlib
import json
import os
import signal
import sys
import time
from typing import Dict, List, Optional, Tuple

import job_log
from sampler_cards import Card, Cards
from sampler_node import Node
from sampler_ports import Ports
from sampler_tree import TICKS_PER_SECOND, Reading, Tree, read, uptime
from status import JOB, replace

SAMPLE_SECONDS = 1
# Samples come less often where they would take more than this share of a core.
BUDGET = 0.003
# The cores in use are averaged over this long, so that a library's threads starting up are no peak.
POINT_SECONDS = 5
RECENT_POINTS = 36
RUN_POINTS = 360
RUN_WRITE_SECONDS = 30
SUSPENDED_SECONDS = 30
BUSY_CORES = 0.1
ENDING_SIGNALS = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR2}


class Span:
    """What was used in a stretch of time."""

    def __init__(self) -> None:
        self.seconds = self.cpu = self.work = 0.0
        self.memory = 0
        self.loads: Dict[int, float] = {}

    def add(self, other: "Span") -> "Span":
        self.seconds += other.seconds
        self.cpu += other.cpu
        self.work += other.work
        self.memory = max(self.memory, other.memory)
        for card, load in other.loads.items():
            self.loads[card] = self.loads.get(card, 0) + load
        return self

    def cores(self) -> float:
        return round(self.cpu / max(self.seconds, 0.1), 2)

    def load(self, card: int) -> int:
        return round(self.loads.get(card, 0) / max(self.seconds, 0.1))


class Peak:
    """The most cores over any POINT_SECONDS, or over all of a shorter run, and the most memory."""

    def __init__(self) -> None:
        self.window: List[Tuple[float, float]] = []
        self.filled = False
        self.cores = 0.0
        self.memory = 0

    def add(self, span: Span) -> None:
        self.memory = max(self.memory, span.memory)
        self.window.append((span.seconds, span.cpu))
        while sum(seconds for seconds, _ in self.window[1:]) >= POINT_SECONDS:
            del self.window[0]
        seconds = sum(seconds for seconds, _ in self.window)
        cores = round(sum(cpu for _, cpu in self.window) / max(seconds, 0.1), 2)
        self.cores = max(self.cores, cores) if self.filled else cores
        self.filled = seconds >= POINT_SECONDS


class CardRecord:
    def __init__(self) -> None:
        self.load_peak = self.megabytes_peak = 0
        self.known_seconds = self.unknown_seconds = self.load_seconds = self.idle_seconds = 0.0

    def add(self, card: Card, span: Span) -> None:
        self.megabytes_peak = max(self.megabytes_peak, card.megabytes)
        if card.load is not None:
            self.load_peak = max(self.load_peak, card.load)
            self.known_seconds += span.work
            self.load_seconds += card.load * span.work
            self.idle_seconds = 0 if card.load else self.idle_seconds + span.work
        else:
            self.unknown_seconds += span.work
            self.idle_seconds = 0

    def measured(self, card: Card) -> bool:
        """A card that was mostly out of sight must not pass for unused."""
        return (card.load is not None or self.known_seconds > 0) and self.known_seconds >= self.unknown_seconds


class Record:
    """All that is kept of the run. It reads no clock and no file."""

    def __init__(self) -> None:
        self.total, self.open = Span(), Span()
        self.peak, self.work_peak = Peak(), Peak()
        self.busy = 0.0
        self.memory = 0
        self.recent: List[Span] = []
        self.run: List[Span] = []
        self.run_step = float(POINT_SECONDS)
        self.cards: List[Tuple[Card, CardRecord]] = []

    def add(self, seconds: float, reading: Reading, working: bool, cards: List[Card]) -> bool:
        """Reports whether that completed a point."""
        span = Span()
        span.seconds, span.cpu, span.memory = seconds, reading.cpu_seconds, reading.memory_peak
        span.work = seconds if working else 0
        span.loads = {i: (card.load or 0) * seconds for i, card in enumerate(cards)}
        self.memory = reading.memory
        self.cards += [(card, CardRecord()) for card in cards[len(self.cards) :]]
        for card, record in self.cards:
            record.add(card, span)
        self.total.add(span)
        self.peak.add(span)
        if working:
            self.work_peak.add(span)
            if span.cores() >= BUSY_CORES or any(span.loads.values()):
                self.busy += seconds
        self.extend_run(span)
        complete = self.open.add(span).seconds >= POINT_SECONDS
        if complete:
            self.recent, self.open = self.recent[1 - RECENT_POINTS :] + [self.open], Span()
        return complete

    def extend_run(self, span: Span) -> None:
        if not self.run or self.run[-1].seconds >= self.run_step:
            if len(self.run) == RUN_POINTS:
                self.run = [self.run[i].add(self.run[i + 1]) for i in range(0, RUN_POINTS, 2)]
                self.run_step = self.total.seconds / len(self.run)
            self.run.append(Span())
        self.run[-1].add(span)

    def summary(self) -> Dict[str, object]:
        recent = self.recent or [self.open]
        return {
            "seconds": round(self.total.seconds, 2),
            "work_seconds": round(self.total.work, 2),
            "busy_seconds": round(self.busy),
            "cpu_seconds": round(self.total.cpu, 2),
            "memory": self.memory,
            "peak": {"cores": self.peak.cores, "memory": self.peak.memory},
            "work_peak": {"cores": self.work_peak.cores, "memory": self.work_peak.memory},
            "recent_cores": [span.cores() for span in recent],
            "recent_megabytes": [span.memory >> 20 for span in recent],
            "gpus": [
                {
                    "number": card.number,
                    "model": card.model,
                    "measured": record.measured(card),
                    "load": card.load or 0,
                    "load_mean": round(record.load_seconds / max(record.known_seconds, 0.1)),
                    "load_peak": record.load_peak,
                    "memory_peak": record.megabytes_peak << 20,
                    "memory": card.all_megabytes << 20,
                    "idle_seconds": round(record.idle_seconds),
                    "recent": [] if card.load is None else [span.load(i) for span in recent],
                }
                for i, (card, record) in enumerate(self.cards)
            ],
        }

    def points(self) -> List[Dict[str, object]]:
        points: List[Dict[str, object]] = []
        at = 0.0
        for span in self.run:
            at += span.seconds
            points.append({"seconds": round(at, 1), "cores": span.cores(), "memory_bytes": span.memory})
            if span.work < span.seconds / 2:
                points[-1]["setup"] = True
            if self.cards:
                points[-1]["gpus"] = [span.load(i) for i in range(len(self.cards))]
        return points


def write(name: str, content: Dict[str, object]) -> None:
    with contextlib.suppress(OSError):  # The disk may have room again by the next time.
        replace(os.path.join(JOB, name), json.dumps(dict(content, version=1), separators=(",", ":")).encode())


class Sampler:
    def __init__(self, wrapper: int, mark: str, gpus: str) -> None:
        self.tree = Tree(wrapper, mark)
        self.node = Node(read("/proc/self/cgroup").decode(errors="replace"))
        self.grant = self.node.grant()
        self.cards = Cards(gpus, scheduled=not mark.startswith("NBFERRY_JOB="))
        self.record = Record()
        self.ports = Ports()
        self.sampled = self.tree.began / TICKS_PER_SECOND
        self.prepared = self.supervised = self.working = self.ran_out = False
        self.written_peak = 0
        self.run_due = 0.0

    def sample(self, planned: float, urgent: bool) -> None:
        reading, now = self.tree.sample(), uptime()
        seconds, self.sampled = max(0, now - self.sampled), now
        if self.record.run and seconds > planned + SUSPENDED_SECONDS and reading.cpu_seconds < BUSY_CORES * seconds:
            seconds = max(planned, reading.cpu_seconds)
        self.cards.sample(self.tree.members)
        self.ran_out = self.ran_out or ((reading.some_ended or urgent) and self.node.ran_out())
        if not self.prepared:
            status = read(os.path.join(JOB, "status"))
            self.prepared = b"\nstep=serving\n" in status or b"\nstep=running\n" in status
            self.supervised = b"\nstep=serving\n" in status or b"\nstep=jupyter\n" in status
        if not self.supervised:
            job_log.trim()
        # A stretch is work only if set-up was over when it began, too.
        was_working, self.working = self.working, self.prepared and not reading.installing
        complete = self.record.add(seconds, reading, was_working and self.working, self.cards.cards)
        # Memory that climbs is written at once, as SIGKILL may be next.
        if complete or urgent or self.record.peak.memory > 1.05 * self.written_peak:
            self.written_peak = self.record.peak.memory
            free = self.node.free(reading.memory)
            write("usage", dict(self.record.summary(), grant=self.grant, free=free, out_of_memory=self.ran_out))
            if urgent or now >= self.run_due:
                self.run_due = now + min(RUN_WRITE_SECONDS, self.record.total.seconds / 20)
                write("usage-run", {"points": self.record.points()})

    def run(self) -> None:
        signalled: Optional[int] = None
        pause, cost = float(SAMPLE_SECONDS), 0.0
        while True:
            last = signalled == signal.SIGURG or os.getppid() != self.tree.root
            first = not self.record.run
            before = time.process_time() - self.tree.sharing_cost
            self.sample(pause, urgent=last or signalled is not None)
            if last:
                return self.cards.close()
            if not first:
                cost += (time.process_time() - self.tree.sharing_cost - before - cost) / 8
            self.ports.sample(self.tree.members)
            pause = max(SAMPLE_SECONDS, cost / BUDGET)
            info = signal.sigtimedwait(ENDING_SIGNALS | {signal.SIGURG}, pause)
            signalled = info.si_signo if info else None


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS | {signal.SIGURG})
    # This fails for a second sampler.
    os.mkdir(os.path.join(JOB, "measuring"))
    Sampler(int(sys.argv[1]), sys.argv[2], sys.argv[3]).run()
