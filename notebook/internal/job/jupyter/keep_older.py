"""Keeps beside its notebook the output that a tab has missed or never saved, where it cannot be put into the file.

That is so before JupyterLab 4 and Notebook 7: their pages take a file that has changed for someone else's work.
"""

import asyncio
import os
import time
from typing import Dict, List, Optional

from keep_files import KeptFile
from keep_kernels import Request
from keep_notebook import source_of
from keep_run import Json, Jupyter, Run
from keep_timer import UNPLACED_SECONDS, Timer, result_of
from keeper import Keeper

# A save that arrives this long after a run's end was made by a tab that had seen all of it.
SEEN_SECONDS = 5


def summarise(outputs: List[Json]) -> List[object]:
    """Leaves out what pages differ in, as in how they store a redrawn line."""
    return [
        ["".join(output["text"]).rstrip().count("\n")] if "text" in output else sorted(output.get("data", ()))
        for output in outputs
    ]


class Unsaved:
    """The runs of one kernel that its notebook is not known to have."""

    def __init__(self, kernel_id: str, older: "OlderPages") -> None:
        self.kernel_id = kernel_id
        self.path = ""
        # By the cell, or else by its text. Each has its tab's connection as its route, and is unplaced once that ends.
        self.runs: Dict[str, Run] = {}
        self.kept_file = KeptFile()
        self.timer = Timer(lambda: result_of(older.write(self)))

    def saved(self, cells: List[Json]) -> None:
        for key, run in list(self.runs.items()):
            same = [
                cell for cell in cells if cell.get("execution_count") == run.count and source_of(cell) == run.source
            ]
            whole = any(summarise(cell.get("outputs", [])) == summarise(run.put({})["outputs"]) for cell in same)
            corrected = all(source_of(cell) != run.source for cell in cells)
            seen = not run.unplaced_since and (corrected or time.monotonic() - run.ended_at > SEEN_SECONDS)
            if run.done and (whole or seen):
                del self.runs[key]
                self.kept_file.runs.pop(run.id, None)
            elif not run.unplaced_since:
                run.written = True
        self.timer.within(0)


class OlderPages:
    def __init__(self, keeper: Keeper, sessions: Jupyter) -> None:
        self.keeper, self.sessions = keeper, sessions
        self.kernels: Dict[str, Unsaved] = {}

    def begin(self, request: Request) -> Optional[Run]:
        if request.kernel not in self.kernels:
            self.kernels[request.kernel] = Unsaved(request.kernel, self)
        unsaved, run = self.kernels[request.kernel], Run(request.id, request.code, request.client)
        run.on_change = lambda: unsaved.timer.after_output(run.done) if run.unplaced_since else None
        unsaved.runs[request.metadata.get("cellId") or request.code] = run
        if not unsaved.path:
            asyncio.ensure_future(self.locate(unsaved))
        return run

    async def locate(self, unsaved: Unsaved) -> None:
        """A console or a script has no notebook, and one that Lab's newer pages have open is the keeper's."""
        for session in await result_of(self.sessions.list_sessions()):
            path = session["path"]
            if session["kernel"]["id"] == unsaved.kernel_id and session["type"] == "notebook":
                if path not in self.keeper.documents and os.path.isfile(self.keeper.os_path(path)):
                    unsaved.path = path
        if not unsaved.path:
            self.kernels.pop(unsaved.kernel_id, None)

    def on_disconnect(self, client: str) -> None:
        """A tab's connection to its kernel has ended."""
        for unsaved in self.kernels.values():
            for run in unsaved.runs.values():
                if run.route == client and not run.unplaced_since:
                    run.unplaced_since = time.monotonic()
                    unsaved.timer.within(UNPLACED_SECONDS)

    def on_restart(self, kernel_id: str) -> None:
        """Notebook 6 disconnects before it asks for a restart, but its user has missed nothing."""
        unsaved = self.kernels.get(kernel_id)
        if unsaved:
            unsaved.runs = {key: run for key, run in unsaved.runs.items() if run.id in unsaved.kept_file.runs}

    async def saved(self, path: str, notebook: Json) -> None:
        for unsaved in list(self.kernels.values()):
            await self.locate(unsaved)
            if unsaved.path == path:
                unsaved.saved(notebook["cells"])

    def write(self, unsaved: Unsaved, final: bool = False) -> bool:
        none_waiting = unsaved.kept_file.take_overdue(unsaved.runs.values(), final)
        if not unsaved.path:
            return True
        return unsaved.kept_file.write(self.keeper.os_path(unsaved.path), self.keeper.other_folders()) and none_waiting

    def write_all(self) -> None:
        for unsaved in list(self.kernels.values()):
            self.write(unsaved, final=True)
