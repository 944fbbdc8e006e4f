"""Decides whose output a cell gets: a run's, the file's or a tab's. It reads and writes nothing.

A tab saves its edits without the output, and says of each cell which run it shows. So a tab that is
behind cannot undo what has come since, and a large figure does not have to be uploaded again.
"""

import hashlib
import json
import os
from typing import Dict, List, NamedTuple, Optional, Set

from keep_run import Json, Run, next_change


class NeedsOutputs(Exception):
    """The tab has left out output that only it has."""


class Claim(NamedTuple):
    """What a tab says of one cell's output."""

    run: str = ""
    done: bool = False
    heard: int = 0
    # Whether the run was known to be in the file.
    written: bool = False
    # Whether it has changed in the tab itself, as by Clear Outputs.
    touched: bool = False


class Version(NamedTuple):
    """Tells apart the states of a file that differ in more than what nbferry has written."""

    inputs: str
    document: str
    foreign_writes: int

    def follows(self, base: "Version") -> bool:
        # Across jobs, only the cells' text can be compared.
        elsewhere = self.document == base.document and self.foreign_writes != base.foreign_writes
        return self.inputs == base.inputs and not elsewhere


def source_of(cell: Json) -> str:
    """Leaves out the space around it, which Jupytext does not keep."""
    return "".join(cell["source"]).strip()


def inputs_of(notebook: Json) -> str:
    cells = [(cell["cell_type"], source_of(cell)) for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def assign_ids(notebook: Json) -> None:
    """Before format 4.5 a cell has none. These are the same for every reader, as the file gets them only later."""
    notebook["nbformat_minor"] = max(notebook["nbformat_minor"], 5)
    taken: Set[str] = set()
    for index, cell in enumerate(notebook["cells"]):
        if not cell.get("id") or cell["id"] in taken:
            cell["id"] = hashlib.sha256(json.dumps([index, source_of(cell)]).encode()).hexdigest()[:12]
        taken.add(cell["id"])


def code_cells(notebook: Json) -> Dict[str, Json]:
    return {cell["id"]: cell for cell in notebook["cells"] if cell["cell_type"] == "code"}


class Document:
    """A notebook's file, with the last run of each of its cells."""

    def __init__(self, path: str) -> None:
        self.id = os.urandom(8).hex()
        self.path = path
        self.former_paths: Set[str] = set()
        self.runs: Dict[str, Run] = {}
        self.requests: Set[str] = set()
        # Of the file's bytes and of its cells' text, when it was last read or written.
        self.digest = self.inputs = ""
        self.foreign_writes = 0
        self.changed = next_change()

    def version(self) -> Version:
        return Version(self.inputs, self.id, self.foreign_writes)

    def begin(self, cell_id: str, run: Run) -> None:
        self.runs[cell_id] = run
        self.requests.add(run.id)

    def on_read(self, digest: str, inputs: str) -> None:
        """Records a file that was just read. If another program has changed it, its finished output wins."""
        if self.digest and digest != self.digest:
            self.foreign_writes += 1
            self.runs = {cell: run for cell, run in self.runs.items() if not (run.done and run.written)}
            for run in self.runs.values():
                run.touch()
        self.digest, self.inputs = digest, inputs

    def place(self, notebook: Json) -> Dict[str, Run]:
        """Puts each run under its cell, if that is there and has the code that ran, or a tab's edit of that."""
        placed = {}
        for key, cell in code_cells(notebook).items():
            run = self.runs.get(key)
            if run and source_of(cell) in (run.source, run.code.strip()):
                run.source, placed[key] = source_of(cell), run
                run.put(cell)
        return placed

    def merge(self, notebook: Json, claims: Dict[str, Claim], stored: Dict[str, Json], same_job: bool) -> None:
        """Adds the output to a tab's notebook. stored has the file's cells, if the tab's edits were made to those."""
        cells = code_cells(notebook)
        own: List[str] = []
        for key, cell in cells.items():
            claim, run = claims.get(key, Claim()), self.runs.get(key)
            if run and (claim.run == run.id or key in stored and source_of(stored[key]) == run.source):
                run.source = source_of(cell)
            if self.tab_output_wins(claim, run, same_job):
                own.append(key)
            elif run and run.source == source_of(cell):
                cell.setdefault("outputs", [])  # place() gives it the run's.
            elif key in stored and not claim.touched:
                cell.update(outputs=stored[key].get("outputs", []), execution_count=stored[key].get("execution_count"))
                cell["metadata"]["trusted"] = stored[key].get("metadata", {}).get("trusted", False)
        if any("outputs" not in cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
            raise NeedsOutputs
        for key, run in list(self.runs.items()):
            claim = claims.get(key, Claim())
            if key in own and claim.run == run.id:
                run.replace(cells[key]["outputs"], cells[key].get("execution_count"), claim.heard)
            elif key in own or key not in cells and claim.run == run.id and claim.done:
                # The user has run the cell again, or has seen all its output and deleted it.
                del self.runs[key]

    def tab_output_wins(self, claim: Claim, run: Optional[Run], same_job: bool) -> bool:
        if not claim.done:
            return False
        if run and claim.run == run.id:
            return claim.touched or claim.heard > run.heard
        # As when the last job was killed before it had written that run.
        return claim.run not in self.requests and not claim.written and (same_job or not run)

    def changes_since(self, since: int, route: str, wanted: List[str]) -> Dict[str, Json]:
        """Leaves out the output that a tab gets over its route from the kernel itself."""
        changed_runs = {}
        for key, run in self.runs.items():
            if key in wanted or run.changed > since:
                changed_runs[key] = run.state()
                if key in wanted or run.route != route:
                    changed_runs[key]["outputs"] = run.changes(0 if key in wanted else since)
        return changed_runs
