"""Finds the app's package. Every start waits for this, so it imports next to nothing.

front_end.py MODULES succeeds if this Python is new enough and has one of them. They have spaces between them.
"""

import search_path  # isort: split

import importlib.util
import os
import sys


def exists(module: str) -> bool:
    package, *path = module.split(".")
    spec = importlib.util.find_spec(package)
    folders = (spec.submodule_search_locations if spec else None) or []
    return any(os.path.exists(os.path.join(folder, *path) + ".py") for folder in folders)


def find_app(modules: str) -> str:
    """Returns the first of them that is there, if any is, without importing it."""
    return next(filter(exists, modules.split()), "")


def package_of(app: str) -> str:
    return app.partition(".")[0]


def usable_app(modules: str) -> str:
    """Is find_app, but passes over one in the user's own folders that no longer works."""
    app = find_app(modules)
    if app and search_path.arrange(package_of(app)):
        import subprocess

        test = "import search_path as s; s.arrange({!a}); s.remove_job_modules(); import {}".format(
            package_of(app), app
        )
        if subprocess.call([sys.executable, "-Bc", test], cwd=search_path.JOB, stderr=subprocess.DEVNULL):
            search_path.arrange(strict=True)
            return find_app(modules)
    return app


if __name__ == "__main__":
    sys.exit(sys.version_info < (3, 6) or not usable_app(sys.argv[1]))
