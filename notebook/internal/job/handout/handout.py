"""Hands a course's files out into a student's folder, and looks for the first notebook.

It prints KEY=VALUE lines, which notebook/handout.go reads. What the student is to be told waits in the copy's own
folder for the next job, so that a start which fails later on does not lose it.
"""

import argparse
import os
import sys
import unicodedata
from typing import List, Optional

from handout_copy import NO_ROOM, Copy, native, portable
from handout_source import Source, Unusable, is_inside

MAX_NOTED, MAX_BESIDE = 10, 500


def line_of(key: str, value: str) -> bytes:
    return os.fsencode("{}={}\n".format(key, value.replace("\n", " ")))


def answer(key: str, value: str = "") -> None:
    sys.stdout.buffer.write(line_of(key, value))


def hand_out(source: Source, copy: Copy, origin: str, session: str) -> None:
    if copy.folder == os.path.realpath(os.path.expanduser("~")):
        raise Unusable("home")
    try:
        try:
            copy.update(source, origin)
        finally:
            news = [line_of("handout-kept", name) for name in copy.beside[:MAX_NOTED]]
            news += [line_of("handout-skipped", name) for name in copy.skipped[:MAX_NOTED]]
            if news:
                with open(os.path.join(copy.state, "news"), "ab") as file:
                    file.writelines(news)
        copy.write_state("session", session.encode())
    except OSError as error:
        raise Unusable("full" if error.errno in NO_ROOM else "unwritable", error.strerror or "") from error


def look_for(typed: str, source: Optional[Source], copy: Copy) -> None:
    """Says whether the first notebook will be there, and if not what else is."""
    # A Mac and a cluster may spell an accent differently.
    names = [native(unicodedata.normalize(form, portable(typed))) for form in ("NFC", "NFD")] + [typed]
    coming: List[str] = list(source.items) + source.folders if source else []
    paths = [os.path.realpath(os.path.join(copy.folder, name)) for name in names]
    if any(name in coming for name in names) or any(os.path.exists(p) and is_inside(p, copy.folder) for p in paths):
        answer("open", "there")
    elif any(os.path.exists(path) for path in paths):
        answer("open", "outside")
    elif not any(name in copy.entries for name in names):  # A teacher who takes it back must not stop the class.
        answer("open", "missing")
        parent = os.path.dirname(typed)
        try:
            near = [os.path.join(parent, name) for name in os.listdir(os.path.join(copy.folder, parent))]
        except OSError:
            near = []
        for name in sorted(set(near + coming), key=lambda name: (not name.endswith(".ipynb"), name))[:MAX_BESIDE]:
            answer("near", name)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--source", default="")
    parser.add_argument("--origin", default="", help="a name for the source that stays the same")
    parser.add_argument("--folder", default="", help="empty where only the job will know it")
    parser.add_argument("--session", default="", help="without one, nothing is written")
    parser.add_argument("--open", default="")
    options = parser.parse_args()
    copy = Copy(os.path.realpath(options.folder or os.devnull))
    if copy.complete:
        answer("had-copy")
    try:
        source = Source(options.source, copy.folder) if options.source else None
        # A teacher may work in the very folder that is handed out.
        if source and source.root != copy.folder and options.session:
            hand_out(source, copy, options.origin, options.session)
    except Unusable as failure:
        answer("failure", failure.kind)
        answer("detail", failure.detail)
        return
    if options.open and options.folder:
        look_for(options.open, source, copy)


if __name__ == "__main__":
    main()
