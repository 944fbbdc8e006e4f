"""Writes the output of JupyterLab 4 and Notebook 7 into the notebook's file, and reads and saves that for their tabs.

It goes through Jupyter's contents manager, so that the user's save hooks and the notebook's trust hold.
"""

import asyncio
import copy
import os
import time
from typing import Callable, Dict, List, Optional

from keep_files import KeptFile, digest_of
from keep_kernels import Request
from keep_notebook import Claim, Document, Version, assign_ids, code_cells, inputs_of
from keep_run import Json, Jupyter, Run, next_change
from keep_timer import Timer, result_of


class Conflict(Exception):
    """The file was changed by someone else after it had been looked at."""


class KeptDocument(Document):
    def __init__(self, path: str, keeper: "Keeper") -> None:
        super().__init__(path)
        # Held from a read to its write, and while Jupyter itself changes the file.
        self.lock = asyncio.Lock()
        self.kept_file = KeptFile()
        self.timer = Timer(lambda: keeper.write(self))
        # Tabs that wait for changes.
        self.followers: Dict[object, Callable[[], object]] = {}

    def notify_followers(self) -> None:
        self.changed = next_change()
        followers, self.followers = self.followers, {}
        for follower in followers.values():
            follower()


class Keeper:
    def __init__(self, contents: Jupyter) -> None:
        self.contents = contents
        self.documents: Dict[str, KeptDocument] = {}

    def os_path(self, path: str) -> str:
        return str(self.contents._get_os_path(path))

    def other_folders(self) -> List[str]:
        return [self.os_path(""), os.path.expanduser("~")]

    def find(self, path: str, document_id: str) -> KeptDocument:
        """A tab may not have heard yet that its notebook was renamed."""
        for known in self.documents.values():
            if known.id == document_id and path in known.former_paths and not os.path.exists(self.os_path(path)):
                return known
        if path not in self.documents:
            self.documents[path] = KeptDocument(path, self)
        return self.documents[path]

    def under(self, top: str) -> List[str]:
        return [path for path in self.documents if path == top or path.startswith(top + "/")]

    def moved(self, old: str, new: str) -> None:
        for path in self.under(old):
            document = self.documents.pop(path)
            document.former_paths.add(path)
            document.path = new + path[len(old) :]
            self.documents[document.path] = document
            document.notify_followers()

    def begin(self, request: Request) -> Run:
        tag = request.metadata["nbferry"]
        document, run = self.find(tag["path"], tag["document"]), Run(request.id, request.code, tag["route"])

        def on_change() -> None:
            document.timer.after_output(run.done)
            document.notify_followers()

        run.on_change = on_change
        # As in Lab, running a cell again discards the output that this tab has already shown in full.
        last = document.runs.get(request.metadata["cellId"])
        if last and last.route == run.route:
            document.kept_file.runs.pop(last.id, None)
        document.begin(request.metadata["cellId"], run)
        run.touch()
        return run

    async def read(self, document: KeptDocument) -> Json:
        digest = digest_of(self.os_path(document.path))
        model: Json = await result_of(self.contents.get(document.path, content=True, type="notebook"))
        assign_ids(model["content"])
        document.on_read(digest, inputs_of(model["content"]))
        return model

    async def read_if_possible(self, document: KeptDocument) -> Optional[Json]:
        try:
            return await self.read(document)
        except Exception:
            digest = digest_of(self.os_path(document.path))
            document.on_read(digest, document.inputs if digest == document.digest else "")
            return None

    async def load(self, document: KeptDocument) -> Json:
        async with document.lock:
            model = await self.read(document)
            runs = {key: run.state() for key, run in document.place(model["content"]).items()}
            return dict(model, nbferry=dict(self.heading(document), runs=runs))

    def heading(self, document: KeptDocument) -> Json:
        return {"version": document.version()._asdict(), "change": next_change(), "path": document.path}

    async def check(self, document: KeptDocument, base: Version) -> Json:
        async with document.lock:
            model: Json = await result_of(self.contents.get(document.path, content=False))
            if digest_of(self.os_path(document.path)) != document.digest:
                await self.read_if_possible(document)
            return dict(model, nbferry=dict(self.heading(document), unchanged=document.version().follows(base)))

    async def save(
        self, document: KeptDocument, notebook: Json, claims: Dict[str, Claim], base: Version, seen: Version
    ) -> Json:
        """base is the file that the tab's edits were made to, and seen the one that the user has agreed to replace."""
        async with document.lock:
            before = await self.read_if_possible(document)
            now = document.version()
            # A save that is sent again, as its answer was lost, finds its own edits.
            repeated = now.inputs == inputs_of(notebook) != base.inputs
            if os.path.exists(self.os_path(document.path)) and not now.follows(seen) and not repeated:
                raise Conflict
            stored = code_cells(before["content"]) if before and (now.follows(base) or repeated) else {}
            document.merge(notebook, claims, stored, base.document == document.id)
            placed = document.place(notebook)
            model = await self.store(document, notebook, placed)
            for key, run in document.runs.items():
                if key not in placed:
                    run.written = False
            document.timer.within(0)
            return dict(model, nbferry=self.heading(document))

    async def store(self, document: KeptDocument, notebook: Json, placed: Dict[str, Run]) -> Json:
        changes = [(run, run.changed) for run in placed.values()]
        inputs = inputs_of(notebook)
        # Hooks and the signing change what they are given. Text is not copied.
        model = {"type": "notebook", "format": "json", "content": copy.deepcopy(notebook)}
        if digest_of(self.os_path(document.path)) != document.digest:
            raise Conflict  # Reading a large notebook takes long enough for that.
        saved: Json = await result_of(self.contents.save(model, document.path))
        document.digest, document.inputs = digest_of(self.os_path(document.path)), inputs
        for run, changed in changes:
            run.unplaced_since = None
            document.kept_file.runs.pop(run.id, None)
            if run.changed == changed and not run.written:
                run.changed, run.written = next_change(), True
        document.notify_followers()
        return saved

    async def write(self, document: KeptDocument, final: bool = False) -> bool:
        """Reports whether all output is saved, in the notebook or beside it."""
        async with document.lock:
            unplaced = await self.write_notebook(document)
            for run in unplaced:
                run.unplaced_since = run.unplaced_since or time.monotonic()
            none_waiting = document.kept_file.take_overdue(unplaced, final)
            return document.kept_file.write(self.os_path(document.path), self.other_folders()) and none_waiting

    async def write_notebook(self, document: KeptDocument) -> List[Run]:
        """Returns the runs that it could not put there."""
        if all(run.written for run in document.runs.values()):
            return []
        model = await self.read_if_possible(document)
        # A run that begins while the file is being written does not count as unplaced yet.
        unwritten = {key: run for key, run in document.runs.items() if not run.written}
        placed = document.place(model["content"]) if model and model["writable"] else {}
        try:
            if model and placed.keys() & unwritten.keys():
                await self.store(document, model["content"], placed)
        except Exception:
            placed = {}  # Jupyter has logged why.
        return [run for key, run in unwritten.items() if key not in placed]

    async def write_all(self) -> None:
        for document in list(self.documents.values()):
            await self.write(document, final=True)

    def forget_unused(self, running: Callable[[Run], bool]) -> None:
        """Frees the output that can no longer change, of notebooks that no tab has open."""
        for path, document in list(self.documents.items()):
            runs = document.runs.values()
            if runs and not document.followers and all(run.written and not running(run) for run in runs):
                del self.documents[path]
