"""Keeps the environments that one user builds and a class reads.

Readers cannot write here, so nobody can tell which builds are in use. A build therefore never changes once it is
open to others, and goes only when its owner removes it.

    FOLDER/nbferry-envs/ID/              a virtualenv, closed to others until it is complete
    FOLDER/nbferry-envs/ID/shared.json   what it was built for, written last
    FOLDER/nbferry-envs/ID/retired       the owner has asked for a new build
    FOLDER/nbferry-envs/for.REQUEST      the ID that the owner's job last used for a request, for the login node

Each user's own envs/ID has a link "shared" to the build, and the rest that cache.py keeps for listing.
"""

import contextlib
import os
import re
import shutil
import stat
from typing import Callable, Dict, Iterator, List

import cache
from status import JOB

NAME = "nbferry-envs"
RECORD = "shared"
# The owner of every file whose real owner this node cannot name.
NOBODY = 65534

MISSING = "shared-env-missing"
UNTRUSTED = "shared-env-untrusted"
UNFIT = "shared-env-unfit"
DAMAGED = "shared-env-damaged"

Record = Dict[str, str]


class Unusable(Exception):
    """Holds the kind of note that says why."""


class SharedFolder:
    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self.root = os.path.join(self.path, NAME)

    def owner(self) -> int:
        """Of a folder that is not there yet, it is the user who may make it: a student must not be the first."""
        named = None
        # The login node has looked the name up, which a node may not be able to.
        with contextlib.suppress(FileNotFoundError), open(os.path.join(JOB, "shared-owner")) as file:
            named = int(file.read() or NOBODY)
        try:
            found = os.stat(self.path).st_uid
        except FileNotFoundError:
            found = os.stat(os.path.dirname(self.path)).st_uid if named is None else named
        if found == NOBODY or named not in (None, found):
            raise Unusable(UNTRUSTED)
        return found

    def is_mine(self) -> bool:
        with contextlib.suppress(OSError, Unusable):
            return self.owner() == os.getuid()
        return False

    def builds(self) -> Dict[str, Record]:
        """Returns the complete builds that only the owner can have written. It fails where there is none."""
        owner, found, why = self.owner(), {}, MISSING
        if not written_only_by(owner, self.root):
            raise Unusable(UNTRUSTED)
        for folder in self.folders():
            with contextlib.suppress(OSError):
                if not all(written_only_by(owner, at) for at in (folder, os.path.join(folder, RECORD + ".json"))):
                    why = UNTRUSTED
                    continue
                record = cache.read_record(folder, RECORD)
                # A virtualenv that has been moved or copied no longer works.
                if record and record.get("folder") == folder:
                    found[folder] = record
        if not found:
            raise Unusable(why)
        return found

    def folders(self) -> List[str]:
        return [os.path.join(self.root, name) for name in os.listdir(self.root) if re.fullmatch("[0-9a-f]{10}", name)]

    def add(self, about: Dict[str, str], build: Callable[[str], Record]) -> str:
        """Returns a new build. Its records are to be written by build, after it has called open_contents."""
        self.make_root()
        self.sweep()
        folder = os.path.join(self.root, os.urandom(5).hex())
        remember(folder, about)
        try:
            os.mkdir(folder, 0o700)
            open(os.path.join(folder, "unfinished"), "w").close()
            record = dict(build(folder), folder=folder)
            os.remove(os.path.join(folder, "unfinished"))
            cache.write_record(folder, RECORD, record)
            for name in ("origin", "contents", RECORD):
                open_up(os.path.join(folder, name + ".json"))
            open_up(folder)
        except BaseException:
            discard(folder)
            raise
        return folder

    def make_root(self) -> None:
        """Makes the folders above it too. One of those that is there already keeps its mode."""
        for folder in [*reversed(list(missing_parents(self.root))), self.root]:
            os.makedirs(folder, exist_ok=True)
            open_up(folder)
        if not written_only_by(os.getuid(), self.root):
            raise PermissionError("others can write to " + self.root)

    def sweep(self) -> None:
        """Removes this user's builds that were killed. Nobody else has ever been able to enter those."""
        for folder in self.folders():
            listed = listing_of(folder)
            killed = os.path.isdir(listed) and not any(map(cache.is_running, cache.users_of(listed)))
            if killed and os.path.exists(os.path.join(folder, "unfinished")):
                discard(folder)

    def announce(self, request: str, folder: str) -> None:
        """folder is empty for a request that needs no build."""
        self.make_root()
        path = os.path.join(self.root, "for." + request)
        cache.replace(path, os.path.basename(folder))
        open_up(path)


def written_only_by(owner: int, path: str) -> bool:
    """A link never passes, as its mode lets everyone write."""
    facts = os.lstat(path)
    return facts.st_uid == owner and not facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def open_up(path: str) -> None:
    """Lets all read and only the owner write. A folder keeps its setgid bit, by which sites count a project's quota."""
    mode = os.lstat(path).st_mode
    if not stat.S_ISLNK(mode):
        os.chmod(path, stat.S_IMODE(mode) & ~0o022 | (0o055 if mode & stat.S_IXUSR else 0o044))


def missing_parents(path: str) -> Iterator[str]:
    while not os.path.lexists(os.path.dirname(path)):
        path = os.path.dirname(path)
        yield path


def open_contents(folder: str) -> None:
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            open_up(os.path.join(parent, name))


def listing_of(folder: str) -> str:
    return os.path.join(cache.ROOT, os.path.basename(folder))


def remember(folder: str, about: Dict[str, str]) -> None:
    """Has the build listed among this user's environments. On a full disk it can still be used."""
    listed = listing_of(folder)
    with contextlib.suppress(OSError):
        cache.mark_used(listed)
        cache.write_about(listed, about)
        os.symlink(folder, os.path.join(listed, "shared"))


def discard(folder: str) -> None:
    for path in (folder, listing_of(folder)):
        shutil.rmtree(path, ignore_errors=True)
