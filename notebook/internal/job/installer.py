"""Makes virtualenvs and runs pip in them, telling which package it is at."""

import contextlib
import glob
import os
import re
import select
import shutil
import subprocess
import sys
from typing import Callable, List

from status import say

FETCHING = re.compile(r"(?:Collecting (?!\w+\+)|Processing \S*/(?=\S+\.whl))([A-Za-z0-9][\w.-]*?)(?:-\d|[^\w.-]|$)")
INSTALLING = "Installing collected packages: "


def python_of(env: str) -> str:
    return os.path.join(env, "bin", "python")


def site_packages(env: str) -> str:
    return glob.glob(os.path.join(glob.escape(env), "lib", "*", "site-packages"))[0]


def make_virtualenv(env: str) -> None:
    # Sites that have virtualenv set it up to seed from their own wheels.
    if not shutil.which("virtualenv") or subprocess.call(["virtualenv", "--no-download", "-p", sys.executable, env]):
        subprocess.check_call([sys.executable, "-m", "venv", env])


def has_wheelhouse(python: str) -> bool:
    """Reports whether pip is set to look in a folder of the site's."""
    listing = subprocess.run([python, "-m", "pip", "config", "list"], stdout=subprocess.PIPE, check=False).stdout
    places = " ".join(re.findall(r"find-links=(.*)", os.fsdecode(listing))).replace("\\n", " ").replace("'", "")
    return any(os.path.isdir(re.sub("^file://", "", place)) for place in places.split())


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def install(env: str, arguments: List[str], progress: Callable[[str], None]) -> None:
    command = [python_of(env), "-m", "pip", "install", "--disable-pip-version-check", "--retries=1"]
    say("nbferry: pip install " + " ".join(arguments))
    reader, writer = os.pipe()
    settings = dict(os.environ, PIP_USER="false", PYTHONUNBUFFERED="1")
    pip = subprocess.Popen(command + arguments, stdout=writer, env=settings)
    os.close(writer)
    try:
        follow(reader, site_packages(env), progress)
    except BaseException:
        pip.kill()
        raise
    finally:
        pip.wait()
    if pip.returncode:
        raise subprocess.CalledProcessError(pip.returncode, "pip")


def follow(reader: int, packages: str, progress: Callable[[str], None]) -> None:
    """Passes pip's output on. In its longest phase pip says nothing, so the folder is watched instead."""
    order: List[str] = []
    rest = b""
    while True:
        if select.select([reader], [], [], 0.5)[0]:
            chunk = os.read(reader, 65536)
            if not chunk:
                return
            with contextlib.suppress(OSError):
                os.write(1, chunk)
            *lines, rest = (rest[-65536:] + chunk).split(b"\n")
            for line in map(os.fsdecode, lines):
                fetching = FETCHING.match(line)
                if fetching:
                    progress(fetching.group(1))
                elif line.startswith(INSTALLING):
                    order = line[len(INSTALLING) :].strip().split(", ")
        if order:
            done = {normal(name.split("-")[0]) for name in os.listdir(packages) if name.endswith("-info")}
            at = next((i for i, name in enumerate(order) if normal(name) not in done), len(order) - 1)
            progress("{} ({}/{})".format(order[at], at + 1, len(order)))
