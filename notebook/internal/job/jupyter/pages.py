"""Shows Jupyter its own pages and extensions, where it runs from another prefix than the one it is installed in.

That is so in a virtualenv with --system-site-packages, and for a Jupyter that a module puts on PYTHONPATH.
"""

import importlib
import importlib.util
import json
import os
import sys


def folder_of(package: str) -> str:
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin or "") if spec else ""


def prefix_of(package: str) -> str:
    """Returns the nearest folder above a package that has share/jupyter."""
    folder = folder_of(package)
    for _ in range(5):
        folder = os.path.dirname(folder)
        if folder and os.path.isdir(os.path.join(folder, "share", "jupyter")):
            return folder
    return ""


def has_lab_pages(folder: str) -> bool:
    """Reports whether a folder has JupyterLab's pages, built for this major version."""
    static = os.path.join(folder, "static")
    try:
        with open(os.path.join(static, "package.json"), encoding="utf-8") as file:
            built = str(json.load(file)["jupyterlab"]["version"])
        wanted = str(importlib.import_module("jupyterlab").__version__)
    except (OSError, ValueError, KeyError, ImportError):
        return False
    return built.partition(".")[0] == wanted.partition(".")[0] and os.path.exists(os.path.join(static, "index.html"))


def add_prefix_paths(package: str) -> None:
    prefix = prefix_of(package)
    if prefix and not os.path.samefile(prefix, sys.prefix):
        paths = importlib.import_module("jupyter_core.paths")
        paths.ENV_JUPYTER_PATH.append(os.path.join(prefix, "share", "jupyter"))
        paths.ENV_CONFIG_PATH.append(os.path.join(prefix, "etc", "jupyter"))


def set_lab_folder() -> None:
    """The package's own folder is the last resort: it has the core's pages too."""
    if not folder_of("jupyterlab") or has_lab_pages(importlib.import_module("jupyterlab.commands").get_app_dir()):
        return
    for folder in (os.path.join(prefix_of("jupyterlab"), "share", "jupyter", "lab"), folder_of("jupyterlab")):
        if has_lab_pages(folder):
            os.environ["JUPYTERLAB_DIR"] = folder
            return
