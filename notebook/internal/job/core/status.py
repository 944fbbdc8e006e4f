"""The job's folder, its status file and notes, the session's token, and what the job's programs share besides."""

import contextlib
import glob
import os
import sys
import time
from typing import Callable, Dict, List

JOB = os.path.dirname(os.path.abspath(__file__))
SESSION = os.path.dirname(JOB)
# Where the status is. Each task of a sweep has a folder for that, beside its job's.
OWN = os.environ.get("NBFERRY_TASK_FOLDER", JOB)

Method = Callable[..., object]


def read_token() -> str:
    with open(os.path.join(SESSION, "token")) as file:
        token = file.read().strip()
    if not token:
        sys.exit("nbferry: the token file is empty, so nothing is started")
    return token


def matching(folder: str, *pattern: str) -> List[str]:
    """Is glob in a folder whose own name is no pattern."""
    return glob.glob(os.path.join(glob.escape(folder), *pattern))


def replace(path: str, data: bytes, draft: str = "") -> None:
    """Writes a file in one step, as another program may be reading it."""
    with open(draft or path + ".new", "wb") as file:
        file.write(data)
    os.replace(file.name, path)


def is_alive(job: str, longest_silence: float) -> bool:
    """Reports whether the status in a job's folder is recent and names no ending."""
    with contextlib.suppress(OSError), open(os.path.join(job, "status"), "rb") as file:
        return b"\nending=" not in file.read() and time.time() - os.fstat(file.fileno()).st_mtime < longest_silence
    return False


def publish(status: Dict[str, str]) -> None:
    values = {"version": "1", **status, "beat": str(int(time.time()))}
    path = os.path.join(OWN, "status")
    try:
        replace(path, b"".join(line_of(key, value) for key, value in values.items()))
    except OSError:
        # A full disk must not take a running notebook down. The file's time still shows that the job lives.
        with contextlib.suppress(OSError):
            os.utime(path)


def stop_job(cause: str) -> None:
    """Leaves the stop file, if there is a cause. An earlier one is kept, and on a full disk the cancel ends the job."""
    if cause:
        with contextlib.suppress(OSError), open(os.path.join(JOB, "stop"), "x", encoding="utf-8") as file:
            file.write(cause)


def say(line: str) -> None:
    with contextlib.suppress(OSError):  # As in publish.
        os.write(1, os.fsencode(line + "\n"))


def attempt(patch: Callable[..., None], *args: object) -> None:
    """Applies a patch that the app can do without, and that a version that has changed may have no place for."""
    try:
        patch(*args)
    except Exception as error:
        say("nbferry: skipped {}, which does not fit this version: {!r}".format(patch.__name__, error))


def patch_method(owner: object) -> Callable[[Method], None]:
    """Decorates a function that takes the place of owner's method of that name. It is given the original first."""

    def install(method: Method) -> None:
        original = getattr(owner, method.__name__)
        setattr(owner, method.__name__, lambda *args, **named: method(original, *args, **named))

    return install


def line_of(key: str, value: str) -> bytes:
    return os.fsencode("{}={}\n".format(key, value.replace("\n", " ")))


def note(kind: str, subject: str = "") -> None:
    """Tells the user, where the session is shown, of something that does not end the job."""
    with contextlib.suppress(OSError), open(os.path.join(JOB, "notes"), "ab") as file:
        file.write(line_of(kind, subject))


def withdraw(kind: str, subject: str) -> None:
    """Takes back a note that no longer holds."""
    with contextlib.suppress(OSError), open(os.path.join(JOB, "notes"), "r+b") as file:
        others = [line for line in file if line != line_of(kind, subject)]
        file.seek(0)
        file.writelines(others)
        file.truncate()
