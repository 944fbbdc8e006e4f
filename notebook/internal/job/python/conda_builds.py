"""Finds or builds the environment of a conda file, which is on its input, and writes prepared.sh for the wrapper.

It is kept and shared as a virtualenv is, in a build of its own:

    BUILD/conda/        the environment
    BUILD/conda.files   MTIME PATH of each of conda's files, to tell them from the user's and to see what is lost

The job activates it, and environments.py then puts its layers on top.
"""

import search_path  # noqa: F401

# isort: split

import argparse
import contextlib
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from typing import Dict, List, Set

import cache
import contents
import installer
import shared_folder
from shared_folder import MISSING, Record, SharedFolder, Unusable
from status import matching, note, publish, say
from store import Store

LOGIN = re.compile(rb"(?<=://)[^/\s\"]*@|/t/[\w-]+(?=/)")
# A login node has no driver, and conda would then choose packages that use no GPU.
ASSUMED_CUDA = "12.9"


class CondaStore(Store):
    """The Python that runs this has no part in what is built."""

    def key_of(self, kind: str, key: List[str]) -> str:
        return cache.key_of([kind, platform.machine(), self.options.image] + key)

    def about(self, kind: str, holds: List[str]) -> Dict[str, str]:
        return dict(super().about(kind, holds), python="")


class CondaBuild:
    def __init__(self, options: argparse.Namespace, text: str) -> None:
        self.options, self.text, self.store = options, text, CondaStore(options)
        self.key = ["conda", text, options.gpus]
        listed = text.partition("dependencies:\n")[2].partition("\nvariables:")[0]
        self.holds = [item.strip("'\"") for item in re.findall(r"- (.+)", listed) if "://" not in item]

    def obtain(self) -> str:
        if self.options.shared:
            place = SharedFolder(self.options.shared)
            try:
                return self.shared(place)
            except (OSError, Unusable) as error:
                if self.options.only_shared:
                    sys.exit(1)
                say("nbferry: the shared environment in {} cannot be used, so you get your own".format(place.path))
                why = error.args[0] if isinstance(error, Unusable) else MISSING
                note("shared-env-unbuilt" if place.is_mine() else why, place.path)
        return self.store.obtain("built", self.key, self.holds, self.build, is_usable)

    def shared(self, place: SharedFolder) -> str:
        mark, about = self.store.key_of("built", self.key), self.store.about("shared", self.holds)
        try:
            builds = place.builds()
            fitting = sorted((at for at in builds if builds[at]["python"] == mark), key=lambda at: builds[at]["time"])
            for folder in reversed(fitting):
                if not (place.is_mine() and "retired" in os.listdir(folder)) and is_intact(folder, read_only=True):
                    if not self.options.only_shared:
                        shared_folder.remember(folder, about)
                    return folder
            raise Unusable(shared_folder.DAMAGED if fitting else shared_folder.UNFIT)
        except (OSError, Unusable):
            if not place.is_mine() or self.options.only_shared:
                raise

        def fill(folder: str) -> Record:
            self.build(folder)
            shared_folder.open_contents(folder)
            # No interpreter has this mark, so no job takes the build for a virtualenv.
            return {"python": mark, "modules": "", "items": "", "holds": about["holds"], "time": str(time.time())}

        return place.add(about, fill)

    def build(self, folder: str) -> None:
        self.store.step("install", self.options.name)
        if not self.options.program:
            raise NoConda
        prefix = os.path.join(folder, "conda")
        say("nbferry: making a conda environment in " + prefix)
        variables = installer.build_variables()
        for program in ("CONDA", "MAMBA"):
            # It is not one of the user's own, to be listed among those.
            variables.update({program + "_ALWAYS_YES": "true", program + "_REGISTER_ENVS": "false"})
        if self.options.gpus and not os.path.exists("/proc/driver/nvidia"):
            variables.setdefault("CONDA_OVERRIDE_CUDA", ASSUMED_CUDA)
        # In a file, a channel's password stays out of the process list.
        with tempfile.NamedTemporaryFile(suffix=".yml", dir=self.options.scratch) as file:
            file.write(os.fsencode(self.text + "\n"))
            file.flush()
            command = [self.options.program, "env", "create", "--prefix", prefix, "--file", file.name]
            # conda would draw its progress into the log. Told the same, mamba does not say why it fails.
            command += ["--quiet"] * (os.path.basename(self.options.program) == "conda")
            installer.run_shown(command, variables)
        unregister(prefix)
        for path in matching(prefix, "conda-meta", "*"):
            with open(path, "rb") as record:
                data = record.read()
            if LOGIN.search(data):
                cache.replace(path, os.fsdecode(LOGIN.sub(b"", data)))
        record_files(folder)
        cache.write_record(folder, "origin", {})


class NoConda(Exception):
    pass


def unregister(prefix: str) -> None:
    """For a program that has no setting for it."""
    path = os.path.expanduser("~/.conda/environments.txt")
    with contextlib.suppress(OSError), open(path, "rb") as file:
        lines = os.fsdecode(file.read()).splitlines(True)
        others = [line for line in lines if line.strip() not in (prefix, os.path.realpath(prefix))]
        if others != lines:
            cache.replace(os.path.realpath(path), "".join(others))


def record_files(build: str) -> None:
    lines, times = [], {}
    for folder, folders, names in os.walk(os.path.join(build, "conda")):
        folders[:] = [name for name in folders if name != "__pycache__"]
        within = os.path.relpath(folder, build)
        times[within] = contents.changed_at(folder)
        for name in names + [name for name in folders if os.path.islink(os.path.join(folder, name))]:
            lines.append("{} {}/{}\n".format(int(os.lstat(os.path.join(folder, name)).st_mtime), within, name))
    cache.replace(os.path.join(build, "conda.files"), "".join(lines))
    cache.write_record(build, "contents", times)


def is_intact(build: str, read_only: bool = False) -> bool:
    """As in contents.py, only a folder whose time has changed is listed."""
    before = cache.read_record(build, "contents") or {}
    now = {folder: contents.changed_at(os.path.join(build, folder)) for folder in before}
    if before and now == before:
        return True
    listings: Dict[str, Set[str]] = {}
    try:
        with open(os.path.join(build, "conda.files"), "rb") as file:
            for line in file:
                folder, name = os.path.split(os.fsdecode(line[:-1]).partition(" ")[2])
                if folder not in before or before[folder] != now[folder]:
                    if folder not in listings:
                        listings[folder] = set(os.listdir(os.path.join(build, folder)))
                    if name not in listings[folder]:
                        return False
    except OSError:
        return False
    if not read_only:
        cache.write_record(build, "contents", now)
    return True


def is_usable(build: str) -> bool:
    if is_intact(build):
        return True
    say("nbferry: the environment in {} has lost files, so it is built again".format(build))
    return False


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in "job-id node scratch profile fresh image shared only-shared name program gpus".split():
        parser.add_argument("--" + name, required=True)
    build = CondaBuild(parser.parse_args(), os.fsdecode(sys.stdin.buffer.read()))
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        prefix = os.path.join(build.obtain(), "conda")
    except NoConda:
        say("nbferry: there is no conda, mamba or micromamba to build {} with".format(build.options.name))
        publish(dict(build.store.status, ending="no-conda"))
        return 1
    except (OSError, subprocess.CalledProcessError) as error:
        return build.store.fail(error, subject=build.options.name, ending="conda")
    say("nbferry: using the environment in " + prefix)
    with open(os.path.join(build.options.scratch, "prepared.sh"), "wb") as file:
        file.write(os.fsencode("nbf_resolved_path={}\n".format(shlex.quote(prefix))))
    return 0


if __name__ == "__main__":
    sys.exit(main())
