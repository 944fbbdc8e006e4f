"""Reads and writes files. One gets its name only when it is whole, in the place of what was expected there."""

import contextlib
import errno
import hashlib
import os
import shutil
import threading
from typing import Callable, Dict, List, Optional, Tuple

from files_scan import ABSENT, FILE, FOLDER, LINK, PARTIAL_PREFIX, failure, kind_of

BLOCK_BYTES, SUM_BYTES = 1 << 20, 16
FIELDS_EACH = 18
NO_STAMP = [b"0", b"0", b"0"]
# A request whose link was cut may still be at work when it comes again.
PUTTING = [threading.Lock() for _ in range(64)]

Answer = Tuple[Optional[os.stat_result], bytes]


def changed() -> OSError:
    return OSError(errno.ESTALE, "")


def sum_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:SUM_BYTES]


def block_sums(descriptor: int) -> bytes:
    with open(descriptor, "rb", closefd=False) as file:
        return b"".join(sum_of(block) for block in iter(lambda: file.read(BLOCK_BYTES), b""))


class Opened:
    """A descriptor, for a with statement. NFS tells of a full quota only when it is closed."""

    def __init__(self, path: bytes, flags: int, mode: int = 0) -> None:
        # A pipe that has taken a file's place must not be waited for.
        self.descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)

    def __enter__(self) -> int:
        return self.descriptor

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)


def write_all(descriptor: int, data: bytes, offset: int) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.pwrite(descriptor, rest, offset + len(data) - len(rest)) :]


class Entry:
    def __init__(self, fields: List[bytes]) -> None:
        self.kind, size, modified, mode, self.target, self.sum = fields
        self.size, self.modified, self.mode = int(size), int(modified), int(mode)

    def check(self, found: os.stat_result) -> None:
        if kind_of(found) != self.kind or (
            self.kind == FILE and (found.st_size, found.st_mtime_ns) != (self.size, self.modified)
        ):
            raise changed()


class Op:
    def __init__(self, fields: List[bytes]) -> None:
        self.root, self.path = fields[1], os.path.join(fields[1], fields[2])
        self.entry, self.over = Entry(fields[3:9]), Entry(fields[9:15])
        self.offset, self.durable, self.data = int(fields[15]), bool(fields[16]), fields[17]
        folder, _, name = self.path.rpartition(b"/")
        self.partial = folder + b"/" + PARTIAL_PREFIX + sum_of(name).hex().encode()

    def check_over(self, content: bool = True) -> None:
        try:
            if content and self.over.sum:
                with Opened(self.path, os.O_RDONLY) as file:
                    if sum_of(block_sums(file)) != self.over.sum:
                        raise changed()
            self.over.check(os.lstat(self.path))
            if self.over.kind == LINK and os.readlink(self.path) != self.over.target:
                raise changed()
        except FileNotFoundError:
            if self.over.kind != ABSENT:
                raise changed() from None

    def reading(self, take: Callable[[int], bytes]) -> Answer:
        with Opened(self.path, os.O_RDONLY) as file:
            self.entry.check(os.fstat(file))
            data = take(file)
            self.entry.check(os.fstat(file))
        return None, data

    def read(self) -> Answer:
        return self.reading(lambda file: os.pread(file, min(BLOCK_BYTES, self.entry.size), self.offset))

    def sums(self) -> Answer:
        return self.reading(block_sums)

    def finish(self, file: int, durable: bool) -> os.stat_result:
        # Some file systems have no modes or times to set.
        with contextlib.suppress(OSError):
            if self.over.kind == FILE:
                os.fchmod(file, self.entry.mode)
            elif self.entry.mode & 0o600 != 0o600:  # A large one could be read and written until now.
                os.fchmod(file, os.fstat(file).st_mode & self.entry.mode)
        if durable or self.over.kind != ABSENT:
            os.fsync(file)
        with contextlib.suppress(OSError):
            os.utime(file, ns=(self.entry.modified, self.entry.modified))
        return os.fstat(file)

    def take_name(self) -> None:
        self.check_over()
        os.rename(self.partial, self.path)

    def put(self) -> Answer:
        if self.entry.kind == FOLDER:
            with contextlib.suppress(FileExistsError):
                os.mkdir(self.path, self.entry.mode | 0o700)
            found = os.lstat(self.path)
            self.entry.check(found)
            return found, b""
        with PUTTING[hash(self.partial) % len(PUTTING)]:
            try:
                try:
                    found = self.make_partial()
                except FileExistsError:
                    self.discard()
                    found = self.make_partial()
                self.take_name()
            except OSError:
                with contextlib.suppress(OSError):
                    self.discard()
                raise
        return found, b""

    def make_partial(self) -> os.stat_result:
        if self.entry.kind == LINK:
            os.symlink(self.entry.target, self.partial)
            return os.lstat(self.partial)
        with Opened(self.partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, self.entry.mode) as file:
            write_all(file, self.data, 0)
            return self.finish(file, self.durable)

    def begin(self) -> Answer:
        self.check_over(content=False)
        with Opened(self.partial, os.O_RDWR | os.O_CREAT, self.entry.mode | 0o600) as file:
            if os.fstat(file).st_size > self.entry.size:
                os.ftruncate(file, self.entry.size)
            return None, block_sums(file)

    def write(self) -> Answer:
        with Opened(self.partial, os.O_WRONLY) as file:
            write_all(file, self.data, self.offset)
        return None, b""

    def commit(self) -> Answer:
        with Opened(self.partial, os.O_RDWR) as file:
            if sum_of(block_sums(file)) != self.entry.sum:
                raise changed()
            found = self.finish(file, durable=True)
        self.take_name()
        return found, b""

    def discard(self) -> Answer:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.partial)
        return None, b""

    def set_time(self) -> Answer:
        os.utime(self.path, ns=(self.entry.modified, self.entry.modified), follow_symlinks=False)
        return None, b""

    def make_all(self) -> Answer:
        os.makedirs(self.root, exist_ok=True)
        return None, b""

    def rename(self) -> Answer:
        target = os.path.join(self.root, self.entry.target)
        if self.over.kind != ABSENT:
            self.check_over()
        if os.path.lexists(target):
            raise OSError(errno.EEXIST, "")
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.rename(self.path, target)
        return None, b""

    def delete(self) -> Answer:
        if kind_of(os.lstat(self.path)) == FOLDER:
            shutil.rmtree(self.path)
        else:
            os.unlink(self.path)
        return None, b""


VERBS: Dict[bytes, Callable[[Op], Answer]] = {
    verb.__name__.replace("_", "-").encode(): verb
    for verb in (
        Op.read,
        Op.sums,
        Op.put,
        Op.begin,
        Op.write,
        Op.commit,
        Op.discard,
        Op.set_time,
        Op.make_all,
        Op.rename,
        Op.delete,
    )
}


def do(fields: List[bytes]) -> List[bytes]:
    answer = []
    for at in range(0, len(fields), FIELDS_EACH):
        try:
            found, data = VERBS[fields[at]](Op(fields[at : at + FIELDS_EACH]))
            stamp = (
                [b"%d" % found.st_size, b"%d" % found.st_mtime_ns, b"%d" % (found.st_mode & 0o777)]
                if found
                else NO_STAMP
            )
            answer += [b"", b"", *stamp, data]
        except OSError as error:
            answer += [*failure(error), *NO_STAMP, b""]
    return answer
