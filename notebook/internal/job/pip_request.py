"""Installs what a request asks for as pip would by hand, where what a file says of indexes holds only for that file."""

import contextlib
import glob
import json
import os
import re
import subprocess
from typing import Dict, List

import requirements
import sources
from installer import Pip
from status import say

# These hold for all that is installed in the same call.
FOR_THE_WHOLE_CALL = re.compile(r"^(-i|--(index-url|no-index|pre|no-binary|only-binary|require-hashes))|--hash")
NAMES_AN_INDEX = re.compile(r"-i|--(extra-)?index-url")
SETTING = re.compile(r"-(?!e|-editable|-hash|-require-hashes)")
FETCHED = re.compile(r"(-e|--editable|[^-]).*://")


class Request:
    def __init__(self, packages: List[str], lines: List[str], downloads: str, offline: bool, scratch: str) -> None:
        """downloads is the folder of what the login node has fetched, if it has."""
        self.packages, self.lines, self.scratch = [os.path.expanduser(item) for item in packages], lines, scratch
        self.options = ["--no-index"] * bool(offline or downloads)
        self.followed = [item for item in self.packages + lines if sources.source_of(item)]
        # The names of the wheels that were asked for, where the others are installed by their files too.
        self.asked_wheels = ""
        if downloads:
            wheels = os.path.join(downloads, "wheels")
            self.options += ["--find-links", wheels]
            # pip would follow a link even with no index, and build from a path with tools that it has to fetch.
            if self.followed or any(map(FETCHED.match, packages + lines)):
                self.followed = sources.downloaded(downloads)
                self.asked_wheels = " ".join(self.followed + packages + lines)
                self.packages, self.lines = sorted(glob.glob(os.path.join(glob.escape(wheels), "*.whl"))), []

    def direct(self, installed: Dict[str, str]) -> Dict[str, str]:
        """Returns the source of each of these packages that was asked for by a path or a link."""
        found = {}
        for name, info in installed.items():
            with contextlib.suppress(OSError, ValueError, KeyError), open(
                os.path.join(info, "direct_url.json")
            ) as file:
                url = json.load(file)["url"]
                if not self.asked_wheels or os.path.basename(url) in self.asked_wheels:
                    found[name] = url
        return found

    def file_of(self, name: str, lines: List[str]) -> str:
        path = os.path.join(self.scratch, name)
        with open(path, "w", encoding="utf-8-sig") as file:
            file.write("\n".join(lines) + "\n")
        return path

    def options_for(self, pip: Pip) -> List[str]:
        if self.options or not pip.has_only_its_folders():
            return self.options
        say("nbferry: no package index answers on this node, so pip takes only what its folders have")
        return ["--no-index"]

    def install(self, pip: Pip, anew: bool = False) -> None:
        """With anew, each source is taken as it is now. pip would keep what has the same version."""
        options = self.options_for(pip)
        own_index = any(map(NAMES_AN_INDEX.match, self.lines))
        for_file = self.options if own_index else options
        settings = [line for line in self.lines if SETTING.match(line)]
        if anew and self.followed:
            file = self.file_of("sources.txt", settings + [line for line in self.lines if line in self.followed])
            again = ["--ignore-installed", "--no-deps", "--no-cache-dir", "-r", file, "--"]
            pip.install(for_file + again + [item for item in self.followed if item not in self.lines])
        asked = ["-r", self.file_of("requirements.txt", self.lines)] if any(self.lines) else []
        if not self.packages or not any(map(FOR_THE_WHOLE_CALL.search, self.lines)):
            pip.install(for_file + asked + ["--"] + self.packages)
            return
        pip.install(for_file + asked)
        # The second call must not undo the first.
        pins = ["-c", self.file_of("constraints.txt", list(requirements.named(self.lines).values()))]
        try:
            pip.install(options + pins + ["--"] + self.packages)
        except subprocess.CalledProcessError as error:
            if not own_index or error.returncode < 0:
                raise
            say("nbferry: trying the index that the requirements file names")
            pip.install(for_file + pins + ["-r", self.file_of("index.txt", settings), "--"] + self.packages)
