"""Finds or builds the Python environments of a job, and writes prepared.sh for the wrapper.

It runs in the Python that the modules, set-up lines or the user's own environment give.
A kernel sees up to three layers, of which the first wins:

    added   what %pip install has put there, kept for the profile
    built   the packages that were asked for, and Jupyter if there was none; shared by equal requests
    base    this Python's own packages, where it is the user's or the site's Jupyter comes with it

pip never removes a package from outside the virtualenv that it runs in, so only the first
layer can change. An environment of the user's own, with nothing asked on top, is the kernel itself.

A lean job needs no Jupyter. It takes what a notebook has built, and otherwise builds only what was asked for.
"""

import argparse
import glob
import importlib.util
import json
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
from typing import Callable, Dict, List

import cache
import installer
import requirements
from installer import python_of
from status import JOB, publish, say

# A job's own value beats the one in the file, which another job of the same profile may rewrite.
UNDERLAY = (
    "import os, site; "
    "list(map(site.addsitedir, filter(None, os.environ.get({name!a}, {folders!a}).split(os.pathsep))))\n"
)
FETCHED = re.compile(r"(-e|--editable|[^-]).*://")
PIP = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'


class Preparation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.status = {"job": options.job_id, "node": options.node, "step": "environment", "subject": ""}
        self.exports: Dict[str, str] = {}
        self.programs: List[str] = []
        self.kernel = sys.executable

    def step(self, step: str, subject: str = "") -> None:
        if (step, subject) != (self.status["step"], self.status["subject"]):
            self.status.update(step=step, subject=subject)
            publish(self.status)

    def prepare(self) -> str:
        """Returns the Python that has Jupyter."""
        server: str = self.options.server
        lines = self.requirement_lines()
        asked = bool(self.options.packages or any(lines))
        base = own_packages() if self.options.own or self.options.image or server else []
        if self.options.own and not asked and self.options.lean:
            return server
        if self.options.own and not asked:
            borrowed = []
            if not server:
                say("nbferry: your environment has no Jupyter, so it is the kernel of one that nbferry keeps")
                built = self.built([], [])
                server, borrowed = python_of(built), [installer.site_packages(built)]
            self.register_kernel(sys.executable, borrowed)
            return server
        if self.options.lean and not asked and not server and not self.is_built(base, lines):
            base = own_packages()
        elif asked or not server:
            built = self.built(base, lines)
            server, base = server or python_of(built), [installer.site_packages(built)]
            self.programs.append(os.path.join(built, "bin"))
        elif not importlib.util.find_spec("ipykernel") and server != sys.executable:
            # The site's Jupyter has a Python of its own, which is then the kernel's too.
            os.execv(server, [server, "-B"] + sys.argv)
        elif has_own_kernel():
            return server
        added = self.added(base)
        self.programs.insert(0, os.path.join(added, "bin"))
        self.exports["VIRTUAL_ENV"] = added
        self.register_kernel(python_of(added), [])
        return server

    def requirement_lines(self) -> List[str]:
        sent = os.path.join(JOB, "requirements.txt")
        lines = requirements.read(self.options.requirements) if self.options.requirements else []
        return lines + (requirements.read(sent, os.getcwd()) if os.path.exists(sent) else [])

    def key_of(self, kind: str, key: List[str]) -> str:
        python = [os.path.realpath(sys.executable), sys.version, platform.machine()] + self.options.image.split()
        return cache.key_of([kind] + python + key)

    def obtain(self, kind: str, key: List[str], holds: List[str], build: Callable[[str], None]) -> str:
        about = {
            "kind": kind,
            "profile": self.options.profile,
            "python": platform.python_version(),
            "holds": " ".join(holds)[:1000],
        }
        if not self.options.fresh:
            try:
                return cache.obtain(self.key_of(kind, key), about, build)
            except OSError as error:
                if kind != "added":
                    raise
                say("nbferry: what you install in this job will not be kept: {}".format(error))
        folder = os.path.join(self.options.scratch, kind)
        build(folder)
        return folder

    def with_jupyter(self) -> List[str]:
        options = self.options
        jupyter = "ipykernel" if options.server else "notebook" if options.interface == "notebook" else "jupyterlab"
        return [*options.packages, jupyter]

    def is_built(self, base: List[str], lines: List[str]) -> bool:
        """Reports whether a notebook with this request has built its environment."""
        key = self.key_of("built", built_key(base, self.with_jupyter() + lines))
        return not self.options.fresh and os.path.exists(python_of(os.path.join(cache.ROOT, key, "current")))

    def built(self, base: List[str], lines: List[str]) -> str:
        wanted = self.options.packages if self.options.lean and not self.is_built(base, lines) else self.with_jupyter()

        def build(folder: str) -> None:
            self.step("virtualenv")
            say("nbferry: making a virtualenv in " + folder)
            installer.make_virtualenv(folder)
            underlay(folder, base)
            self.step("install", " ".join(wanted))
            for arguments in self.pip_calls(folder, wanted, lines):
                installer.install(folder, arguments, lambda at: self.step("install", at))

        holds = [item for item in tidy(wanted + lines) if not item.startswith("-") and "://" not in item]
        folder = self.obtain("built", built_key(base, wanted + lines), holds + loaded_modules(), build)
        say("nbferry: using the environment in " + folder)
        return folder

    def pip_calls(self, folder: str, packages: List[str], lines: List[str]) -> List[List[str]]:
        options = []
        if self.options.downloads:
            downloads = os.path.join(cache.ROOT, self.options.downloads, "wheels")
            options = ["--find-links", downloads]
            # pip would follow a link even with no index. What it leads to is among the wheels.
            if any(map(FETCHED.match, packages + lines)):
                wheels = sorted(glob.glob(os.path.join(glob.escape(downloads), "*.whl")))
                packages, lines = wheels, []
        if options or self.options.offline or installer.has_wheelhouse(python_of(folder)):
            options.append("--no-index")
        if not any(lines):
            return [options + ["--"] + packages]
        path = os.path.join(self.options.scratch, "requirements.txt")
        with open(path, "w", encoding="utf-8-sig") as file:
            file.write("\n".join(lines) + "\n")
        # One hash makes pip demand them of everything in the same call.
        if any("--hash" in line for line in lines):
            return [options + ["-r", path]] + [options + ["--"] + packages] * bool(packages)
        return [options + ["-r", path, "--"] + packages]

    def added(self, under: List[str]) -> str:
        def build(folder: str) -> None:
            import venv  # Not at the top, where every start would wait for it.

            venv.EnvBuilder(symlinks=True).create(folder)
            for name in ("pip", "pip3"):
                with open(os.path.join(folder, "bin", name), "w") as file:
                    file.write(PIP)
                os.chmod(file.name, 0o755)

        # With no profile, requests that see the same packages count as one.
        key = [self.options.profile] if self.options.profile else ["", *under]
        folder = self.obtain("added", key, [], build)
        if not any(os.path.isdir(os.path.join(packages, "pip")) for packages in under):
            under = under + bundled_pip()
        self.exports.update(underlay(folder, under))
        return folder

    def register_kernel(self, python: str, borrowed: List[str]) -> None:
        """Makes this the default kernel, ahead of any "python3" that the user or the site has registered."""
        self.kernel = python
        data = os.path.join(self.options.scratch, "jupyter")
        os.makedirs(os.path.join(data, "kernels", "python3"))
        argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        if borrowed and not importlib.util.find_spec("ipykernel"):
            lend = (
                "import runpy, site, sys; site.addsitedir({!a}); runpy.run_module(sys.argv.pop(1), run_name='__main__')"
            )
            argv[1:2] = ["-c", lend.format(borrowed[0])]
        spec = {
            "argv": argv,
            "display_name": "Python 3 (ipykernel)",
            "language": "python",
            "metadata": {"debugger": True},
        }
        with open(os.path.join(data, "kernels", "python3", "kernel.json"), "w") as file:
            json.dump(spec, file)
        # Widgets and other extensions keep their pages beside the packages.
        prefixes = [os.path.dirname(folder) for folder in self.programs] + [sys.prefix] * bool(self.options.own)
        shared = [os.path.join(prefix, "share", "jupyter") for prefix in prefixes]
        self.exports["JUPYTER_PATH"] = before("JUPYTER_PATH", [data] + shared)

    def run(self) -> int:
        try:
            server = self.prepare()
        except requirements.Unreadable as error:
            say("nbferry: cannot read {}: {}".format(*error.args))
            publish(dict(self.status, subject=error.args[0], ending="requirements"))
            return 1
        except (OSError, subprocess.CalledProcessError) as error:
            code = getattr(error, "returncode", 1)
            if code in (-signal.SIGKILL, -signal.SIGTERM):
                return 128 - code
            if isinstance(error, OSError):
                say("nbferry: {}".format(error))
            publish(dict(self.status, ending="install" if self.status["step"] == "install" else "virtualenv"))
            return 1
        self.exports["PATH"] = before("PATH", self.programs)
        lines = ["export {}={}\n".format(name, shlex.quote(value)) for name, value in self.exports.items()]
        lines.append("nbf_server_python={} nbf_python={}\n".format(shlex.quote(server), shlex.quote(self.kernel)))
        with open(os.path.join(self.options.scratch, "prepared.sh"), "wb") as file:
            file.write(os.fsencode("".join(lines)))
        return 0


def tidy(asked: List[str]) -> List[str]:
    return sorted(" ".join(item.split()) for item in asked if item)


def loaded_modules() -> List[str]:
    return [name for name in os.environ.get("LOADEDMODULES", "").split(":") if name]


def built_key(base: List[str], asked: List[str]) -> List[str]:
    # What is named by a relative path is another thing in another folder.
    place = [os.getcwd()] if any(re.match(r"(-e ?|--editable[ =])?\.", item) for item in tidy(asked)) else []
    return loaded_modules() + [""] + base + [""] + tidy(asked) + place


def before(variable: str, folders: List[str]) -> str:
    return os.pathsep.join(filter(None, folders + [os.environ.get(variable)]))


def own_packages() -> List[str]:
    return [folder for folder in sys.path if folder.endswith("-packages")]


def bundled_pip() -> List[str]:
    """Returns the wheel of the pip that comes with Python, from which it can run."""
    folders = [os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), "/usr/share/python-wheels"]
    return [wheel for folder in folders for wheel in glob.glob(os.path.join(folder, "pip-*.whl"))][:1]


def has_own_kernel() -> bool:
    data = os.environ.get("JUPYTER_DATA_DIR") or os.path.expanduser("~/.local/share/jupyter")
    return os.path.exists(os.path.join(data, "kernels", "python3", "kernel.json"))


def underlay(env: str, folders: List[str]) -> Dict[str, str]:
    """Shows these packages to env, under its own. Returns the variable that holds a job to them."""
    name, joined = "NBFERRY_UNDER_" + cache.key_of([env]), os.pathsep.join(folders)
    path = os.path.join(installer.site_packages(env), "nbferry-under.pth")
    text = UNDERLAY.format(name=name, folders=joined)
    if not os.path.exists(path) or open(path).read() != text:
        with open("{}.{}".format(path, cache.key_of([JOB])), "w") as file:
            file.write(text)
        os.replace(file.name, path)
    return {name: joined}


def main() -> int:
    parser = argparse.ArgumentParser()
    names = "job-id node scratch profile interface server requirements own fresh offline downloads image lean"
    for name in names.split():
        parser.add_argument("--" + name, required=True)
    parser.add_argument("packages", nargs="*")
    # As an exit, so that a build that is cut off is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return Preparation(parser.parse_args()).run()


if __name__ == "__main__":
    sys.exit(main())
