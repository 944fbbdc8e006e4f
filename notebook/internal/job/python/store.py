"""Gives a job its layers: kept ones from the cache, or with --fresh its own, each stacked on those under it."""

import argparse
import contextlib
import os
import platform
import signal
import sys
from typing import Dict, List

import cache
import installer
import layers
import private_links
from installer import site_packages
from status import publish, say

PTH_LINE = "import nbferry_layers; nbferry_layers.stack({!a}, {!a}, {!a})\n"


class Store:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.status = {"job": options.job_id, "node": options.node, "step": "environment", "subject": ""}
        # The variables that the rest of the job is to have.
        self.exports: Dict[str, str] = {}

    def step(self, step: str, subject: str = "") -> None:
        subject = private_links.shown(subject)
        if (step, subject) != (self.status["step"], self.status["subject"]):
            self.status.update(step=step, subject=subject)
            publish(self.status)

    def fail(self, error: Exception, **status: str) -> int:
        """Returns the exit code of a build that has failed. One that was killed publishes no ending."""
        code = getattr(error, "returncode", 1)
        if code in (-signal.SIGKILL, -signal.SIGTERM):
            return 128 - code
        if isinstance(error, OSError):
            say("nbferry: {}".format(error))
        publish(dict(self.status, **status))
        return 1

    def key_of(self, kind: str, key: List[str]) -> str:
        python = [os.path.realpath(sys.executable), sys.version, platform.machine()] + self.options.image.split()
        return cache.key_of([kind] + python + key)

    def about(self, kind: str, holds: List[str]) -> Dict[str, str]:
        return {
            "kind": kind,
            "profile": self.options.profile,
            "python": platform.python_version(),
            "holds": " ".join(holds)[:1000],
        }

    def obtain(self, kind: str, key: List[str], holds: List[str], build: cache.Builder, is_usable: cache.Check) -> str:
        def build_marked(folder: str) -> None:
            os.makedirs(folder, exist_ok=True)
            mark = os.path.join(folder, "unfinished")
            open(mark, "w").close()
            build(folder)
            os.remove(mark)

        if not self.options.fresh:
            try:
                return cache.obtain(self.key_of(kind, key), self.about(kind, holds), build_marked, is_usable)
            except OSError as error:
                if kind != "added":
                    raise
                say("nbferry: what you install in this job will not be kept: {}".format(error))
        folder = os.path.join(self.options.scratch, kind + "." + cache.key_of(key))
        build_marked(folder)
        return folder

    def pip(self, env: str, variables: Dict[str, str]) -> installer.Pip:
        return installer.Pip(env, dict(variables, **self.exports), lambda at: self.step("install", at))

    def export_lower_layers(self, env: str, folders: List[str]) -> None:
        """Is set_lower_layers for this job alone, and writes nothing."""
        self.exports["NBFERRY_UNDER_" + cache.key_of([env])] = os.pathsep.join(folders)

    def lower_layers(self, env: str) -> List[str]:
        return list(filter(None, self.exports.get("NBFERRY_UNDER_" + cache.key_of([env]), "").split(os.pathsep)))

    def set_lower_layers(self, env: str, folders: List[str]) -> None:
        """Shows these packages to env, under its own."""
        self.export_lower_layers(env, folders)
        key, packages, joined = cache.key_of([env]), site_packages(env), os.pathsep.join(folders)
        with open(layers.__file__) as file:
            update(os.path.join(packages, "nbferry_layers.py"), file.read())
        update(os.path.join(packages, layers.PTH), PTH_LINE.format(key, packages, joined))


def update(path: str, text: str) -> None:
    with contextlib.suppress(OSError), open(path) as file:
        if file.read() == text:
            return
    cache.replace(path, text)
