"""Finds JupyterLab or Notebook. Every start waits for this, so it imports next to nothing.

front_end.py INTERFACE succeeds if this Python is new enough and has that one.
"""

import search_path  # isort: split

import importlib.util
import os
import sys


def app_in(package: str) -> str:
    spec = importlib.util.find_spec(package)
    for folder in (spec.submodule_search_locations if spec else None) or []:
        for name in ("labapp", "app", "notebookapp"):
            if os.path.exists(os.path.join(folder, name + ".py")):
                return package + "." + name
    return ""


def find_app(interface: str) -> str:
    """Returns the module that holds the wanted front end's main(), if there is one, without importing it."""
    wanted = {"lab": ["jupyterlab"], "notebook": ["notebook"]}.get(interface, ["jupyterlab", "notebook"])
    return next(filter(None, map(app_in, wanted)), "")


def package_of(app: str) -> str:
    return app.partition(".")[0]


def usable_app(interface: str) -> str:
    """Is find_app, but passes over one in the user's own folders that no longer works."""
    app = find_app(interface)
    if app and search_path.arrange(package_of(app)):
        import subprocess

        test = "import search_path as s; s.arrange({!a}); s.remove_job_modules(); import {}".format(
            package_of(app), app
        )
        if subprocess.call([sys.executable, "-Bc", test], cwd=search_path.JOB, stderr=subprocess.DEVNULL):
            search_path.arrange(strict=True)
            return find_app(interface)
    return app


if __name__ == "__main__":
    sys.exit(sys.version_info < (3, 6) or not usable_app(sys.argv[1]))
