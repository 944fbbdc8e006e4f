"""Tells whether pip would find some packages, from the names of the files in its folders and indexes.

    NBFERRY_QUESTION=JSON python find_packages.py NBFERRY_FOLDER...

It fetches no package. pip's own dry run does, and runs the build code of one that has no wheel.
It prints a line of JSON for each answer. Whatever it is not sure of gets none.
"""

import ast
import concurrent.futures
import contextlib
import difflib
import functools
import glob
import html
import importlib
import importlib.util
import json
import os
import re
import subprocess
import sys
import sysconfig
import threading
from types import ModuleType
from typing import Any, Dict, Iterable, Iterator, List, Optional, Pattern, Set
from urllib.parse import unquote

WAIT_SECONDS = 5
AT_ONCE = 4
ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tar(\.\w+)?)$")
INSTALLED = re.compile(r"\.(dist-info|egg-info|egg-link|egg)$")
LINK = re.compile(r"""href\s*=\s*["']?([^"'#?\s>]+)""", re.IGNORECASE)


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def vendored(module: str) -> ModuleType:
    """pip's own copies read versions and sign in to an index as pip does."""
    return importlib.import_module("pip._vendor." + module)


def pip_settings() -> Dict[str, str]:
    """Also makes pip importable, where this Python has it only as the wheel for its virtualenvs."""
    # A pip that is set to be quiet lists nothing.
    variables = dict(os.environ, PIP_QUIET="0")
    if not importlib.util.find_spec("pip"):
        bundled = glob.glob(os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled", "pip-*.whl"))
        variables["PYTHONPATH"] = (bundled + glob.glob("/usr/share/python-wheels/pip-*.whl"))[0]
        sys.path.append(variables["PYTHONPATH"])
    listed = os.fsdecode(subprocess.check_output([sys.executable, "-B", "-m", "pip", "config", "list"], env=variables))
    # pip passes over an empty value, so that an earlier section's holds.
    found = re.findall(r"""^(global|install|:env:)\.([\w-]+)=('.+'|".+")$""", listed, re.MULTILINE)
    found.sort(key=lambda setting: ("global", "install", ":env:").index(setting[0]))
    return {name: ast.literal_eval(value) for _, name, value in found}


def entries(folders: List[str]) -> Iterator[str]:
    for folder in folders:
        with contextlib.suppress(OSError):
            yield from os.listdir(folder)


class Files:
    """The names of archives, or of the folders that describe installed packages."""

    def __init__(self, names: Iterable[str], ending: Pattern[str]) -> None:
        self.ending = ending
        self.by_package: Dict[str, List[str]] = {}
        for name in filter(ending.search, names):
            # A source archive's name may hold dashes of its own, even before a digit.
            words = ending.sub("", name).split("-")
            ends = [at for at in range(1, len(words)) if words[at][:1].isdigit()] or [len(words)]
            for end in ends[:1] if name.endswith(".whl") else ends:
                self.by_package.setdefault(normalise("-".join(words[:end])), []).append(name)

    def versions(self, package: str) -> Dict[str, str]:
        """Returns the version of each file. It is empty where the name has none."""
        return {
            name: self.ending.sub("", name)[len(package) + 1 :].partition("-")[0]
            for name in self.by_package.get(package, [])
        }


class Sources:
    """Where pip looks."""

    def __init__(self, no_index: bool, download: bool) -> None:
        self.settings = pip_settings()
        links = [os.path.expanduser(unquote(re.sub("^file://", "", at))) for at in self.words("find-links")]
        self.pages = [link for link in links if "://" in link]
        folders = [link for link in links if "://" not in link]
        names = list(entries(folders))
        self.local = Files(names, ARCHIVE)
        # A compute node may have a folder that this one lacks. The job's pip does not read this Python's own pip.conf.
        self.partly_known = (
            not all(os.path.isabs(folder) and os.path.isdir(folder) for folder in folders)
            or any(name.endswith((".html", ".htm")) for name in names)
            or os.path.exists(os.path.join(sys.prefix, "pip.conf"))
        )
        no_index = no_index or self.settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
        self.index_off = no_index and not download
        indexes = (self.words("index-url") or ["https://pypi.org/simple"]) + self.words("extra-index-url")
        self.indexes = [] if self.index_off else indexes
        self.failed: Dict[str, Optional[List[str]]] = {}
        self.importing = threading.Lock()

    def words(self, setting: str) -> List[str]:
        return self.settings.get(setting, "").split()

    def links_at(self, source: str, url: str) -> Optional[List[str]]:
        """Returns None for an answer that says nothing. A source that fails is not asked again."""
        if source in self.failed:
            return self.failed[source]
        with self.importing:
            requests, errors = vendored("requests"), vendored("urllib3.exceptions")
        proxy = self.settings.get("proxy")
        try:
            answer = requests.get(
                url,
                headers={"Accept": "text/html"},
                timeout=WAIT_SECONDS,
                proxies={"http": proxy, "https": proxy} if proxy else None,
                verify=self.settings.get("cert") or True,
                cert=self.settings.get("client-cert"),
            )
        except (OSError, ValueError) as error:
            # With a wheelhouse and no way to the index at all, the job gives pip --no-index.
            no_route = isinstance(getattr(error.args and error.args[0], "reason", None), errors.NewConnectionError)
            self.failed[source] = [] if no_route and self.local.by_package and source in self.indexes else None
            return self.failed[source]
        if answer.status_code == 404:
            return []
        names = [unquote(link).rpartition("/")[2] for link in LINK.findall(html.unescape(answer.text))]
        return names if answer.ok and any(map(ARCHIVE.search, names)) else None

    @functools.lru_cache(maxsize=None)  # noqa: B019 (there is one, for the life of the program)
    def remote(self, package: str) -> List[Optional[List[str]]]:
        pages = [self.links_at(page, page) for page in self.pages]
        return pages + [self.links_at(index, index.rstrip("/") + "/" + package + "/") for index in self.indexes]


class Finder:
    def __init__(self, question: Dict[str, Any], places: List[str]) -> None:
        self.question = question
        self.sources = Sources(question["no_index"], question["download"])
        self.parse = vendored("packaging.requirements").Requirement
        self.version = vendored("packaging.version").Version
        self.tags: Set[str] = set()
        with contextlib.suppress(ImportError):
            self.tags = set(map(str, vendored("packaging.tags").sys_tags()))
        given = sys.path if question["own_environment"] else os.environ.get("PYTHONPATH", "").split(os.pathsep)
        self.given = Files(entries(given), INSTALLED)
        # The job may see these too, or have no need of pip because it has built the environment before.
        envs = [os.path.join(glob.escape(place), "envs", "*") for place in places]
        built = [folder for env in envs for folder in glob.glob(env + "/current/lib/*/site-packages")]
        fetched = [folder for env in envs for folder in glob.glob(env + "/wheels") if question["download"]]
        self.maybe = [Files(entries(sys.path + built), INSTALLED), Files(entries(fetched), ARCHIVE)]

    def fitting(self, item: str, files: Files) -> List[str]:
        """A version that cannot be read is taken to fit."""
        wanted = self.parse(item)

        def fits(version: str) -> bool:
            try:
                return bool(wanted.specifier.contains(self.version(version), prereleases=True))
            except ValueError:
                return True

        return [name for name, version in files.versions(normalise(wanted.name)).items() if fits(version)]

    def installs_here(self, name: str) -> bool:
        if not name.endswith(".whl") or not self.tags:
            return True
        pythons, abis, systems = (part.split(".") for part in (["", ""] + name[:-4].split("-"))[-3:])
        return any("-".join((p, a, s)) in self.tags for p in pythons for a in abis for s in systems)

    def look_up(self, item: str) -> Dict[str, object]:
        """Returns an empty answer where a compute node, or pip itself, might know better."""
        package = normalise(self.parse(item).name)
        if self.fitting(item, self.given) or any(map(self.installs_here, self.fitting(item, self.sources.local))):
            return {"found": True}
        pages = self.sources.remote(package)
        offered = [self.sources.local, Files((name for page in pages for name in page or []), ARCHIVE)]
        if any(map(self.installs_here, self.fitting(item, offered[1]))):
            # What PyPI has under a name that is only imported, such as sklearn, refuses to be installed.
            return {} if package in self.question["imported_as"] else {"found": True}
        if None in pages or self.sources.partly_known or any(self.fitting(item, f) for f in offered + self.maybe):
            return {}
        versions = {v for files in offered for name, v in files.versions(package).items() if self.installs_here(name)}
        return {"missing": True, "versions": sorted(versions), "index_off": self.sources.index_off}

    def nearest(self, package: str) -> str:
        """Returns a package that can be had, and has nearly that name."""
        common = self.question["common"]
        meant = self.question["imported_as"].get(package)
        known = {*common, *self.sources.local.by_package, *self.given.by_package} - {package}
        close = sorted(difflib.get_close_matches(package, known, 3, 0.8), key=lambda name: name not in common)
        return next((name for name in ([meant] if meant else close) if self.look_up(name).get("found")), "")

    def answer(self, item: str) -> Dict[str, object]:
        try:
            found = self.look_up(item)
        except ValueError:
            return {}
        if found.get("missing") and not found["versions"]:
            name = self.parse(item).name
            found["built_in"] = is_built_in(name)
            found["nearest"] = "" if found["built_in"] else self.nearest(normalise(name))
        return found


def is_built_in(name: str) -> bool:
    library = sysconfig.get_path("stdlib")
    modules = {entry.partition(".")[0] for entry in entries([library, os.path.join(library, "lib-dynload")])}
    return name in modules or name in sys.builtin_module_names


def main() -> None:
    question = json.loads(os.environ.pop("NBFERRY_QUESTION"))
    finder = Finder(question, sys.argv[1:])
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        for item, answer in zip(question["packages"], pool.map(finder.answer, question["packages"])):
            print(json.dumps({item: answer}), flush=True)


if __name__ == "__main__":
    main()
