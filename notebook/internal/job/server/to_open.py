"""Finds the file that the request wants shown first."""

import os
import unicodedata

from status import JOB, note


def asked_for() -> str:
    """Returns its name as it was typed, or nothing. One that is not there is noted."""
    try:
        with open(os.path.join(JOB, "open"), encoding="utf-8") as file:
            typed = file.read()
    except FileNotFoundError:
        return ""
    if not find(typed, os.getcwdb()):
        note("open-missing", os.fsdecode(typed.encode()))
    return typed


def find(typed: str, root: bytes) -> bytes:
    """Returns the name that the file has in root, or nothing. A Mac and a cluster may spell an accent differently."""
    for name in (typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)):
        real = os.path.realpath(os.path.join(root, name.encode()))
        if os.path.exists(real) and real.startswith(root.rstrip(b"/") + b"/"):
            return name.encode()
    return b""
