"""Writes files so that a full disk or a kill leaves the old one whole, and keeps output beside its notebook."""

import contextlib
import errno
import hashlib
import importlib
import io
import itertools
import json
import os
import shutil
import time
from typing import IO, Callable, Dict, Iterable, Iterator, List, Union

from keep_run import Run
from keep_timer import UNPLACED_SECONDS
from status import note, say, withdraw

HEADING = "nbferry kept this output of `{}` here, as it could not put it into that notebook."

Copy = Callable[..., object]


def write(path: str, data: bytes) -> None:
    """Jupyter's own way empties the file first, and leaves it so if the quota is found full at the end."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    if os.path.exists(path):
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        old = os.stat(path)
        if old.st_nlink > 1 or old.st_uid != os.getuid() or not os.access(folder, os.W_OK):
            return write_in_place(path, data)
    draft = os.path.join(folder, ".~{}.{}".format(name[:50], os.urandom(4).hex()))
    try:
        with open(draft, "xb") as file:
            if os.path.exists(path):
                with contextlib.suppress(OSError):
                    os.chown(draft, -1, os.stat(path).st_gid)
                # This also copies access lists. Some file systems have no modes at all.
                with contextlib.suppress(OSError):
                    shutil.copystat(path, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(draft)
        raise


def write_in_place(path: str, data: bytes) -> None:
    """Is for a file that cannot be replaced by a rename. The part that needs room is written first."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.write(data[size:])
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.truncate(path, size)
        raise
    with open(path, "r+b") as file:
        file.write(data[:size])
        file.truncate(len(data))


def write_safely(server_package: str) -> None:
    """Has Jupyter write this way when it saves, copies, or goes to or from a checkpoint."""
    fileio = importlib.import_module(server_package + ".services.contents.fileio")

    @contextlib.contextmanager
    def atomic_writing(
        path: str, text: bool = True, encoding: str = "utf-8", **_named: object
    ) -> Iterator[Union[IO[str], IO[bytes]]]:
        data = io.BytesIO()
        file = io.TextIOWrapper(data, encoding, newline="\n", write_through=True)
        yield file if text else data
        write(path, data.getvalue())

    def copy(source: str, target: str, **_named: object) -> None:
        with open(source, "rb") as file:
            write(target, file.read())
        with contextlib.suppress(OSError):
            shutil.copystat(source, target)

    async def copy_async(source: str, target: str, **_named: object) -> None:
        copy(source, target)

    vars(fileio)["atomic_writing"] = atomic_writing
    for name, safe in (("copy2_safe", copy), ("async_copy2_safe", copy_async)):
        if hasattr(fileio, name):
            setattr(fileio, name, only_for_notebooks(safe, getattr(fileio, name)))


def only_for_notebooks(safe: Copy, usual: Copy) -> Copy:
    """Other files may be too large to hold in memory."""
    return lambda source, target, **named: (safe if source.endswith(".ipynb") else usual)(source, target, **named)


def digest_of(path: str) -> str:
    """Goes by the bytes, as a network file system may change a file's time after it was written."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(1 << 20), b""):
                digest.update(block)
    except OSError:
        return "unreadable"
    return digest.hexdigest()


class KeptFile:
    """NAME.kept.ipynb, which has the runs that NAME.ipynb could not be given."""

    def __init__(self) -> None:
        self.runs: Dict[str, Run] = {}
        # The last change of each run that the file has.
        self.versions: Dict[str, int] = {}
        self.path = self.digest = self.failed = ""

    def take_overdue(self, runs: Iterable[Run], final: bool) -> bool:
        """Adds the runs that have been unplaced for too long. Reports whether no unplaced one is left waiting."""
        waiting = False
        for run in runs:
            overdue = run.unplaced_since and time.monotonic() - run.unplaced_since >= UNPLACED_SECONDS
            if overdue or final and not run.written:
                self.runs[run.id] = run
            elif run.unplaced_since:
                waiting = True
        return not waiting

    def write(self, notebook: str, other_folders: List[str]) -> bool:
        """Reports whether the file is up to date."""
        runs = [run for run in self.runs.values() if run.outputs]
        versions = {run.id: run.changed for run in runs}
        if versions == self.versions and not self.failed:
            return True
        if self.path and digest_of(self.path) != self.digest:
            self.path = ""  # The user has edited it, so it is theirs now.
        try:
            if runs:
                self.write_runs(notebook, runs, other_folders)
            elif self.path:
                os.remove(self.path)
                withdraw("output-kept", self.path)
                self.path = ""
        except OSError as error:
            if not self.failed:
                say("nbferry: the output of {} cannot be written: {}".format(notebook, error))
                note("output-unsaved", notebook)
            self.failed = notebook
            return False
        if self.failed:
            withdraw("output-unsaved", self.failed)
        self.versions, self.failed = versions, ""
        return True

    def write_runs(self, notebook: str, runs: List[Run], other_folders: List[str]) -> None:
        heading = {"cell_type": "markdown", "metadata": {}, "source": HEADING.format(os.path.basename(notebook))}
        cells = [dict(run.put({"cell_type": "code", "source": run.code}), metadata={}) for run in runs]
        data = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [heading, *cells]}).encode()
        path = self.path or free_name(notebook, other_folders)
        write(path, data)
        if not self.path:
            say("nbferry: output that could not be put into {} is kept in {}".format(notebook, path))
            note("output-kept", path)
        self.path, self.digest = path, hashlib.sha256(data).hexdigest()


def free_name(notebook: str, other_folders: List[str]) -> str:
    folders = [os.path.dirname(notebook), *other_folders]
    folder = next((folder for folder in folders if os.access(folder, os.W_OK)), folders[0])
    stem = os.path.join(folder, os.path.splitext(os.path.basename(notebook))[0])
    names = (stem + (".kept-{}.ipynb".format(number) if number > 1 else ".kept.ipynb") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
