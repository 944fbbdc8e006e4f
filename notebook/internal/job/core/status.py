"""The job's folder, its status file and notes, and the session's token."""

import contextlib
import os
import sys
import time
from typing import Callable, Dict

JOB = os.path.dirname(os.path.abspath(__file__))
SESSION = os.path.dirname(JOB)


def read_token() -> str:
    with open(os.path.join(SESSION, "token")) as file:
        token = file.read().strip()
    if not token:
        sys.exit("nbferry: the token file is empty, so Jupyter is not started")
    return token


def publish(status: Dict[str, str]) -> None:
    """Replaces the status file in one step."""
    lines = dict(status, version="1", beat=str(int(time.time())))
    path = os.path.join(JOB, "status")
    try:
        with open(path + ".new", "wb") as file:
            for key, value in sorted(lines.items(), key=lambda item: item[0] != "version"):
                file.write(line_of(key, value))
        os.replace(path + ".new", path)
    except OSError:
        # A full disk must not take a running notebook down. The file's time still shows that the job lives.
        with contextlib.suppress(OSError):
            os.utime(path)


def say(line: str) -> None:
    try:
        os.write(1, os.fsencode(line + "\n"))
    except OSError:
        pass  # As in publish.


def attempt(patch: Callable[..., None], *args: object) -> None:
    """Applies a patch that Jupyter can do without, and that a Jupyter that has changed may have no place for."""
    try:
        patch(*args)
    except Exception as error:
        say("nbferry: skipped {}, which does not fit this Jupyter: {!r}".format(patch.__name__, error))


def line_of(key: str, value: str) -> bytes:
    return os.fsencode("{}={}\n".format(key, value.replace("\n", " ")))


def note(kind: str, subject: str = "") -> None:
    """Tells the user, where the session is shown, of something that does not end the job."""
    try:
        with open(os.path.join(JOB, "notes"), "ab") as file:
            file.write(line_of(kind, subject))
    except OSError:
        pass  # As in publish.


def withdraw(kind: str, subject: str) -> None:
    """Takes back a note that no longer holds."""
    path, line = os.path.join(JOB, "notes"), line_of(kind, subject)
    try:
        with open(path, "r+b") as file:
            others = [other for other in file if other != line]
            file.seek(0)
            file.writelines(others)
            file.truncate()
    except OSError:
        pass  # As in publish.
