"""Keeps built environments, so that neither two builds at once nor a killed one can break them.

A virtualenv cannot be moved, and locks do not work on every cluster's file system. So each
build has a folder of its own, and is used only once the link "current" leads to it. Making
a link is atomic, and fails if another build was first.

    envs/KEY/current -> build.XXXX
    envs/KEY/build.XXXX/            the virtualenv
    envs/KEY/build.XXXX/users/      a link to the folder of each job that builds or uses it
    envs/KEY/about                  KEY=VALUE lines, for listing
    envs/KEY/profile.XXXX           the name of a profile that has used it
"""

import contextlib
import glob
import hashlib
import os
import shutil
import tempfile
import time
from typing import Callable, Dict, List, Optional

from status import JOB, SESSION

ROOT = os.path.join(os.path.dirname(os.path.dirname(SESSION)), "envs")
# A job that died leaves no ending. One that has written no status for this long is taken for dead.
DEAD_SECONDS = 24 * 3600
# A new build's folder is without a user for a moment, and NFS may hide the link for longer.
YOUNG_SECONDS = 120


def key_of(parts: List[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:10]


def obtain(key: str, about: Dict[str, str], build: Callable[[str], None]) -> str:
    """Returns the folder of a whole environment, which build has filled now or in an earlier job."""
    home = os.path.join(ROOT, key)
    os.makedirs(home, exist_ok=True)
    sweep()
    found = current(home) or add(home, about, build)
    # On a full disk, an environment that is there can still be used.
    with contextlib.suppress(OSError):
        use(found)
        os.utime(os.path.join(home, "about"))
        with open(os.path.join(home, "profile." + key_of([about["profile"]])), "wb") as file:
            file.write(os.fsencode(about["profile"]))
    return found


def current(home: str) -> Optional[str]:
    link = os.path.join(home, "current")
    os.listdir(home)  # This sees through NFS's cache.
    if os.path.exists(os.path.join(link, "bin", "python")) and os.path.exists(os.path.join(link, "pyvenv.cfg")):
        return os.path.join(home, os.readlink(link))
    if os.path.islink(link):
        # Its Python is gone, or the site has purged its files.
        with contextlib.suppress(FileNotFoundError):
            os.remove(link)
    return None


def add(home: str, about: Dict[str, str], build: Callable[[str], None]) -> str:
    folder = tempfile.mkdtemp(prefix="build.", dir=home)
    kept = False
    try:
        use(folder)
        with open(os.path.join(folder, "about"), "wb") as file:
            file.write(os.fsencode("".join("{}={}\n".format(key, about[key].replace("\n", " ")) for key in about)))
        os.replace(file.name, os.path.join(home, "about"))
        build(folder)
        with contextlib.suppress(FileExistsError):
            os.symlink(os.path.basename(folder), os.path.join(home, "current"))
        found = current(home) or folder
        kept = found == folder
        return found
    finally:
        if not kept:
            shutil.rmtree(folder, ignore_errors=True)


def use(folder: str) -> None:
    users = os.path.join(folder, "users")
    os.makedirs(users, exist_ok=True)
    for link in glob.glob(os.path.join(glob.escape(users), "*")):
        if not lives(link):
            with contextlib.suppress(FileNotFoundError):
                os.remove(link)
    with contextlib.suppress(FileExistsError):
        os.symlink(JOB, os.path.join(users, os.path.basename(SESSION) + "-" + os.path.basename(JOB)))


def lives(job: str) -> bool:
    """The login node's side of this is lives in environments.sh."""
    try:
        with open(os.path.join(job, "status"), "rb") as file:
            over = b"\nending=" in file.read() or time.time() - os.fstat(file.fileno()).st_mtime > DEAD_SECONDS
    except OSError:
        return False
    return not over and not os.path.exists(os.path.join(job, "..", "closed"))


def sweep() -> None:
    """Removes the builds that were cut off or replaced, once no job uses them."""
    for folder in glob.glob(os.path.join(glob.escape(ROOT), "*", "build.*")):
        users = glob.glob(os.path.join(glob.escape(folder), "users", "*"))
        with contextlib.suppress(OSError):
            if not users and time.time() - os.stat(folder).st_mtime < YOUNG_SECONDS:
                continue
            # In this order, since a build is linked before its job ends.
            if not any(map(lives, users)) and not is_current(folder):
                shutil.rmtree(folder, ignore_errors=True)


def is_current(folder: str) -> bool:
    home = os.path.dirname(folder)
    return "current" in os.listdir(home) and os.readlink(os.path.join(home, "current")) == os.path.basename(folder)
