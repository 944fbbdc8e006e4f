"""Keeps what has piled up in ~/.local and on PYTHONPATH from shadowing what Jupyter and nbferry import.

Every program here imports this first, and it imports only what Python has loaded by then. It changes
sys.path and not the variables, so kernels, terminals and shells still get the user's own.
"""

import os
import site
import sys

JOB = os.path.dirname(os.path.abspath(__file__))
# As Python made it.
ORIGINAL = [folder for folder in sys.path if os.path.abspath(folder) != JOB]
PYTHONPATH = [os.path.abspath(folder) for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
USER_SITE = site.getusersitepackages()


def belongs_to_user(folder: str) -> bool:
    """Reports whether a folder is the user's own or meant for another Python, unlike one that a module has added."""
    if folder == USER_SITE:
        return True
    if folder not in PYTHONPATH and folder != os.getcwd():
        return False
    versions = [part for part in folder.split(os.sep) if part.startswith(("python2.", "python3."))]
    if versions and not versions[-1].startswith("python{}.{}".format(*sys.version_info)):
        return True
    try:
        return os.stat(folder).st_uid == os.getuid()
    except OSError:
        return True


def has_package(folder: str, package: str) -> bool:
    return os.path.exists(os.path.join(folder, package, "__init__.py"))


def arrange(package: str = "", strict: bool = False) -> bool:
    """Puts the user's folders last, but for one that has the only copy of package. Reports whether there is such a one.

    With strict the user's folders are left out, and the rest of PYTHONPATH comes last unless package is there.
    """
    last = [folder for folder in ORIGINAL if belongs_to_user(folder)]
    holders = [folder for folder in ORIGINAL if package and has_package(folder, package)]
    needed = bool(holders) and all(folder in last for folder in holders)
    if needed:
        last.remove(USER_SITE if USER_SITE in holders else holders[0])
    first = [folder for folder in ORIGINAL if folder not in last]
    if strict:
        elsewhere = any(folder in first and folder not in PYTHONPATH for folder in holders)
        last = [folder for folder in first if folder in PYTHONPATH and elsewhere]
        first = [folder for folder in first if folder not in last]
    sys.path[:] = [JOB] * (JOB in sys.path) + first + last
    return needed


def remove_job_modules() -> None:
    """Keeps this folder's modules from shadowing any that are imported later."""
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != JOB]
    for name, module in list(sys.modules.items()):
        if name != "__main__" and os.path.dirname(getattr(module, "__dict__", {}).get("__file__") or "") == JOB:
            del sys.modules[name]


sys.path[:] = [JOB] + ORIGINAL
arrange()
