"""Lists what a course hands out. It follows no link in the source, and writes nothing."""

import os
import stat
from typing import Dict, List, NamedTuple

MAX_BYTES = 1 << 30
MAX_FILES = 10000

# What tools leave in a teacher's folder, and the environment that a class may share there.
NOT_COURSE = {".git", ".ipynb_checkpoints", "__pycache__", ".DS_Store", "nbferry-envs"}
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
BARE_REPOSITORY = ("HEAD", "objects", "refs")

# A link has a target, and a file has a stamp that changes whenever the file does.
Item = NamedTuple("Item", [("stamp", str), ("runs", bool), ("target", str)])


class Unusable(Exception):
    """Nothing can be handed out. The kind is one of notebook.HandoutFailure."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.kind, self.detail = kind, detail


def stamp_of(status: os.stat_result) -> str:
    return "{}-{}-{}".format(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def is_inside(path: str, folder: str) -> bool:
    """Takes real paths. A folder is inside itself."""
    return (path + "/").startswith(folder.rstrip("/") + "/")


class Source:
    """A folder or one file, by names that begin in root. copy is the student's folder, which may be inside it."""

    def __init__(self, path: str, copy: str) -> None:
        self.root, self.copy = os.path.realpath(path), copy
        self.items: Dict[str, Item] = {}
        self.folders: List[str] = []
        # What cannot be read, and links that lead out of the course.
        self.left_out: List[str] = []
        self.bytes = 0
        try:
            names = self.top_names()
        except (FileNotFoundError, NotADirectoryError) as error:
            raise Unusable("missing") from error
        except OSError as error:
            raise Unusable("unreadable", error.strerror or "") from error
        pending = sorted(names, reverse=True)
        while pending and self.root != copy:
            pending += sorted(self.add(pending.pop()), reverse=True)
            if self.bytes > MAX_BYTES or len(self.items) + len(self.folders) + len(self.left_out) > MAX_FILES:
                raise Unusable("too-large")
        if not self.items and self.root != copy:
            raise Unusable("unreadable" if self.left_out else "empty", ", ".join(self.left_out[:10]))

    def top_names(self) -> List[str]:
        if not stat.S_ISDIR(os.stat(self.root).st_mode):
            self.root, name = os.path.split(self.root)
            return [name]
        if all(os.path.lexists(os.path.join(self.root, name)) for name in BARE_REPOSITORY):
            raise Unusable("repository")
        if self.root == os.path.realpath(os.path.expanduser("~")):
            raise Unusable("home")
        return os.listdir(self.root)

    def add(self, name: str) -> List[str]:
        """Returns the names in a folder."""
        path, base = os.path.join(self.root, name), os.path.basename(name)
        if base in NOT_COURSE or base.startswith(".nbferry") or path == self.copy:
            return []
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                return self.add_folder(name, path)
        except OSError:
            self.left_out.append(name)
            return []
        real = os.path.realpath(path) if stat.S_ISLNK(status.st_mode) else ""
        if real and is_inside(real, self.root) and os.path.exists(real):
            self.items[name] = Item("", False, os.path.relpath(real, os.path.dirname(path)))
        elif stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
            self.items[name] = Item(stamp_of(status), bool(status.st_mode & stat.S_IXUSR), "")
            self.bytes += status.st_size
        else:
            self.left_out.append(name)
        return []

    def add_folder(self, name: str, path: str) -> List[str]:
        inside = os.listdir(path)
        if any(mark in inside for mark in ENVIRONMENT_MARKS):
            return []
        self.folders.append(name)
        return [os.path.join(name, each) for each in inside]

    def has_withdrawn(self, name: str) -> bool:
        """Reports whether a name is sure to be gone, and not only out of reach."""
        return name not in self.items and not any(is_inside(name, other) for other in self.left_out)
