"""Makes virtualenvs and runs pip in them, telling which package it is at."""

import ast
import contextlib
import os
import re
import select
import shutil
import subprocess
import sys
import sysconfig
from typing import Callable, Dict, List

import private_links
import search_path
from status import matching, say

FETCHING = re.compile(r"(?:Collecting (?!\w+\+)|Processing \S*/(?=\S+\.whl))([A-Za-z0-9][\w.-]*?)(?:-\d|[^\w.-]|$)")
SECTIONS = ("global", "install", ":env:")
# pip passes over an empty value, so that an earlier section's holds.
SETTING = re.compile(r"""^({})\.([\w-]+)=('.+'|".+")$""".format("|".join(SECTIONS)), re.MULTILINE)
INSTALLING = "Installing collected packages: "
PIP = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'


def python_of(env: str) -> str:
    return os.path.join(env, "bin", "python")


def site_packages(env: str) -> str:
    return matching(env, "lib", "*", "site-packages")[0]


def normalise_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def installed(folders: List[str]) -> Dict[str, str]:
    """Returns the folder that describes each package, by the package's name. The first of the folders wins."""
    found: Dict[str, str] = {}
    for folder in folders:
        with contextlib.suppress(OSError):
            for entry in sorted(os.listdir(folder)):
                if entry.endswith((".dist-info", ".egg-info")):
                    name = entry.rpartition(".")[0].partition("-")[0]
                    found.setdefault(normalise_name(name), os.path.join(folder, entry))
    return found


def version_of(info: str) -> str:
    return (os.path.basename(info).rpartition(".")[0].split("-") + [""])[1]


def build_variables() -> Dict[str, str]:
    """Returns the variables for a build, which is shared and kept, and so must not depend on the user's PYTHONPATH."""
    folders = [folder for folder in search_path.PYTHONPATH if not search_path.belongs_to_user(folder)]
    return dict(os.environ, PYTHONPATH=os.pathsep.join(folders))


def bundled_pip() -> List[str]:
    """Returns the wheel of the pip that comes with Python, from which it can run."""
    folders = [os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), "/usr/share/python-wheels"]
    return [wheel for folder in folders for wheel in matching(folder, "pip-*.whl")][:1]


def has_recent_pip(env: str) -> bool:
    """Reports whether its pip is as new as the one that this Python came with."""

    def release(path: str) -> List[int]:
        return [int(number) for number in re.findall(r"\d+", version_of(path))[:2]]

    seeded = matching(env, "lib", "*", "site-packages", "pip-*.dist-info")
    own = [wheel for wheel in bundled_pip() if "ensurepip" in wheel]
    return bool(seeded and own) and release(seeded[0]) >= release(own[0])


def make_virtualenv(env: str) -> None:
    # virtualenv would otherwise leave processes behind that try to download a newer pip, for seconds of CPU time.
    variables = dict(build_variables(), VIRTUALENV_NO_PERIODIC_UPDATE="1")
    # Sites that have virtualenv set it up to seed from their own wheels.
    if shutil.which("virtualenv"):
        make = ["virtualenv", "--no-download", "-p", sys.executable, env]
        # One that is older than this Python seeds a pip that cannot run.
        test = [python_of(env), "-m", "pip", "freeze"]
        with contextlib.suppress(subprocess.CalledProcessError):
            subprocess.check_call(make, env=variables)
            if not has_recent_pip(env):
                subprocess.check_call(test, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            return
        say("nbferry: this virtualenv does not work with this Python, so Python's own venv is used")
        for made in ("bin", "lib"):
            shutil.rmtree(os.path.join(env, made), ignore_errors=True)
    subprocess.check_call([sys.executable, "-m", "venv", env], env=variables)


def make_layer(env: str) -> None:
    """Makes a virtualenv at once. It has no pip of its own, and runs the one under it."""
    import venv  # Not at the top, where every start would wait for it.

    venv.EnvBuilder(symlinks=True).create(env)
    for name in ("pip", "pip3"):
        with open(os.path.join(env, "bin", name), "w") as file:
            file.write(PIP)
        os.chmod(file.name, 0o755)


def repair_layer(env: str) -> bool:
    """Puts back what a purge has taken of a layer's own files, and reports whether there still is a layer."""
    paths = [os.path.join(env, name) for name in ("pyvenv.cfg", "bin/python", "bin/python3", "bin/pip", "bin/pip3")]
    if not matching(env, "lib", "*", "site-packages"):
        return False
    if not all(map(os.path.exists, paths)):
        for link in filter(os.path.islink, matching(env, "bin", "python*")):
            os.remove(link)
        make_layer(env)
    return True


def must_compile() -> bool:
    """Compiling takes half of an install, and most of it is never imported. So Python is left to do it, if it may."""
    return bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))


def run_shown(command: List[str], variables: Dict[str, str], text: str = "") -> None:
    """Runs a program with that input, and passes its output on with no login in its links."""
    import tempfile

    with tempfile.TemporaryFile() as given:
        given.write(os.fsencode(text))
        given.seek(0)
        process = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables
        )
    with process:
        try:
            for line in process.stdout or []:
                say(private_links.shown(os.fsdecode(line.rstrip())))
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command[0])


class Pip:
    """pip in one environment, with the user's own settings."""

    def __init__(self, env: str, variables: Dict[str, str], progress: Callable[[str], None]) -> None:
        self.env, self.progress = env, progress
        self.variables = dict(variables, PIP_USER="false", PYTHONUNBUFFERED="1", PIP_DISABLE_PIP_VERSION_CHECK="1")
        listed = SETTING.findall(self.run("config", "list"))
        # A later section beats an earlier one.
        listed.sort(key=lambda setting: SECTIONS.index(setting[0]))
        self.settings: Dict[str, str] = {name: ast.literal_eval(value) for _, name, value in listed}

    def run(self, *arguments: str) -> str:
        command = [python_of(self.env), "-m", "pip", *arguments]
        # A pip that is set to be quiet lists nothing.
        variables = dict(self.variables, PIP_QUIET="0")
        return os.fsdecode(subprocess.run(command, stdout=subprocess.PIPE, env=variables, check=False).stdout)

    def is_offline(self) -> bool:
        """Reports whether pip has a wheelhouse and no index in reach. It would wait for one again at each package."""
        import socket
        import urllib.parse
        import urllib.request

        proxied = "proxy" in self.settings or {"http", "https", "all"} & set(urllib.request.getproxies())
        without_index = self.settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
        if "find-links" not in self.settings or proxied or without_index:
            return False
        indexes = self.settings.get("index-url", "https://pypi.org") + " " + self.settings.get("extra-index-url", "")
        for index in map(urllib.parse.urlsplit, indexes.split()):
            with contextlib.suppress(OSError, ValueError):
                if index.hostname:
                    port = index.port or (443 if index.scheme == "https" else 80)
                    socket.create_connection((index.hostname, port), float(self.settings.get("timeout", 15))).close()
                return False
        return True

    def install(self, arguments: List[str]) -> None:
        # These would put the packages somewhere else than the environment.
        own = ["--{}=".format(name) for name in ("target", "prefix") if name in self.settings]
        own += ["--root=/"] * ("root" in self.settings) + ["--retries=1"] * ("retries" not in self.settings)
        own += ["--no-compile"] * (not must_compile())
        say("nbferry: pip install " + private_links.shown(" ".join(arguments)))
        reader, writer = os.pipe()
        command = [python_of(self.env), "-m", "pip", "install"] + own + arguments
        command, variables = private_links.python_command(command, self.variables)
        pip = subprocess.Popen(command, stdout=writer, env=variables)
        os.close(writer)
        try:
            follow(reader, site_packages(self.env), self.progress)
        except BaseException:
            pip.kill()
            raise
        finally:
            pip.wait()
            os.close(reader)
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
            done = installed([packages])
            at = next((i for i, name in enumerate(order) if normalise_name(name) not in done), len(order) - 1)
            progress("{} ({}/{})".format(order[at], at + 1, len(order)))
