"""Keeps what %pip install has added for a profile whole, and in step with what the profile names.

As with pip by hand, the later word wins. A package that the profile has just begun to name replaces the
addition; one that the user installs after that is used, and the user is told at each start.
"""

import os
import re
import subprocess
from typing import Callable, Dict, List

import cache
import contents
import installer
from status import note, say

CONFLICT = re.compile(r"^(\S+) \S+ has requirement .*, but you have (\S+) \S+$", re.MULTILINE)


def reconcile(env: str, named: Dict[str, str], built: str, pip: Callable[[], installer.Pip]) -> None:
    """named has each package of the profile, with words that change when what is asked of it does."""
    before = cache.recall(env, "named")
    added = installer.installed([installer.site_packages(env)])
    if before is None:
        # With no record, the order is told by the files' times.
        since = os.stat(os.path.join(built, "pyvenv.cfg")).st_mtime if built else 0
        new = {name for name in named if name not in added or os.stat(added[name]).st_mtime < since}
    else:
        new = {name for name in named if before.get(name) != named[name]}
    if added and new:
        remove(pip(), [added[name] for name in new if name in added])
        # What the profile's packages need must fit them too.
        kept = installer.installed([installer.site_packages(env)])
        conflicts = [map(installer.normal, pair) for pair in CONFLICT.findall(pip().ask("check") if kept else "")]
        profiles = {**named, **installer.installed([installer.site_packages(built)])}
        remove(pip(), sorted({kept[dep] for by, dep in conflicts if dep in kept and by in profiles and by not in kept}))
    if named != before:
        cache.remember(env, "named", named)
    for name, info in installer.installed([installer.site_packages(env)]).items():
        if name in named:
            say(
                "nbferry: {}, which you installed in a notebook, is used in the place of the profile's".format(
                    title(info)
                )
            )
            note("added-package-wins", title(info))


def title(info: str) -> str:
    return "{} {}".format(os.path.basename(info).partition("-")[0], installer.version_of(info))


def remove(pip: installer.Pip, infos: List[str]) -> None:
    for info in infos:
        say("nbferry: {}, which you installed in a notebook, makes way for what the profile names".format(title(info)))
        pip.ask("uninstall", "--yes", title(info).split()[0])
        if os.path.exists(info):
            raise subprocess.CalledProcessError(1, "pip")


def repair(env: str, pip: Callable[[], installer.Pip], options: List[str]) -> None:
    """Installs again the additions that have lost files. One that did not come from an index cannot be found again."""
    for info in contents.damaged(env, may_shrink=True):
        files = list(contents.files_of(env, info))
        say("nbferry: {}, which you installed in a notebook, has lost files".format(title(info)))
        try:
            if len(files) == 1 or any(path.endswith("direct_url.json") for path in files):
                raise subprocess.CalledProcessError(1, "pip")
            pip().install(options + ["--ignore-installed", "--no-deps", "--", title(info).replace(" ", "==")])
        except subprocess.CalledProcessError:
            note("added-package-damaged", title(info))
