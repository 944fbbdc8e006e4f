"""Keeps built environments, so that neither two builds at once nor a killed one can break them.

A virtualenv cannot be moved, and locks do not work on every cluster's file system. So each
build has a folder of its own, and is used only once the link "current" leads to it. Making
a link is atomic, and fails if another build was first.

    envs/KEY/current -> build.XXXX
    envs/KEY/build.XXXX/            the virtualenv
    envs/KEY/build.XXXX/users/      a link to the folder of each job that builds or uses it
    envs/KEY/build.XXXX/*.json      what it held and was built from, to tell whether it is still usable
    envs/KEY/build.XXXX/unfinished  there while it is built, so that half a package is not taken for the user's
    envs/KEY/about                  KEY=VALUE lines, for listing
    envs/KEY/profile.XXXX           the name of a profile that has used it

A job that has no room for its link renames the file "uses+" in its own folder to "uses+build.XXXX+".
"""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from typing import Callable, Dict, List, Optional

import status
from status import JOB, OWN, SESSION, is_alive, matching, note, say

ROOT = os.path.join(os.path.dirname(os.path.dirname(SESSION)), "envs")
# A job that died leaves no ending. One that has written no status for this long is not just suspended.
DEAD_SECONDS = 14 * 24 * 3600
# A new build's folder is without a user for a moment, and NFS may hide the link for longer.
GRACE_SECONDS = 120

# Each is given a build's folder.
Builder = Callable[[str], None]
Check = Callable[[str], bool]


def key_of(parts: List[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:10]


def obtain(key: str, about: Dict[str, str], build: Builder, is_usable: Check) -> str:
    """Returns the folder of a complete environment, which build has filled now or in an earlier job."""
    home = os.path.join(ROOT, key)
    sweep()
    os.makedirs(home, exist_ok=True)
    found = current(home, is_usable) or add(home, about, build, is_usable)
    # On a full disk, an environment that is there can still be used.
    try:
        mark_used(found)
    except OSError:
        mark_used_by_rename(found)
    with contextlib.suppress(OSError):
        write_about(home, about)
    return found


def current(home: str, is_usable: Check) -> Optional[str]:
    link = os.path.join(home, "current")
    if "current" not in os.listdir(home):  # This sees through NFS's cache.
        return None
    with contextlib.suppress(FileNotFoundError):
        folder = os.path.join(home, os.readlink(link))
        if is_usable(folder):
            return folder
        if is_current(folder):
            os.remove(link)
    return None


def add(home: str, about: Dict[str, str], build: Builder, is_usable: Check) -> str:
    folder = tempfile.mkdtemp(prefix="build.", dir=home)
    found = None
    try:
        mark_used(folder)
        write_about(home, about)
        build(folder)
        found = current(home, is_usable) or folder
        if found == folder:
            try:
                os.symlink(os.path.basename(folder), os.path.join(home, "current"))
            except FileExistsError:
                found = current(home, is_usable) or folder
        return found
    finally:
        if found != folder:
            # No other job has used it.
            shutil.rmtree(folder, ignore_errors=True)


def write_about(home: str, about: Dict[str, str]) -> None:
    lines = "".join("{}={}\n".format(key, about[key].replace("\n", " ")) for key in about)
    replace(os.path.join(home, "about"), lines)
    # Additions belong to one profile, which about names as it is called now.
    if about["kind"] != "added":
        replace(os.path.join(home, "profile." + key_of([about["profile"]])), about["profile"])
        return
    for path in matching(home, "profile.*"):
        os.remove(path)


def replace(path: str, text: str) -> None:
    """Each job has a draft of its own, as another may be writing the same file."""
    status.replace(path, os.fsencode(text), draft=os.path.join(os.path.dirname(path), ".new." + key_of([OWN])))


def read_record(env: str, name: str) -> Optional[Dict[str, str]]:
    try:
        with open(os.path.join(env, name + ".json")) as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def write_record(env: str, name: str, facts: Dict[str, str]) -> None:
    """On a full disk it does nothing, and the next job finds them out again."""
    with contextlib.suppress(OSError):
        replace(os.path.join(env, name + ".json"), json.dumps(facts))


def mark_used(folder: str) -> None:
    users = os.path.join(folder, "users")
    os.makedirs(users, exist_ok=True)
    for link in matching(users, "*"):
        if os.path.islink(link) and not os.path.islink(users) and not is_running(link):
            with contextlib.suppress(FileNotFoundError):
                os.remove(link)
    with contextlib.suppress(FileExistsError):
        os.symlink(OWN, os.path.join(users, os.path.basename(SESSION) + "-" + os.path.basename(OWN)))


def mark_used_by_rename(folder: str) -> None:
    for path in matching(JOB, "uses+*"):
        with contextlib.suppress(OSError):
            os.rename(path, path + os.path.basename(folder) + "+")


def users_of(folder: str) -> List[str]:
    renamed = matching(os.path.dirname(ROOT), "sessions", "*", "*", "uses*+" + os.path.basename(folder) + "+*")
    return matching(folder, "users", "*") + [os.path.dirname(path) for path in renamed]


def is_running(job: str) -> bool:
    """The login node's side of this is is_running in environments.sh."""
    return is_alive(job, DEAD_SECONDS) and not os.path.exists(os.path.join(job, "..", "closed"))


def sweep() -> None:
    """Removes the builds that were cut off or replaced, once no job uses them."""
    for folder in matching(ROOT, "*", "build.*"):
        with contextlib.suppress(OSError):
            if os.path.islink(os.path.dirname(folder)) or is_current(folder) or holds_additions(folder):
                continue
            users = users_of(folder)
            if not users and time.time() - os.stat(folder).st_mtime < GRACE_SECONDS:
                continue
            # In this order, since a build is linked before its job ends.
            if not any(map(is_running, users)) and not is_current(folder):
                remove(folder)


def holds_additions(folder: str) -> bool:
    """Only the user removes what %pip has installed, even once a purge has taken the link to it."""
    with contextlib.suppress(FileNotFoundError), open(os.path.join(os.path.dirname(folder), "about"), "rb") as file:
        if b"kind=added\n" in file.readlines():
            return bool(matching(folder, "lib", "*", "site-packages", "*-info"))
    return False


def remove(folder: str) -> None:
    """clearing.sh tells what is the user's in a build, here as on the login node."""
    script = 'source "$0" && nbf_remove_build "$1" && printf %s "$nbf_moved"'
    inside = "1" * os.path.exists(os.path.join(OWN, "outside.sh"))
    variables = {"PATH": os.pathsep.join([os.environ.get("PATH", ""), "/usr/bin", "/bin"]), "nbf_inside": inside}
    command = ["bash", "--norc", "-c", script, os.path.join(JOB, "clearing.sh"), folder]
    moved = os.fsdecode(subprocess.run(command, stdout=subprocess.PIPE, env=variables, check=False).stdout)
    if moved:
        say("nbferry: files that you changed in an earlier environment are now in " + moved)
        note("edits-moved", moved)


def is_current(folder: str) -> bool:
    home = os.path.dirname(folder)
    return "current" in os.listdir(home) and os.readlink(os.path.join(home, "current")) == os.path.basename(folder)
