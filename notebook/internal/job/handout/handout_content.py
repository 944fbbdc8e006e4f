"""Tells whether two files hold the same work."""

import hashlib
import json
import os
import stat
from typing import IO, NamedTuple

MAX_NOTEBOOK_BYTES = 64 << 20

# What Jupyter writes into a cell that was only looked at.
INCIDENTAL = {"id", "execution_count", "collapsed", "scrolled", "jupyter", "trusted", "editable", "deletable", "vscode"}

# exact stands for a file's bytes, and work for what a person has put into them. Both are empty for no file.
Content = NamedTuple("Content", [("exact", str), ("work", str)])


def open_plain(path: str) -> IO[bytes]:
    """Neither follows a link nor waits at a pipe."""
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def link_content(target: str) -> Content:
    digest = hashlib.sha256(b"link\0" + os.fsencode(target)).hexdigest()
    return Content(digest, digest)


def content_of(path: str) -> Content:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return Content("", "")
    if stat.S_ISLNK(status.st_mode):
        return link_content(os.readlink(path))
    if not stat.S_ISREG(status.st_mode):
        return Content("other", "other")
    digest = hashlib.sha256()
    with open_plain(path) as file:
        if path.endswith(".ipynb") and status.st_size <= MAX_NOTEBOOK_BYTES:
            data = file.read()
            return Content(hashlib.sha256(data).hexdigest(), hashlib.sha256(work_in(data)).hexdigest())
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return Content(digest.hexdigest(), digest.hexdigest())


def work_in(notebook: bytes) -> bytes:
    """Is the cells with their output, in one spelling. Jupyter adds an empty cell to a notebook that has none."""
    try:
        cells = [essence(cell) for cell in json.loads(notebook.decode("utf-8-sig"))["cells"]]
        return json.dumps([cell for cell in cells if cell != {"cell_type": "code"}], sort_keys=True).encode()
    except (ValueError, KeyError, TypeError, RecursionError):
        return notebook


def essence(value: object) -> object:
    if isinstance(value, dict):
        kept = {key: essence(item) for key, item in value.items() if key not in INCIDENTAL}
        return {key: item for key, item in kept.items() if item not in ("", {}, None)}
    if isinstance(value, list):
        # Text is stored whole, or line by line.
        return "".join(value) if all(isinstance(item, str) for item in value) else [essence(item) for item in value]
    return value
