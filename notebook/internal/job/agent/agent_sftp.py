"""An SFTP server on stdin and stdout, for scp and sftp. A container or a node may have no OpenSSH of its own.

It speaks version 3, as in draft-ietf-secsh-filexfer-02, with the extensions of OpenSSH's PROTOCOL that its clients use.
"""

import contextlib
import errno
import functools
import grp
import itertools
import os
import pwd
import stat
import struct
import sys
import time
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple

INIT, VERSION, EXTENDED = 1, 2, 200
STATUS, HANDLE, DATA, NAME, ATTRS, EXTENDED_REPLY = 101, 102, 103, 104, 105, 201
OK, EOF, NO_SUCH_FILE, PERMISSION_DENIED, FAILURE, BAD_MESSAGE, UNSUPPORTED = 0, 1, 2, 3, 4, 5, 8
STATUSES = {errno.ENOENT: NO_SUCH_FILE, errno.ENOTDIR: NO_SUCH_FILE, errno.EACCES: PERMISSION_DENIED}
SIZE, OWNER, MODE, TIMES = 1, 2, 4, 8
ACCESS = {1: os.O_RDONLY, 2: os.O_WRONLY, 3: os.O_RDWR}
OPEN_FLAGS = {4: os.O_APPEND, 8: os.O_CREAT, 16: os.O_TRUNC, 32: os.O_EXCL}
# OpenSSH's clients take no larger packet.
MOST_PACKET_BYTES = 256 << 10
MOST_DATA_BYTES = MOST_PACKET_BYTES - 1024
NAMES_AT_ONCE = 100

Reply = Tuple[int, bytes]


class Attributes(NamedTuple):
    size: Optional[int]
    owner: Optional[Tuple[int, int]]
    mode: Optional[int]
    times: Optional[Tuple[int, int]]


class Packet:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def number(self, form: str = ">I") -> int:
        value: int = struct.unpack_from(form, self.data, self.at)[0]
        self.at += struct.calcsize(form)
        return value

    def text(self) -> bytes:
        length = self.number()
        text: bytes = struct.unpack_from("{}s".format(length), self.data, self.at)[0]
        self.at += length
        return text

    def attributes(self) -> Attributes:
        given = self.number()
        return Attributes(
            self.number(">Q") if given & SIZE else None,
            (self.number(), self.number()) if given & OWNER else None,
            self.number() & 0o7777 if given & MODE else None,
            (self.number(), self.number()) if given & TIMES else None,
        )


def texts(*values: bytes) -> bytes:
    return b"".join(struct.pack(">I", len(value)) + value for value in values)


def status(code: int, words: str = "") -> Reply:
    return STATUS, struct.pack(">I", code) + texts(os.fsencode(words), b"")


def attributes_of(info: os.stat_result) -> bytes:
    times = [min(max(int(moment), 0), 0xFFFFFFFF) for moment in (info.st_atime, info.st_mtime)]
    given = SIZE | OWNER | MODE | TIMES
    return struct.pack(">IQ5I", given, info.st_size, info.st_uid, info.st_gid, info.st_mode, *times)


def one_name(name: bytes) -> Reply:
    return NAME, struct.pack(">I", 1) + texts(name, name) + bytes(4)


@functools.lru_cache(maxsize=None)
def owner_names(uid: int, gid: int) -> str:
    user, group = str(uid), str(gid)
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    with contextlib.suppress(KeyError):
        group = grp.getgrgid(gid).gr_name
    return "{:8} {:8}".format(user, group)


def entries(folder: bytes, names: List[bytes]) -> Iterator[bytes]:
    """Each has the line that `ls -l` would print."""
    for name in names:
        with contextlib.suppress(OSError):
            info = os.lstat(os.path.join(folder, name))
            recent = 0 <= time.time() - info.st_mtime < 182 * 86400
            date = time.strftime("%b %e %H:%M" if recent else "%b %e  %Y", time.localtime(info.st_mtime))
            owner = owner_names(info.st_uid, info.st_gid)
            line = "{} {:4} {} {:8} {} ".format(stat.filemode(info.st_mode), info.st_nlink, owner, info.st_size, date)
            yield texts(name, os.fsencode(line) + name) + attributes_of(info)


def change(path: bytes, wanted: Attributes) -> None:
    if wanted.size is not None:
        os.truncate(path, wanted.size)
    if wanted.owner:
        os.chown(path, *wanted.owner)
    if wanted.mode is not None:
        os.chmod(path, wanted.mode)
    if wanted.times:
        os.utime(path, wanted.times)


def mode_or(default: int, packet: Packet) -> int:
    mode = packet.attributes().mode
    return default if mode is None else mode


def rename(old: bytes, new: bytes) -> None:
    if os.path.lexists(new):
        raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
    os.rename(old, new)


def resolve(path: bytes) -> Reply:
    """Only the last part may be missing."""
    found = os.path.realpath(path or b".")
    os.stat(os.path.dirname(found))
    return one_name(found)


def disk_space(path: bytes) -> Reply:
    found = os.statvfs(path)
    return EXTENDED_REPLY, struct.pack(">11Q", *found[:8], 0, found.f_flag & 3, found.f_namemax)


class Server:
    def __init__(self) -> None:
        self.handles = (str(number).encode() for number in itertools.count())
        self.files: Dict[bytes, int] = {}
        self.folders: Dict[bytes, Iterator[bytes]] = {}
        # A request that returns nothing has succeeded.
        self.requests: Dict[int, Callable[[Packet], Optional[Reply]]] = {
            3: self.open,
            4: self.close,
            5: self.read,
            6: self.write,
            7: lambda p: (ATTRS, attributes_of(os.lstat(p.text()))),
            8: lambda p: (ATTRS, attributes_of(os.fstat(self.files[p.text()]))),
            9: lambda p: change(p.text(), p.attributes()),
            10: self.change_open_file,
            11: self.open_folder,
            12: self.read_folder,
            13: lambda p: os.remove(p.text()),
            14: lambda p: os.mkdir(p.text(), mode_or(0o777, p)),
            15: lambda p: os.rmdir(p.text()),
            16: lambda p: resolve(p.text()),
            17: lambda p: (ATTRS, attributes_of(os.stat(p.text()))),
            18: lambda p: rename(p.text(), p.text()),
            19: lambda p: one_name(os.readlink(p.text())),
            20: lambda p: os.symlink(p.text(), p.text()),  # OpenSSH's order, which every client follows.
            EXTENDED: lambda p: self.extensions.get(p.text(), (b"", self.refuse))[1](p),
        }
        limits = struct.pack(">4Q", MOST_PACKET_BYTES, MOST_DATA_BYTES, MOST_DATA_BYTES, 0)
        self.extensions: Dict[bytes, Tuple[bytes, Callable[[Packet], Optional[Reply]]]] = {
            b"posix-rename@openssh.com": (b"1", lambda p: os.rename(p.text(), p.text())),
            b"statvfs@openssh.com": (b"2", lambda p: disk_space(p.text())),
            b"hardlink@openssh.com": (b"1", lambda p: os.link(p.text(), p.text())),
            b"fsync@openssh.com": (b"1", lambda p: os.fsync(self.files[p.text()])),
            b"limits@openssh.com": (b"1", lambda _: (EXTENDED_REPLY, limits)),
            b"expand-path@openssh.com": (b"1", lambda p: resolve(os.path.expanduser(p.text()))),
        }

    def refuse(self, _: Packet) -> Reply:
        return status(UNSUPPORTED, "Operation unsupported")

    def open(self, packet: Packet) -> Reply:
        path, how = packet.text(), packet.number()
        flags = ACCESS.get(how & 3, os.O_RDONLY) | sum(flag for bit, flag in OPEN_FLAGS.items() if how & bit)
        handle = next(self.handles)
        self.files[handle] = os.open(path, flags, mode_or(0o666, packet))
        return HANDLE, texts(handle)

    def close(self, packet: Packet) -> None:
        handle = packet.text()
        if self.folders.pop(handle, None) is None:
            os.close(self.files.pop(handle))

    def read(self, packet: Packet) -> Reply:
        file, offset, count = self.files[packet.text()], packet.number(">Q"), packet.number()
        data = os.pread(file, min(count, MOST_DATA_BYTES), offset)
        return (DATA, texts(data)) if data else status(EOF, "End of file")

    def write(self, packet: Packet) -> None:
        file, offset, data = self.files[packet.text()], packet.number(">Q"), packet.text()
        while data:
            count = os.pwrite(file, data, offset)
            offset, data = offset + count, data[count:]

    def change_open_file(self, packet: Packet) -> None:
        file, wanted = self.files[packet.text()], packet.attributes()
        # By its name, a file that is read-only could not be cut to its size.
        if wanted.size is not None:
            os.ftruncate(file, wanted.size)
        change(b"/proc/self/fd/%d" % file, wanted._replace(size=None))

    def open_folder(self, packet: Packet) -> Reply:
        path, handle = packet.text(), next(self.handles)
        self.folders[handle] = entries(path, [b".", b"..", *os.listdir(path)])
        return HANDLE, texts(handle)

    def read_folder(self, packet: Packet) -> Reply:
        some = list(itertools.islice(self.folders[packet.text()], NAMES_AT_ONCE))
        return (NAME, struct.pack(">I", len(some)) + b"".join(some)) if some else status(EOF, "End of file")

    def answer(self, kind: int, packet: Packet) -> Reply:
        try:
            return self.requests.get(kind, self.refuse)(packet) or status(OK, "Success")
        except OSError as error:
            return status(STATUSES.get(error.errno or 0, FAILURE), error.strerror or "")
        except (KeyError, ValueError, OverflowError, struct.error):
            return status(BAD_MESSAGE, "Bad message")

    def run(self) -> None:
        read, out = sys.stdin.buffer.read, sys.stdout.buffer
        while True:
            length = int.from_bytes(read(4), "big")
            data = read(length) if 5 <= length <= MOST_PACKET_BYTES else b""
            if not data or len(data) < length:
                return
            if data[0] == INIT:
                offered = [texts(name, version) for name, (version, _) in self.extensions.items()]
                reply = struct.pack(">BI", VERSION, 3) + b"".join(offered)
            else:
                kind, body = self.answer(data[0], Packet(data[5:]))
                reply = bytes([kind]) + data[1:5] + body
            out.write(texts(reply))
            out.flush()


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        Server().run()
