"""Installs what a request asks for as pip would by hand, where what a file says of indexes holds only for that file."""

import contextlib
import json
import os
import re
import subprocess
from typing import Dict, List

import installer
import requirements
import sources
import uv_installer
from installer import Pip
from status import matching, say

# These hold for all that is installed in the same call.
GLOBAL_OPTION = re.compile(r"^(-i|--(index-url|no-index|pre\b|no-binary|only-binary|require-hashes))|--hash")
NAMES_AN_INDEX = re.compile(r"-i|--(extra-)?index-url")
SETTING = re.compile(r"-(?!e|-editable|-hash|-require-hashes)")
ADDITIVE_OPTION = re.compile(r"-f|-c|--(find-links|constraint|trusted-host)")
FETCHED = re.compile(r"(-e|--editable|[^-]).*://")


class Request:
    def __init__(self, packages: List[str], lines: List[str], downloads: str, offline: bool, scratch: str) -> None:
        """downloads is the folder of what the login node has fetched, if it has."""
        self.packages, self.lines, self.scratch = [os.path.expanduser(item) for item in packages], lines, scratch
        self.options = ["--no-index"] * bool(offline or downloads)
        self.followed = [item for item in self.packages + lines if sources.source_of(item)]
        self.wheels: List[str] = []
        self.asked = " ".join(packages + lines)
        if downloads:
            self.options += ["--find-links", os.path.join(downloads, "wheels")]
            # pip would follow a link even with no index, and build from a path with tools that it has to fetch.
            if self.followed or any(map(FETCHED.match, packages + lines)):
                # The login node has made wheels of them for this start.
                self.followed = sorted(matching(downloads, "followed", "*.whl"))
                self.wheels = single_version_wheels(matching(downloads, "wheels", "*.whl"))
                self.packages, self.lines = [], list(requirements.named(packages + lines).values())

    def direct(self, installed: Dict[str, str]) -> Dict[str, str]:
        """Returns the source of each of these packages that was asked for by a path or a link."""
        found = {}
        for name, info in installed.items():
            path = os.path.join(info, "direct_url.json")
            with contextlib.suppress(OSError, ValueError, KeyError), open(path) as file:
                url = json.load(file)["url"]
                if not self.wheels or os.path.basename(url) in self.asked + " ".join(self.followed):
                    found[name] = url
        return found

    def file_of(self, name: str, lines: List[str]) -> List[str]:
        path = os.path.join(self.scratch, name)
        with open(path, "w", encoding="utf-8-sig") as file:
            file.write("\n".join(lines) + "\n")
        return ["-r", path] if any(lines) else []

    def options_for(self, pip: Pip) -> List[str]:
        if self.options or not pip.is_offline():
            return self.options
        say("nbferry: no package index answers on this node, so pip takes only what its folders have")
        return ["--no-index"]

    def install(self, pip: Pip, app: List[str]) -> None:
        options, packages = self.options_for(pip), self.wheels + self.packages + app
        items = [item for item in self.lines + packages if item]
        uv = uv_installer.program_for(pip, items)
        if not uv or not uv_installer.install(uv, pip, options, items, self.scratch):
            # uv may have left half a package.
            self.resolve(pip, options + ["--ignore-installed"] * bool(uv), packages)

    def update(self, pip: Pip) -> None:
        """Takes each source as it is now, where pip would keep what has the same version, and then what is lacking."""
        options = self.options_for(pip)
        if self.followed:
            lines = [line for line in self.lines if SETTING.match(line) or line in self.followed]
            again = ["--ignore-installed", "--no-deps", "--no-cache-dir"] + self.file_of("sources.txt", lines)
            rest = [item for item in self.followed if item not in lines]
            pip.install(self.for_file(options) + again + ["--"] + rest)
        self.resolve(pip, options, self.followed if self.wheels else self.packages)

    def for_file(self, options: List[str]) -> List[str]:
        return self.options if any(map(NAMES_AN_INDEX.match, self.lines)) else options

    def resolve(self, pip: Pip, options: List[str], packages: List[str]) -> None:
        first = self.for_file(options) + self.file_of("requirements.txt", self.lines)
        if not packages or not any(map(GLOBAL_OPTION.search, self.lines)):
            pip.install(first + ["--"] + packages)
            return
        pip.install(first)
        # Named again as they are now, these keep their versions, and pip keeps to what they need.
        pins, installed = requirements.named(self.lines), installer.installed([installer.site_packages(pip.env)])
        for name in set(installed) & {*pins, *self.direct(installed)}:
            pins[name] = name + "==" + installer.version_of(installed[name])
        settings = [line for line in self.lines if SETTING.match(line)]
        adding = [line for line in settings if ADDITIVE_OPTION.match(line)]
        try:
            pip.install(options + self.file_of("rest.txt", adding + sorted(pins.values())) + ["--"] + packages)
        except subprocess.CalledProcessError as error:
            if settings == adding or error.returncode < 0:
                raise
            say("nbferry: trying again with the settings of the requirements file")
            rest = self.file_of("rest.txt", settings + sorted(pins.values()))
            pip.install(self.for_file(options) + rest + ["--"] + packages)


def single_version_wheels(wheels: List[str]) -> List[str]:
    """Leaves out the packages that are there in several versions, of which pip is to take the one that is needed."""
    names = [installer.normalise_name(os.path.basename(wheel).partition("-")[0]) for wheel in wheels]
    return sorted(wheels[at] for at, name in enumerate(names) if names.count(name) == 1)
