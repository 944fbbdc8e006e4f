"""Is copied into each environment that nbferry keeps, where a .pth file runs it as Python starts.

It shows the environment the layers under it, and has it win over them and over PYTHONPATH, which
otherwise comes before every virtualenv. Only the folders that could shadow a package are moved.
"""

import os
import site
import sys

PTH = "nbferry-under.pth"
# Importing typing would slow every start of Python.
STACKED: "dict[str, set[str]]" = {}
MOVED: "list[object]" = []


def names_in(folder: str) -> "set[str]":
    try:
        return set(os.listdir(folder)) - {"__pycache__"}
    except OSError:
        return set()


def modules_of(names: "set[str]") -> "set[str]":
    return {name.partition(".")[0] for name in names} - {""}


def raise_editables(own: str, names: "set[str]") -> None:
    """An editable install would come after the lower layers, by the order of .pth files or as the last finder."""
    for name in sorted(names):
        if name.endswith(".pth") and name > PTH:
            site.addpackage(own, name, None)
    for finder in list(sys.meta_path):
        module = getattr(finder, "__module__", "")
        if module.startswith("__editable__") and finder not in MOVED:
            MOVED.append(finder)
            if not any(
                name in above for name in getattr(sys.modules[module], "MAPPING", ()) for above in STACKED.values()
            ):
                sys.meta_path.remove(finder)
                sys.meta_path.insert([getattr(f, "__name__", "") for f in sys.meta_path].index("PathFinder"), finder)


def stack(key: str, own: str, under: str) -> None:
    """A job's own variables beat under, which another job that shares the environment may rewrite."""
    pythonpath = os.environ.get("PYTHONPATH", "")
    # pip builds a package in sight of nothing but what that has asked for.
    if key in STACKED or "pip-build-env-" in pythonpath:
        return
    over = os.environ.get("NBFERRY_OVER_" + key)
    if over and over not in sys.path and own in sys.path:
        sys.path.insert(sys.path.index(own), over)
    names = names_in(own)
    raise_editables(own, names)
    STACKED[key] = modules_of(names)
    for folder in [os.path.abspath(folder) for folder in pythonpath.split(os.pathsep) if folder]:
        theirs = names_in(folder)
        rival = any(name.endswith("-info") for name in theirs) or STACKED[key] & modules_of(theirs)
        if folder in sys.path and (rival or folder in MOVED):
            MOVED.append(folder)
            sys.path.remove(folder)
            sys.path.append(folder)
    for folder in filter(None, os.environ.get("NBFERRY_UNDER_" + key, under).split(os.pathsep)):
        site.addsitedir(folder)
