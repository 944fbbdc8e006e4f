"""Tells what is at a path, and below it."""

import contextlib
import errno
import fnmatch
import os
import re
import stat
import time
from typing import List, Optional, Set

PARTIAL_PREFIX = b".nbferry-part-"
ABSENT, FILE, FOLDER, LINK, SPECIAL, UNREADABLE, EXCLUDED = b"", b"f", b"d", b"l", b"s", b"u", b"x"
KINDS = {stat.S_IFREG: FILE, stat.S_IFDIR: FOLDER, stat.S_IFLNK: LINK}
CAUSES = {
    errno.ENOENT: b"missing",
    errno.EACCES: b"denied",
    errno.EPERM: b"denied",
    errno.EROFS: b"denied",
    errno.ENOSPC: b"full",
    errno.EDQUOT: b"full",
    errno.EFBIG: b"full",
    errno.EEXIST: b"in-the-way",
    errno.EISDIR: b"in-the-way",
    errno.ENOTDIR: b"in-the-way",
    errno.ENAMETOOLONG: b"bad-name",
    errno.EILSEQ: b"bad-name",
    errno.ESTALE: b"changed",
}


def kind_of(found: os.stat_result) -> bytes:
    return KINDS.get(stat.S_IFMT(found.st_mode), SPECIAL)


def failure(error: OSError) -> List[bytes]:
    return [CAUSES.get(error.errno or 0, b"unknown"), (error.strerror or "").encode(errors="replace")]


def texts(field: bytes) -> List[bytes]:
    return field.split(b"\0")[:-1]


def meant(path: bytes) -> bytes:
    """Reads a path as nbf_path does in paths.sh."""
    home = os.path.expanduser(b"~")
    if path == b"~" or path.startswith(b"~/"):
        path = b"./" + path[2:]
    whole = os.path.join(home, path)
    return whole if os.path.lexists(whole) else os.path.join(home, os.path.expandvars(path))


def resolve(fields: List[bytes]) -> List[bytes]:
    answer = []
    for path in map(meant, texts(fields[0])):
        real = os.path.realpath(path)
        try:
            kind = kind_of(os.stat(real))
        except (FileNotFoundError, NotADirectoryError):
            kind = ABSENT
        except OSError:
            kind = UNREADABLE
        answer += [os.path.basename(os.path.normpath(path)), real, kind, b"%d" % os.path.isdir(os.path.dirname(real))]
    return answer


class Scan:
    def __init__(self, fields: List[bytes]) -> None:
        root, self.wanted, hide, skip, markers, limited, only, self.fresh, limit = fields
        self.root, self.limit = os.path.join(root, b""), int(limit)
        patterns = [fnmatch.translate(pattern.decode()) for pattern in [*texts(hide), PARTIAL_PREFIX + b"*"]]
        self.hidden = re.compile("|".join(patterns).encode(), re.IGNORECASE).match
        self.skip, self.markers = set(texts(skip)), set(texts(markers))
        self.only: Optional[Set[bytes]] = set(texts(only)) if limited else None
        self.records: List[bytes] = []

    def names(self, folder: bytes) -> List[bytes]:
        """The first comes last, to be taken first."""
        return sorted((name for name in os.listdir(self.root + folder) if not self.hidden(name)), reverse=True)

    def visit(self, path: bytes) -> List[bytes]:
        """Records a path, and returns those that are directly in it."""
        size = modified = mode = 0
        kind, target, names = EXCLUDED, b"", []
        try:
            if path not in self.skip:
                found = os.lstat(self.root + path)
                if self.fresh and kind_of(found) == FILE:
                    with contextlib.suppress(PermissionError):
                        os.close(os.open(self.root + path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
                    found = os.lstat(self.root + path)
                kind, modified, mode = kind_of(found), found.st_mtime_ns, found.st_mode
                if kind == FILE:
                    size = found.st_size
                elif kind == LINK:
                    target = os.readlink(self.root + path)
                elif kind == FOLDER and (self.only is None or path in self.only):
                    names = self.names(path)
                    if not self.markers.isdisjoint(names):
                        kind, names = EXCLUDED, []
        except FileNotFoundError:
            return []
        except OSError:
            kind = UNREADABLE
        self.records.append(b"%s\0%s\0%s\0%d\0%d\0%d\0" % (path, target, kind, size, modified, mode & 0o777))
        return [path + b"/" + name for name in names]

    def run(self) -> bool:
        """Reports whether there was more than the limit."""
        waiting = sorted(set(texts(self.wanted)), reverse=True) or self.names(b"")
        while waiting and len(self.records) < self.limit:
            waiting += self.visit(waiting.pop())
        return bool(waiting)


def scan(fields: List[bytes]) -> List[bytes]:
    began, one = b"%d" % int(time.time() * 1e9), Scan(fields)
    try:
        cut = one.run()
    except OSError as error:
        return [*failure(error), began, b"0", b""]
    return [b"", b"", began, b"%d" % cut, b"".join(one.records)]
