"""Is copied into each environment that nbferry keeps, where a .pth file runs it as Python starts.

It shows the environment the layers under it, and has it win over PYTHONPATH, which otherwise comes
before every virtualenv. Only the folders that could shadow a package are moved.
"""

import os
import site
import sys

STACKED = [""]
MOVED = [""]


def names_in(folder: str) -> "set[str]":
    try:
        return set(os.listdir(folder)) - {"__pycache__"}
    except OSError:
        return set()


def stack(key: str, own: str, under: str) -> None:
    """A job's own variables beat under, which another job that shares the environment may rewrite."""
    pythonpath = os.environ.get("PYTHONPATH", "")
    # pip builds a package in sight of nothing but what that has asked for.
    if key in STACKED or "pip-build-env-" in pythonpath:
        return
    STACKED.append(key)
    over = os.environ.get("NBFERRY_OVER_" + key)
    if over and over not in sys.path and own in sys.path:
        sys.path.insert(sys.path.index(own), over)
    modules = {name.partition(".")[0] for name in names_in(own)} - {""} if pythonpath else set()
    for folder in [os.path.abspath(folder) for folder in pythonpath.split(os.pathsep) if folder]:
        rival = any(name.endswith("-info") or name.partition(".")[0] in modules for name in names_in(folder))
        if folder in sys.path and (rival or folder in MOVED):
            MOVED.append(folder)
            sys.path.remove(folder)
            sys.path.append(folder)
    for folder in filter(None, os.environ.get("NBFERRY_UNDER_" + key, under).split(os.pathsep)):
        site.addsitedir(folder)
