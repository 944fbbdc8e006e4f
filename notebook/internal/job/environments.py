"""Finds or builds the Python environments of a job, and writes prepared.sh for the wrapper.

It runs in the Python that the modules, set-up lines or the user's own environment give.
A kernel sees these layers, of which the first wins:

    added    what %pip install has put there, kept for the profile
    updated  what has changed since the build: a package's source, or one that the build took from base
    built    the packages that were asked for, and Jupyter if there was none; shared by equal requests
    base     PYTHONPATH, and this Python's own packages where it is the user's or the site's Jupyter comes with it

pip never removes a package from outside the virtualenv that it runs in, so only the first
layer can change. An environment of the user's own, with nothing asked on top, is the kernel itself.

A lean job needs no Jupyter. It takes what a notebook has built, and otherwise builds only what was asked for.
"""

import search_path  # isort: split

import argparse
import contextlib
import functools
import glob
import importlib.util
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
from typing import Callable, Dict, List, Optional

import additions
import builder
import cache
import contents
import installer
import kernels
import requirements
import sources
from installer import python_of, site_packages
from status import JOB, note, publish, say

UNDERLAY = "import nbferry_layers; nbferry_layers.stack({!a}, {!a}, {!a})\n"
# The user's pip may be set to install into ~/.local, which it refuses to do in a virtualenv.
PIP_SETTINGS = "[install]\nuser = false\n"


class Preparation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.status = {"job": options.job_id, "node": options.node, "step": "environment", "subject": ""}
        self.exports: Dict[str, str] = {}
        self.programs: List[str] = []
        self.kernel = sys.executable
        # The build that the kernel runs on, and what the request names.
        self.build = ""
        self.named: Dict[str, str] = {}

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
            borrowed = ""
            if not server:
                say("nbferry: your environment has no Jupyter, so it is the kernel of one that nbferry keeps")
                self.built([], [])
                server, borrowed = python_of(self.build), site_packages(self.build)
            self.register_kernel(sys.executable, borrowed)
            return server
        if self.options.lean and not asked and not server and not self.is_built(base, lines):
            base = own_packages()
        elif asked or not server:
            layers = self.built(base, lines)
            server, base = server or python_of(self.build), [site_packages(layers[0])]
            self.programs += [os.path.join(layer, "bin") for layer in layers]
        elif not importlib.util.find_spec("ipykernel") and server != sys.executable:
            # The site's Jupyter has a Python of its own, which is then the kernel's too.
            os.execv(server, [server, "-B"] + sys.argv)
        elif kernels.has_own_default():
            return server
        added = self.added(base)
        self.programs.insert(0, os.path.join(added, "bin"))
        self.exports["VIRTUAL_ENV"] = added
        self.register_kernel(python_of(added), "")
        return server

    def requirement_lines(self) -> List[str]:
        sent = os.path.join(JOB, "requirements.txt")
        lines = requirements.read(self.options.requirements) if self.options.requirements else []
        return lines + (requirements.read(sent, os.getcwd()) if os.path.exists(sent) else [])

    def key_of(self, kind: str, key: List[str]) -> str:
        python = [os.path.realpath(sys.executable), sys.version, platform.machine()] + self.options.image.split()
        return cache.key_of([kind] + python + key)

    def obtain(
        self, kind: str, key: List[str], holds: List[str], build: Callable[[str], None], will_do: Callable[[str], bool]
    ) -> str:
        about = {
            "kind": kind,
            "profile": self.options.profile,
            "python": platform.python_version(),
            "holds": " ".join(holds)[:1000],
        }
        if not self.options.fresh:
            try:
                return cache.obtain(self.key_of(kind, key), about, build, will_do)
            except OSError as error:
                if kind != "added":
                    raise
                say("nbferry: what you install in this job will not be kept: {}".format(error))
        folder = os.path.join(self.options.scratch, kind + "." + cache.key_of(key))
        build(folder)
        return folder

    def pip(self, env: str, variables: Dict[str, str]) -> installer.Pip:
        return installer.Pip(env, dict(variables, **self.exports), lambda at: self.step("install", at))

    def with_jupyter(self) -> List[str]:
        options = self.options
        jupyter = "ipykernel" if options.server else "notebook" if options.interface == "notebook" else "jupyterlab"
        return [*options.packages, jupyter]

    def is_built(self, base: List[str], lines: List[str]) -> bool:
        """Reports whether a notebook with this request has built its environment."""
        key = self.key_of("built", built_key(base, self.with_jupyter() + lines))
        return not self.options.fresh and os.path.exists(python_of(os.path.join(cache.ROOT, key, "current")))

    def built(self, base: List[str], lines: List[str]) -> List[str]:
        """Returns the layers that hold what was asked for, the uppermost first."""
        options = self.options
        wanted = options.packages if options.lean and not self.is_built(base, lines) else self.with_jupyter()
        downloads = os.path.join(cache.ROOT, options.downloads) if options.downloads else ""
        request = builder.Request(wanted, lines, downloads, bool(options.offline), options.scratch)
        self.named = requirements.named(options.packages + lines)
        # Read before the build, so that an edit during it is seen next time.
        states = sources.states(request.followed)

        def build(folder: str) -> None:
            self.step("virtualenv")
            say("nbferry: making a virtualenv in " + folder)
            installer.make_virtualenv(folder)
            self.underlay(folder, base)
            self.step("install", " ".join(wanted))
            variables = installer.without_users_packages()
            request.install(self.pip(folder, variables))
            cache.remember(
                folder, "origin", self.origin(folder, states, variables["PYTHONPATH"].split(os.pathsep) + base)
            )
            contents.record(folder)

        key = built_key(base, wanted + lines)
        holds = [item for item in tidy(wanted + lines) if not item.startswith("-") and "://" not in item]
        self.build = self.obtain("built", key, holds + loaded_modules(), build, is_whole)
        self.underlay(self.build, base)
        say("nbferry: using the environment in " + self.build)
        layers = self.updated(request, key, states, search_path.PYTHONPATH + base) + [self.build]
        for name, info in installer.installed([site_packages(layer) for layer in layers]).items():
            if request.followed and name not in self.named and os.path.exists(os.path.join(info, "direct_url.json")):
                self.named[name] = " ".join(request.followed)
        return layers

    def origin(self, env: str, states: Dict[str, Optional[str]], under: List[str]) -> Dict[str, str]:
        """Returns all that a build rests on and that can change: its sources, and the named packages that it lacks."""
        own = installer.installed([site_packages(env)])
        lacking = [name for name in self.named if name not in own]
        found = installer.installed(under) if lacking else {}
        return dict({name: found.get(name, "") for name in lacking}, **{item: states[item] or "" for item in states})

    def updated(
        self, request: builder.Request, key: List[str], states: Dict[str, Optional[str]], under: List[str]
    ) -> List[str]:
        """Returns a layer with what has changed since the build, if anything has. The rest keeps its versions."""
        key = ["updated"] + key
        original = cache.recall(self.build, "origin") or {}
        last = cache.recall(os.path.join(cache.ROOT, self.key_of("built", key), "current"), "origin") or {}
        last = last if last.get("") == self.build else original
        for item in [item for item in states if states[item] is None]:
            say("nbferry: the source of a package is out of reach, so it is used as it was")
            note("source-out-of-reach", re.sub("//[^/]*@", "//", item))
            states[item] = last.get(item)
        origin = self.origin(self.build, states, under)
        if origin == {name: original.get(name, "") for name in origin}:
            return []
        origin[""] = self.build

        def build(folder: str) -> None:
            self.step("install", " ".join(request.followed))
            installer.make_layer(folder)
            self.underlay(folder, [site_packages(self.build)])
            request.install(self.pip(folder, dict(os.environ)), anew=True)
            cache.remember(folder, "origin", origin)
            contents.record(folder)

        holds = [item for item in origin if item and "://" not in item]
        folder = self.obtain(
            "built", key, holds, build, lambda at: cache.recall(at, "origin") == origin and is_whole(at)
        )
        self.underlay(folder, [site_packages(self.build)])
        # The programs that came with the build, such as pytest, run in its Python.
        self.exports["NBFERRY_OVER_" + cache.key_of([self.build])] = site_packages(folder)
        return [folder]

    def added(self, under: List[str]) -> str:
        # With no profile, requests that see the same packages count as one.
        owner = self.options.additions or self.options.profile
        seen = [site_packages(self.build)] if self.build else under
        folder = self.obtain("added", [owner] if owner else ["", *seen], [], installer.make_layer, lambda _: True)
        if not any(os.path.isdir(os.path.join(packages, "pip")) for packages in seen):
            under = under + bundled_pip()
        # What the user has installed for this Python still imports, where nothing else has its name.
        self.underlay(folder, under + [search_path.USER_SITE] * (search_path.USER_SITE in search_path.ORIGINAL))
        with contextlib.suppress(OSError):
            update(os.path.join(folder, "pip.conf"), PIP_SETTINGS)
            # Without these, the commands would be those of the layer that other profiles share.
            if not all(os.path.exists(os.path.join(folder, "bin", name)) for name in ("pip", "pip3", "python3")):
                installer.make_layer(folder)
        pip = functools.lru_cache()(lambda: self.pip(folder, dict(os.environ)))
        additions.repair(folder, pip, ["--no-index"] * bool(self.options.offline))
        additions.reconcile(folder, self.named, self.build, pip)
        return folder

    def underlay(self, env: str, folders: List[str]) -> None:
        """Shows these packages to env, under its own."""
        key, packages, joined = cache.key_of([env]), site_packages(env), os.pathsep.join(folders)
        self.exports["NBFERRY_UNDER_" + key] = joined
        with open(os.path.join(JOB, "layers.py")) as file:
            update(os.path.join(packages, "nbferry_layers.py"), file.read())
        update(os.path.join(packages, "nbferry-under.pth"), UNDERLAY.format(key, packages, joined))

    def register_kernel(self, python: str, borrowed: str) -> None:
        """Makes this the default kernel, ahead of any "python3" that the user or the site has registered."""
        self.kernel = python
        data = os.path.join(self.options.scratch, "jupyter")
        kernels.register(data, python, borrowed)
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
    relative = re.compile(r"(-e ?|--editable[ =])?(\.|\w[\w.-]*(/|\.whl$|\.zip$|\.tar\.gz$))")
    place = [os.getcwd()] if any(map(relative.match, tidy(asked))) else []
    return loaded_modules() + [""] + base + [""] + tidy(asked) + place


def before(variable: str, folders: List[str]) -> str:
    return os.pathsep.join(filter(None, folders + [os.environ.get(variable)]))


def own_packages() -> List[str]:
    return [folder for folder in search_path.ORIGINAL if folder.endswith("-packages")]


def bundled_pip() -> List[str]:
    """Returns the wheel of the pip that comes with Python, from which it can run."""
    folders = [os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), "/usr/share/python-wheels"]
    return [wheel for folder in folders for wheel in glob.glob(os.path.join(folder, "pip-*.whl"))][:1]


def is_whole(env: str) -> bool:
    try:
        damaged = contents.damaged(env)
    except IndexError:
        damaged = [env]
    if damaged:
        say("nbferry: the environment in {} has lost files, so it is built again".format(env))
    return not damaged


def update(path: str, text: str) -> None:
    with contextlib.suppress(OSError), open(path) as file:
        if file.read() == text:
            return
    cache.replace(path, text)


def main() -> int:
    parser = argparse.ArgumentParser()
    names = "job-id node scratch profile additions interface server requirements own fresh offline downloads image lean"
    for name in names.split():
        parser.add_argument("--" + name, required=True)
    parser.add_argument("packages", nargs="*")
    # As an exit, so that a build that is cut off is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return Preparation(parser.parse_args()).run()


if __name__ == "__main__":
    sys.exit(main())
