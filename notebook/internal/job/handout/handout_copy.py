"""Brings a student's copy of a course up to date, and never overwrites or removes what they have changed.

The record has each file as it was last handed out. There is no lock, as cluster file systems cannot be trusted with
one: every step is one rename, and does nothing the second time. A record that is lost or behind makes a file
count as edited, which costs a second copy and loses nothing.
"""

import contextlib
import errno
import itertools
import json
import os
import shutil
import time
import uuid
from typing import Dict, Iterator, List, NamedTuple, Optional

from handout_content import Content, content_of, link_content, open_plain
from handout_source import Item, Source, is_inside, stamp_of

STATE = ".nbferry-handout"
ABANDONED_SECONDS = 3600
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

# origin names the source that put the file there. Only that one may take it away, so none takes what was there before.
Entry = NamedTuple("Entry", [("exact", str), ("work", str), ("stamp", str), ("origin", str)])
NEVER_HANDED_OUT = Entry("", "", "", "")


def portable(name: str) -> str:
    """Spells a name alike in every locale."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def native(name: str) -> str:
    return os.fsdecode(name.encode("utf-8", "surrogateescape"))


def stamp_at(path: str) -> str:
    try:
        return stamp_of(os.lstat(path))
    except FileNotFoundError:
        return ""


def names_beside(name: str) -> Iterator[str]:
    stem, extension = os.path.splitext(name)
    for count in itertools.count(1):
        yield "{}.new{}{}".format(stem, "" if count == 1 else "-{}".format(count), extension)


class Copy:
    """A student's folder, by its real path."""

    def __init__(self, folder: str) -> None:
        self.folder, self.state = folder, os.path.join(folder, STATE)
        self.entries: Dict[str, Entry] = {}
        # Whether the student has once had all the files.
        self.complete = False
        # The new versions that were put beside edited files, and what could not be handed out.
        self.beside: List[str] = []
        self.skipped: List[str] = []
        self.stored = b""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            with open(os.path.join(self.state, "record.json"), "rb") as file:
                self.stored = file.read()
            record = json.loads(self.stored.decode())
            self.entries = {native(name): Entry(*entry) for name, entry in record["files"].items()}
            self.complete = bool(record["complete"])

    def update(self, source: Source, origin: str) -> None:
        """Raises OSError if the folder cannot be written or is full. What was done by then is on record."""
        os.makedirs(self.state, exist_ok=True)
        self.remove_abandoned_drafts()
        self.skipped += source.left_out
        try:
            for name in [name for name, entry in self.entries.items() if entry.origin == origin]:
                if source.has_withdrawn(name):
                    with contextlib.suppress(OSError):
                        self.withdraw(name, source)
            for name in source.folders + list(source.items):
                try:
                    self.hand_out(name, source, origin)
                except OSError as error:
                    if error.errno in NO_ROOM or not os.access(self.state, os.W_OK):
                        raise
                    self.skipped.append(name)
            self.complete = True
        finally:
            files = {portable(name): entry for name, entry in self.entries.items()}
            record = json.dumps({"complete": self.complete, "files": files}, sort_keys=True).encode()
            if record != self.stored:
                self.write_state("record.json", record)

    def path_of(self, name: str) -> Optional[str]:
        """Is None for a name that a link of the student's leads elsewhere."""
        path = os.path.join(self.folder, name)
        parent = os.path.dirname(path)
        return path if os.path.realpath(parent) == parent and is_inside(parent, self.folder) else None

    def hand_out(self, name: str, source: Source, origin: str) -> None:
        item, last = source.items.get(name), self.entries.get(name, NEVER_HANDED_OUT)
        if os.path.lexists(os.path.join(self.folder, name)) and (not item or item.stamp and item.stamp == last.stamp):
            return
        path = self.path_of(name)
        if not path or is_inside(path, source.root) and not is_inside(self.folder, source.root):
            raise PermissionError(name)
        if not item:
            os.makedirs(path, exist_ok=True)
            return
        original = os.path.join(source.root, name)
        new = link_content(item.target) if item.target else content_of(original)
        seen = stamp_at(path)
        own = content_of(path) if new.exact != last.exact or not seen else None
        placed = False
        if own and own.exact != new.exact:
            placed = own.work in ("", last.work) and self.place(original, item, path, seen)
            # It is read again, as another start may just have put the new version there.
            if not placed and new.work not in (last.work, content_of(path).work):
                self.place_beside(name, source, new, last)
        self.entries[name] = Entry(new.exact, new.work, item.stamp, origin if placed else last.origin)

    def place_beside(self, name: str, source: Source, new: Content, last: Entry) -> None:
        """Takes the place of the last new version, unless the student has worked in that too."""
        original, item = os.path.join(source.root, name), source.items[name]
        for other in (other for other in names_beside(name) if other not in source.items):
            path = os.path.join(self.folder, other)
            seen, there = stamp_at(path), content_of(path)
            placed = there.work in ("", last.work) and self.place(original, item, path, seen)
            if placed or content_of(path).work == new.work:
                self.beside.append(other)
                return

    def place(self, original: str, item: Item, path: str, seen: str) -> bool:
        """Puts a whole copy at path, unless what is there has changed since it had the stamp seen."""
        with self.draft() as draft:
            if item.target:
                os.symlink(item.target, draft)
            else:
                # A source that is read-only gives a copy that is not.
                new = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if item.runs else 0o666)
                with open(new, "wb") as writing, open_plain(original) as reading:
                    shutil.copyfileobj(reading, writing, 1 << 20)
                    writing.flush()
                    # A crash could otherwise leave an empty file, which would pass for an edit.
                    os.fsync(new)
            if stamp_at(path) != seen:
                return False
            os.replace(draft, path)
            return True

    def withdraw(self, name: str, source: Source) -> None:
        path, last = self.path_of(name), self.entries[name]
        self.entries[name] = last._replace(origin="", stamp="")
        if not path:
            return
        seen = stamp_at(path)
        if content_of(path).work == last.work and stamp_at(path) == seen:
            os.remove(path)
            name = os.path.dirname(name)
            # The first folder that holds anything ends this.
            while name and name not in source.folders:
                os.rmdir(os.path.join(self.folder, name))
                name = os.path.dirname(name)

    @contextlib.contextmanager
    def draft(self) -> Iterator[str]:
        path = os.path.join(self.state, "draft." + uuid.uuid4().hex)
        try:
            yield path
        finally:
            with contextlib.suppress(OSError):
                os.remove(path)

    def write_state(self, name: str, data: bytes) -> None:
        with self.draft() as draft:
            with open(draft, "wb") as file:
                file.write(data)
            os.replace(draft, os.path.join(self.state, name))

    def remove_abandoned_drafts(self) -> None:
        for name in os.listdir(self.state):
            path = os.path.join(self.state, name)
            with contextlib.suppress(OSError):
                if name.startswith("draft.") and time.time() - os.lstat(path).st_mtime > ABANDONED_SECONDS:
                    os.remove(path)
