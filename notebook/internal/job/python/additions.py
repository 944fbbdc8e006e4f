"""Keeps what %pip install has added for a profile intact, and in step with what the profile names.

As with pip by hand, the later install wins. A package that the profile has just begun to name replaces the
addition; one that the user installs after that is used, and the user is told at each start.
"""

import contextlib
import os
import re
import shutil
import subprocess
from typing import Callable, Dict, List

import cache
import contents
import installer
from status import note, say

CONFLICT = re.compile(r"^(\S+) \S+ has requirement .*, but you have (\S+) \S+$", re.MULTILINE)


def reconcile(env: str, named: Dict[str, str], layers: List[str], pip: Callable[[], installer.Pip]) -> None:
    """named has each package of the profile, with a text that changes with its requirement. layers hold them."""
    before, now = cache.read_record(env, "named"), dict(named, **{"": " ".join(layers)})
    packages = [installer.site_packages(env)]
    added = installer.installed(packages)
    profiles = installer.installed(list(map(installer.site_packages, layers))) if added else {}
    if added and named and now != before:
        if before is None:
            # With no record, the files' times give the order.
            built = os.stat(os.path.join(layers[-1], "pyvenv.cfg")).st_mtime
            new = [name for name in named if name in added and os.stat(added[name]).st_mtime < built]
        else:
            new = [name for name in named if name in added and before.get(name) != named[name]]
        remove(pip(), [added[name] for name in new])
        # What the profile's packages need must fit them too.
        kept = installer.installed(packages)
        complaints = pip().run("check") if kept else ""
        conflicts = [map(installer.normalise_name, pair) for pair in CONFLICT.findall(complaints)]
        wanting = {*named, *profiles} - set(kept)
        unfit = {needed for by, needed in conflicts if by in wanting}
        remove(pip(), [kept[name] for name in sorted(unfit & set(kept) - set(named))])
    if now != before:
        cache.write_record(env, "named", now)
    for name, info in installer.installed(packages).items():
        same = name in profiles and label(profiles[name]) == label(info)
        if name in named and (not same or os.path.exists(os.path.join(info, "direct_url.json"))):
            say("nbferry: {}, which you installed in a notebook, is used instead of the profile's".format(label(info)))
            note("added-package-wins", label(info))


def label(info: str) -> str:
    return "{} {}".format(os.path.basename(info).partition("-")[0], installer.version_of(info))


def remove(pip: installer.Pip, infos: List[str]) -> None:
    for info in infos:
        say("nbferry: {}, which you installed in a notebook, makes way for what the profile names".format(label(info)))
        pip.run("uninstall", "--yes", label(info).split()[0])
        if os.path.exists(info):
            # pip refuses one whose list of files has been purged.
            remove_by_name(info)


def remove_by_name(info: str) -> None:
    names = [label(info).split()[0], installer.normalise_name(label(info).split()[0])]
    with contextlib.suppress(OSError), open(os.path.join(info, "top_level.txt")) as file:
        names = file.read().split()
    for name in filter(str.isidentifier, names):
        shutil.rmtree(os.path.join(os.path.dirname(info), name), ignore_errors=True)
        with contextlib.suppress(OSError):
            os.remove(os.path.join(os.path.dirname(info), name + ".py"))
    shutil.rmtree(info)


def repair(env: str, pip: Callable[[], installer.Pip], options: List[str]) -> None:
    """Installs again the additions that have lost files. One that did not come from an index cannot be found again."""
    for info in contents.damaged(env, may_shrink=True):
        files = list(contents.files_of(env, info))
        say("nbferry: {}, which you installed in a notebook, has lost files".format(label(info)))
        try:
            if len(files) == 1 or any(path.endswith("direct_url.json") for path in files):
                raise subprocess.CalledProcessError(1, "pip")
            pip().install(options + ["--ignore-installed", "--no-deps", "--", label(info).replace(" ", "==")])
        except subprocess.CalledProcessError:
            say("nbferry: {}, which you installed in a notebook, has lost files".format(label(info)))
            note("added-package-damaged", label(info))
