"""marimo saves over a file that has changed under its tab, as after a pull or a sync. This keeps a copy of it first."""

import contextlib
import importlib
import itertools
import os
import weakref
from typing import MutableMapping, Optional

from status import Method, note

# Whether the save that is under way is that of a page from an earlier job, which may not have seen the file as it is.
from_earlier_job = False
# What each of marimo's open files held when it was read, and when it was last written.
loaded: MutableMapping[object, Optional[bytes]] = weakref.WeakKeyDictionary()
saved: MutableMapping[object, Optional[bytes]] = weakref.WeakKeyDictionary()


def path_of(manager: object) -> str:
    """Is empty for a notebook with no name."""
    return getattr(manager, "path", None) or ""


def content(path: str) -> Optional[bytes]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None


def copy_beside(path: str, data: bytes) -> str:
    stem, ending = os.path.splitext(path)
    names = ("{}.kept{}{}".format(stem, "-%d" % number if number > 1 else "", ending) for number in itertools.count(1))
    name = next(name for name in names if not os.path.lexists(name))
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, os.stat(path).st_mode & 0o777), "wb") as file:
        file.write(data)
    return name


def reading(original: Method) -> Method:
    def read(manager: object, *args: object, **named: object) -> object:
        result = original(manager, *args, **named)
        loaded[manager] = content(path_of(manager))
        saved.pop(manager, None)
        return result

    return read


def writing(original: Method) -> Method:
    def write(manager: object, *args: object, **named: object) -> object:
        path = path_of(manager)
        before, seen = content(path), saved.get(manager, None if from_earlier_job else loaded.get(manager))
        copy = copy_beside(path, before) if before and before != seen else ""
        try:
            return original(manager, *args, **named)
        finally:
            after = content(path_of(manager))
            if after != before:
                saved[manager] = after
            if copy:
                os.remove(copy) if after == before else note("changed-file-kept", copy)

    return write


def keep_changed_files() -> None:
    managers = importlib.import_module("marimo._session.notebook.file_manager").AppFileManager
    wraps = {"__init__": reading, "reload": reading, "rename": reading, "save": writing, "save_app_config": writing}
    # Either all fit this marimo, or none is changed.
    for name, method in [(name, wrap(getattr(managers, name))) for name, wrap in wraps.items()]:
        setattr(managers, name, method)
