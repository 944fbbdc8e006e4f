"""One run of a cell: what its messages add up to, as JupyterLab would show it. It knows no file and no server."""

import collections
import itertools
import json
import re
import time
from typing import Any, Callable, Deque, Dict, List, Optional, Tuple, Union

# Jupyter's messages and notebooks are JSON.
Json = Dict[str, Any]
# An object of Jupyter's or Tornado's, whose classes differ from one site's version to the next.
Jupyter = Any

# A run that outgrows its weight keeps its beginning and its end. A weight is about the memory that a save needs,
# in which each line of text is an object of its own.
MOST_WEIGHT, HEAD_WEIGHT, TAIL_WEIGHT = 64 << 20, 8 << 20, 32 << 20
LETTER_WEIGHT, LINE_WEIGHT, OUTPUT_WEIGHT = 4, 200, 2000
LEFT_OUT = "[nbferry: about {:,} MB of output are left out here, as they would make the notebook too large]"

FIELDS = {
    "display_data": ("data", "metadata"),
    "execute_result": ("data", "metadata", "execution_count"),
    "error": ("ename", "evalue", "traceback"),
}
CONTROL = re.compile("([\r\b\n])")

# Every change has a number, so that a tab can ask for those after the last that it has.
next_change = itertools.count(1).__next__


def weight_of(text: str) -> int:
    return len(text) * LETTER_WEIGHT + text.count("\n") * LINE_WEIGHT


class Display:
    def __init__(self, output: Json, size: int, display_id: Optional[str] = None) -> None:
        self.output, self.size, self.display_id = output, size, display_id
        self.weight = size + OUTPUT_WEIGHT
        self.created = self.changed = next_change()

    def to_json(self) -> Json:
        return self.output


class Stream:
    """Printed text. A progress bar redraws only the last line, so the rest is kept apart."""

    def __init__(self, name: str, text: str = "") -> None:
        self.name = name
        self.finished: List[Tuple[int, str]] = []
        self.line, self.cursor = "", 0
        self.size, self.weight = 0, OUTPUT_WEIGHT
        self.created = self.changed = next_change()
        self.write(text)

    def write(self, text: str) -> None:
        before, line, cursor = len(self.line), self.line, self.cursor
        lines: List[str] = []
        if cursor == before and "\r" not in text and "\b" not in text:
            whole, newline, rest = text.rpartition("\n")
            lines, line = ([line, whole, newline], rest) if newline else ([], line + rest)
            cursor = len(line)
        else:
            for part in CONTROL.split(text):
                if part == "\n":
                    lines += [line, part]
                    line, cursor = "", 0
                elif part == "\r":
                    cursor = 0
                elif part != "\b":
                    line, cursor = line[:cursor] + part + line[cursor + len(part) :], cursor + len(part)
                elif cursor:
                    line, cursor = line[: cursor - 1] + line[cursor + 1 :], cursor - 1
        finished = "".join(lines)
        self.line, self.cursor, self.changed = line, cursor, next_change()
        self.size += len(finished) + len(line) - before
        self.weight += weight_of(finished) + (len(line) - before) * LETTER_WEIGHT
        if finished:
            self.finished.append((self.changed, finished))

    def text(self, since: int = 0) -> str:
        """Returns all from the start of the line that was unfinished at that change."""
        later = list(itertools.takewhile(lambda piece: piece[0] > since, reversed(self.finished)))
        return "".join(text for _, text in reversed(later)) + self.line

    def to_json(self) -> Json:
        return {"output_type": "stream", "name": self.name, "text": self.text()}

    def part(self, weight: int, from_end: bool) -> "Stream":
        text = self.text()
        size = max(weight, 0) // LETTER_WEIGHT
        while True:
            part = text[max(len(text) - size, 0) :] if from_end else text[:size]
            if weight_of(part) <= max(weight, 0):
                break
            size = min(len(part) - 1, len(part) * weight // weight_of(part))
        if "\n" in part[:-1]:
            part = part[part.index("\n") + 1 :] if from_end else part[: part.rindex("\n") + 1]
        cut = Stream(self.name, part)
        cut.cursor = min(self.cursor, cut.cursor)
        return cut


Output = Union[Display, Stream]


def take(outputs: List[Output], weight: int, from_end: bool) -> List[Output]:
    """Returns as much as weighs that. The last output stays whatever it weighs, unless it is text."""
    taken: List[Output] = []
    for output in reversed(outputs) if from_end else outputs:
        if output.weight > weight:
            if isinstance(output, Stream):
                taken.append(output.part(weight, from_end))
            elif from_end and not taken:
                taken.append(output)
            break
        taken.append(output)
        weight -= output.weight
    return taken[::-1] if from_end else taken


class Run:
    def __init__(self, request_id: str, source: str, route: str = "") -> None:
        self.id, self.code = request_id, source
        # The text of the cell that the output belongs under, which follows the user's edits.
        self.source = source.strip()
        # Names the connection over which a tab gets these messages from the kernel itself.
        self.route = route
        self.count: Optional[int] = None
        self.outputs: List[Output] = []
        self.weight = 0
        self.clear_next = self.done = self.written = False
        # How many messages have changed the output. A tab counts them too.
        self.heard = 0
        self.changed = next_change()
        # Since when the run could not be put into its notebook, if that is so.
        self.unplaced_since: Optional[float] = None
        self.ended_at = 0.0
        # Schedules a write.
        self.on_change: Callable[[], None] = lambda: None
        self.gap: Optional[Display] = None
        self.left_out = 0
        # Once it has a gap, the last messages of text that are not read yet, and whether any before them were dropped.
        self.unread: Deque[bytes] = collections.deque()
        self.unread_size, self.skipped = 0, False

    def touch(self) -> None:
        self.changed, self.written = next_change(), False
        self.on_change()

    def finish(self) -> None:
        self.done, self.ended_at = True, time.monotonic()
        self.touch()

    def receive_unread(self, content: bytes) -> None:
        """Is for text that will mostly be left out. Reading it all would be slower than a kernel can print."""
        self.unread.append(content)
        self.unread_size += len(content) + LINE_WEIGHT
        while self.unread_size > TAIL_WEIGHT // LETTER_WEIGHT and len(self.unread) > 1:
            size = len(self.unread.popleft())
            self.unread_size, self.left_out, self.skipped = (
                self.unread_size - size - LINE_WEIGHT,
                self.left_out + size,
                True,
            )
        self.heard += 1
        self.touch()

    def parse_unread(self) -> None:
        if self.gap and self.skipped:
            at = self.outputs.index(self.gap)
            self.left_out += sum(output.size for output in self.outputs[at:])
            self.join(self.outputs[:at], [])
        unread, self.unread, self.unread_size, self.skipped = self.unread, collections.deque(), 0, False
        for content in unread:
            self.add("stream", json.loads(content.decode(errors="replace")), 0)

    def receive(self, kind: str, content: Json, size: int) -> None:
        if self.unread:
            self.parse_unread()
        if kind == "status":
            if content["execution_state"] == "idle":
                self.finish()
            return
        if kind == "execute_input":
            self.count = content.get("execution_count")
        elif kind == "clear_output":
            self.heard += 1
            self.clear(bool(content.get("wait")))
        else:
            self.heard += 1
            self.add(kind, content, size)
        self.touch()

    def clear(self, wait: bool = False) -> None:
        self.clear_next = wait
        if not wait:
            self.outputs, self.weight, self.gap, self.left_out = [], 0, None, 0

    def add(self, kind: str, content: Json, size: int) -> None:
        if self.clear_next:
            self.clear()
        last = self.outputs[-1] if self.outputs else None
        if kind == "stream" and isinstance(last, Stream) and last.name == content["name"]:
            self.weight -= last.weight
            last.write(content["text"])
        elif kind == "stream":
            self.outputs.append(Stream(content["name"], content["text"]))
        else:
            self.outputs.append(Display(output_of(kind, content), size, display_id_of(content)))
        self.weight += self.outputs[-1].weight
        if self.weight > MOST_WEIGHT and (kind == "stream" or len(self.outputs) > 1):
            self.shrink()

    def update(self, display_id: str, content: Json, size: int) -> None:
        for index, old in enumerate(self.outputs):
            if isinstance(old, Display) and old.display_id == display_id:
                self.outputs[index] = new = Display(output_of("display_data", content), size, display_id)
                self.weight += new.weight - old.weight
        self.heard += 1
        self.touch()

    def shrink(self) -> None:
        at = self.outputs.index(self.gap) if self.gap else -1
        head = self.outputs[:at] if self.gap else take(self.outputs, HEAD_WEIGHT, from_end=False)
        tail = take(self.outputs[at + 1 :], TAIL_WEIGHT, from_end=True)
        lost = sum(output.size for output in self.outputs) - sum(output.size for output in head + tail)
        if lost <= 0:
            return
        self.left_out += lost
        self.join(head, tail)

    def join(self, head: List[Output], tail: List[Output]) -> None:
        notice = LEFT_OUT.format(max(round(self.left_out / 1e6), 1))
        self.gap = Display(output_of("display_data", {"data": {"text/plain": notice}}), 0)
        self.outputs = head + [self.gap] + tail
        self.weight = sum(output.weight for output in self.outputs)
        # Each has a new place in the list.
        for output in tail:
            output.created = output.changed = next_change()

    def replace(self, outputs: List[Json], count: Optional[int], heard: int) -> None:
        """Takes a tab's own output for a run that it has seen to the end."""
        self.parse_unread()
        ids = [getattr(output, "display_id", None) for output in self.outputs if len(self.outputs) == len(outputs)]
        self.clear()
        for output, display_id in itertools.zip_longest(outputs, ids):
            if output["output_type"] == "stream":
                self.outputs.append(Stream(output["name"], "".join(output["text"])))
            else:
                self.outputs.append(Display(output, len(json.dumps(output)), display_id))
        self.weight = sum(output.weight for output in self.outputs)
        self.count, self.heard = count, max(heard, self.heard)
        self.finish()

    def put(self, cell: Json) -> Json:
        self.parse_unread()
        cell.update(outputs=[output.to_json() for output in self.outputs], execution_count=self.count)
        # As in Lab, what the user's own kernel has made may run scripts in the page.
        cell.setdefault("metadata", {})["trusted"] = True
        return cell

    def state(self) -> Json:
        facts = {name: getattr(self, name) for name in ("source", "count", "done", "heard", "written")}
        return dict(facts, run=self.id)

    def changes(self, since: int) -> List[Union[Json, str, None]]:
        """Has, for each output, all of it if it is new, a stream's text if there is more of that, or else nothing."""
        self.parse_unread()
        changes: List[Union[Json, str, None]] = []
        for output in self.outputs:
            grown = (
                output.text(since) if isinstance(output, Stream) and output.created <= since < output.changed else None
            )
            changes.append(output.to_json() if output.created > since else grown)
        return changes


def output_of(kind: str, content: Json) -> Json:
    output = {name: content.get(name, {} if name == "metadata" else None) for name in FIELDS[kind]}
    return dict(output, output_type=kind)


def display_id_of(content: Json) -> Optional[str]:
    display_id: Optional[str] = (content.get("transient") or {}).get("display_id")
    return display_id
