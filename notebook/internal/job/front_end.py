"""Finds JupyterLab or Notebook. Every start waits for this, so it imports next to nothing.

front_end.py INTERFACE succeeds if this Python is new enough and has that one.
"""

import importlib.util
import os
import sys


def find_app(interface: str) -> str:
    """Returns the module that holds the wanted front end's main(), if there is one, without importing it."""
    if interface != "notebook" and importlib.util.find_spec("jupyterlab"):
        return "jupyterlab.labapp"
    spec = importlib.util.find_spec("notebook") if interface != "lab" else None
    for folder in (spec.submodule_search_locations if spec else None) or []:
        for name in ("app", "notebookapp"):
            if os.path.exists(os.path.join(folder, name + ".py")):
                return "notebook." + name
    return ""


if __name__ == "__main__":
    sys.exit(sys.version_info < (3, 6) or not find_app(sys.argv[1]))
