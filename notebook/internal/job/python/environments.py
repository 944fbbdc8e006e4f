"""Finds or builds the Python environments of a job, and writes prepared.sh for the wrapper.

It runs in the Python that the modules, set-up lines or the user's own environment give.
A kernel sees these layers, of which the first wins:

    added    what %pip install has put there, kept for the profile
    updated  what the build lacks or has changed since: a package's source, or one that the build took from base
    built    the packages that were asked for, and the app if there was none; shared by equal requests, or by a class
    base     PYTHONPATH, and this Python's own packages where it is the user's or conda's, or has the site's app

pip never removes a package from outside the virtualenv that it runs in, so only the first
layer can change. An environment of the user's own, with nothing asked on top, is the kernel itself.

A batch job that is no notebook runs --without-app.
It takes what a notebook has built, and otherwise builds only what was asked for.
With --optional a job does the same once the app's package has failed to install.

With --shared-suffices it only tells, by its exit code, whether a job would find all that it needs in the shared folder.
"""

import search_path  # isort: split

import argparse
import contextlib
import functools
import importlib.util
import os
import shlex
import signal
import subprocess
import sys
from typing import List

import additions
import installer
import kernels
import requirements
from builds import Build
from installer import python_of, site_packages
from shared_builds import SharedBuild
from status import JOB, note, publish, say
from store import Store, update

# The user's pip may be set to install into ~/.local, which it refuses to do in a virtualenv.
PIP_SETTINGS = "[install]\nuser = false\n"
# What the options say of an environment file: its name, whether it is conda's, its project's folder and its Pythons.
FROM_FILE = ["file", "conda", "imports", "pythons"]
OF_APP = ["app-package", "kernel-package", "without-app"]


class Preparation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.store = options, Store(options)
        self.build = SharedBuild(self.store) if options.shared else Build(self.store)
        self.programs: List[str] = []
        self.kernel = sys.executable
        # The packages of a kept build, for an environment of the user's own that lacks the app's.
        self.borrowed = ""

    def prepare(self) -> str:
        """Returns the Python that has the app's package."""
        server: str = self.options.server
        lines = self.requirement_lines()
        asked = bool(self.options.packages or any(lines))
        base = own_packages() if self.options.own or self.options.image or server else []
        # The environment of a conda file is kept for all who ask for the same, so %pip must not change it.
        as_it_is = self.options.own and not asked and not self.options.conda
        if as_it_is and self.options.without_app:
            return server
        if as_it_is:
            if not server:
                say("nbferry: your environment has no {}, so nbferry keeps one for it".format(self.options.app_package))
                self.build.layers([], [])
                server, self.borrowed = python_of(self.build.folder), site_packages(self.build.folder)
            self.register_kernel(sys.executable)
            return server
        if self.options.without_app and not asked and not server and not self.build.exists(base, lines):
            base = own_packages()
        elif asked or not server:
            layers = self.build.layers(base, lines)
            server, base = server or python_of(self.build.folder), [site_packages(layers[0])]
            self.programs += [os.path.join(layer, "bin") for layer in layers]
        elif not importlib.util.find_spec(self.options.kernel_package) and server != sys.executable:
            # The site's app has a Python of its own, which is then the kernel's too.
            os.execv(server, [server, "-B"] + sys.argv)
        elif self.has_separate_kernels() and not self.options.file and kernels.has_own_default():
            return server
        added = self.added(base)
        self.programs.insert(0, os.path.join(added, "bin"))
        self.store.exports["VIRTUAL_ENV"] = added
        self.register_kernel(python_of(added))
        return server

    def has_separate_kernels(self) -> bool:
        return bool(self.options.kernel_package != self.options.app_package)

    def prepare_somehow(self) -> str:
        try:
            return self.prepare()
        except subprocess.CalledProcessError as error:
            if not self.options.optional or error.returncode < 0:
                raise
        self.options.without_app = "1"
        server = self.prepare()
        say("nbferry: {} could not be installed, so the job goes on without it".format(self.options.app_package))
        note("no-kernel", self.options.app_package)
        return server

    def requirement_lines(self) -> List[str]:
        sent = os.path.join(JOB, "requirements.txt")
        lines = requirements.read(self.options.requirements) if self.options.requirements else []
        return lines + (requirements.read(sent, os.getcwd()) if os.path.exists(sent) else [])

    def added(self, under: List[str]) -> str:
        # With no profile, requests that see the same packages count as one.
        owner = self.options.additions or self.options.profile
        seen = [site_packages(self.build.folder)] if self.build.folder else under
        key = [owner] if owner else ["", *seen]
        folder = self.store.obtain("added", key, [], installer.make_layer, installer.repair_layer)
        if not any(os.path.isdir(os.path.join(packages, "pip")) for packages in seen):
            under = under + installer.bundled_pip()
        # What the user has installed for this Python still imports, where nothing else has its name.
        under = under + self.project_code()
        self.store.set_lower_layers(
            folder, under + [search_path.USER_SITE] * (search_path.USER_SITE in search_path.ORIGINAL)
        )
        with contextlib.suppress(OSError):
            update(os.path.join(folder, "pip.conf"), PIP_SETTINGS)
        pip = functools.lru_cache()(lambda: self.store.pip(folder, dict(os.environ)))
        additions.repair(folder, pip, ["--no-index"] * bool(self.options.offline))
        additions.reconcile(folder, self.build.named, self.build.used, pip)
        return folder

    def project_code(self) -> List[str]:
        """Returns the folder that installing the project as editable would add. The build's programs get it too."""
        if not self.options.imports:
            return []
        source = os.path.join(self.options.imports, "src")
        is_layout = os.path.isdir(source) and not search_path.has_package(self.options.imports, "src")
        folders = [os.path.normpath(source)] * is_layout + [os.path.normpath(self.options.imports)]
        if self.build.folder:
            self.store.export_lower_layers(self.build.folder, self.store.lower_layers(self.build.folder) + folders)
        return folders

    def check_python(self) -> None:
        """A project most often names the Python of its author's laptop, and runs in others too."""
        version = "{}.{}".format(*sys.version_info)
        if self.options.pythons and version not in self.options.pythons.split():
            say("nbferry: {} asks for another Python than {}, which this job has".format(self.options.file, version))
            note("other-python", version)

    def register_kernel(self, python: str) -> None:
        """Makes this the default kernel, ahead of any "python3" that the user or the site has registered."""
        self.kernel = python
        data = os.path.join(self.options.scratch, "jupyter")
        kernels.register(data, python, self.borrowed)
        # Widgets and other extensions keep their pages beside the packages.
        prefixes = [os.path.dirname(folder) for folder in self.programs] + [sys.prefix] * bool(self.options.own)
        shared = [os.path.join(prefix, "share", "jupyter") for prefix in prefixes]
        self.store.exports["JUPYTER_PATH"] = prepend_to("JUPYTER_PATH", [data] + shared)

    def run(self) -> int:
        self.check_python()
        try:
            server = self.prepare_somehow()
        except requirements.Unreadable as error:
            say("nbferry: cannot read {}: {}".format(*error.args))
            publish(dict(self.store.status, subject=error.args[0], ending="requirements"))
            return 1
        except (OSError, subprocess.CalledProcessError) as error:
            ending = "install" if self.store.status["step"] == "install" else "virtualenv"
            return self.store.fail(error, ending=ending)
        self.build.finish()
        self.store.exports["PATH"] = prepend_to("PATH", self.programs)
        lines = ["export {}={}\n".format(name, shlex.quote(value)) for name, value in self.store.exports.items()]
        found = map(shlex.quote, (server, self.kernel, self.borrowed))
        lines.append("nbf_server_python={} nbf_python={} nbf_borrowed={}\n".format(*found))
        with open(os.path.join(self.options.scratch, "prepared.sh"), "wb") as file:
            file.write(os.fsencode("".join(lines)))
        return 0


def prepend_to(variable: str, folders: List[str]) -> str:
    return os.pathsep.join(filter(None, folders + [os.environ.get(variable)]))


def own_packages() -> List[str]:
    """Leaves out the user's own PYTHONPATH, which is still searched, as a kept build must not depend on it."""
    users_own = list(filter(search_path.belongs_to_user, search_path.PYTHONPATH))
    return [folder for folder in search_path.ORIGINAL if folder.endswith("-packages") and folder not in users_own]


def main() -> int:
    parser = argparse.ArgumentParser()
    names = "job-id node scratch profile additions server requirements own fresh offline downloads image"
    for name in names.split() + ["modules", "shared", "shared-request"] + OF_APP + FROM_FILE:
        parser.add_argument("--" + name, required=True)
    parser.add_argument("--shared-suffices", action="store_true")
    parser.add_argument("--optional", action="store_true")
    options = parser.parse_args()
    # One a line. As arguments, which every user can read, they would give a link's password away.
    options.packages = [os.fsdecode(line) for line in sys.stdin.buffer.read().splitlines() if line]
    # As an exit, so that a build that is cut off is removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    preparation = Preparation(options)
    if options.shared_suffices:
        return not SharedBuild(preparation.store).suffices(preparation.requirement_lines())
    return preparation.run()


if __name__ == "__main__":
    sys.exit(main())
