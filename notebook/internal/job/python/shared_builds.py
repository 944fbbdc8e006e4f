"""Takes the built layer from a class's shared folder. Its owner builds there; anyone else takes the nearest build.

What that build lacks goes into the user's own updated layer. With no build that can be used, all is built as usual.
"""

import contextlib
import os
import re
import subprocess
import time
from typing import Dict, List, Set, Tuple

import builds
import cache
import contents
import installer
import private_links
import requirements
import search_path
import shared_folder
import sources
from installer import python_of, site_packages
from shared_folder import DAMAGED, MISSING, UNFIT, Record, SharedFolder, Unusable
from status import matching, note, say
from store import Store

EDITABLE = re.compile(r"-e|--editable")


class SharedBuild(builds.Build):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.place = SharedFolder(self.options.shared)
        self.is_owner = self.place.is_mine()
        self.fell_back = False
        self.python = store.key_of("python", [])
        # Those that a user's own start-up files load are no part of the class's request.
        asked = tuple(name + end for name in self.options.modules.split() for end in "/.")
        self.modules = " ".join(name for name in builds.loaded_modules() if (name + "/").startswith(asked))
        if self.is_owner:
            # The class needs the app, whatever this job does.
            self.options.without_app = ""

    def exists(self, base: List[str], lines: List[str]) -> bool:
        with contextlib.suppress(OSError, Unusable):
            return bool(self.ranked(lines))
        return super().exists(base, lines)

    def suffices(self, lines: List[str]) -> bool:
        """Reports whether a job with this Python would install nothing."""
        with contextlib.suppress(OSError, Unusable):
            lines = whole_lines(lines)
            return not self.lacking(self.choose(lines)[1], lines)
        return False

    def layers(self, base: List[str], lines: List[str]) -> List[str]:
        # Nobody's ~/.local counts for the class. A kernel still searches it last.
        common = [folder for folder in base if folder != search_path.USER_SITE]
        whole = whole_lines(lines)
        self.named = requirements.named(self.options.packages + whole)
        try:
            self.folder, record = self.obtain(common, whole)
        except (OSError, Unusable) as error:
            if isinstance(error, OSError):
                say("nbferry: {}".format(error))
            say("nbferry: the shared environment in {} cannot be used, so you get your own".format(self.place.path))
            why = error.args[0] if isinstance(error, Unusable) else MISSING
            note("shared-env-unbuilt" if self.is_owner else why, self.place.path)
            self.fell_back = True
            return super().layers(base, lines)
        shared_folder.remember(self.folder, self.listed(record["holds"]))
        self.store.export_lower_layers(self.folder, common)
        say("nbferry: using the shared environment in " + self.folder)
        self.used = self.on_top(record, common, whole) + [self.folder]
        return self.used

    def finish(self) -> None:
        if self.is_owner and not self.fell_back:
            with contextlib.suppress(OSError):
                self.place.announce(self.options.shared_request, self.folder)

    def listed(self, holds: str) -> Dict[str, str]:
        return self.store.about("shared", [holds])

    def asked(self, lines: List[str]) -> List[str]:
        packages = self.options.packages if self.options.without_app else self.with_app()
        return [item for item in packages + lines if item]

    def ranked(self, lines: List[str]) -> List[Tuple[str, Record]]:
        """Returns the builds that can serve this job, the nearest first, and of equal ones the newest."""
        asked, loaded = marks(self.asked(lines)), set(builds.loaded_modules())
        # The app runs in the build's own Python, so it cannot come from a layer above.
        needed = set() if self.options.server or self.options.without_app else marks(self.with_app()[-1:])

        def fits(record: Record) -> bool:
            has_modules = set(record["modules"].split()) <= loaded
            return record["python"] == self.python and has_modules and needed <= held_by(record)

        def distance(build: Tuple[str, Record]) -> Tuple[float, ...]:
            held, record = held_by(build[1]), build[1]
            return len(asked - held), -len(record["modules"].split()), len(held - asked), -float(record["time"])

        found = sorted((build for build in self.place.builds().items() if fits(build[1])), key=distance)
        if not found:
            raise Unusable(UNFIT)
        return found

    def choose(self, lines: List[str]) -> Tuple[str, Record]:
        for folder, record in self.ranked(lines):
            if (not self.is_owner or self.is_current(folder, record, lines)) and is_intact(folder):
                return folder, record
        raise Unusable(DAMAGED)

    def is_current(self, folder: str, record: Record, lines: List[str]) -> bool:
        """Reports whether a build is the one that the owner would make now."""
        same = held_by(record) == marks(shareable(self.asked(lines))) and record["modules"] == self.modules
        return same and not out_of_sight(record) and "retired" not in os.listdir(folder)

    def obtain(self, base: List[str], lines: List[str]) -> Tuple[str, Record]:
        try:
            return self.choose(lines)
        except (OSError, Unusable):
            if not self.is_owner:
                raise
        items = shareable(self.asked(lines))
        holds = " ".join(builds.shown_items(items) + self.modules.split())
        folder = self.place.add(self.listed(holds), lambda at: dict(self.fill(at, base, lines), holds=holds))
        return folder, self.place.builds()[folder]

    def fill(self, folder: str, base: List[str], lines: List[str]) -> Record:
        request = self.request(shareable(self.options.packages), shareable(lines))
        under = self.install(folder, request, base, self.with_app()[-1:])
        # These have the link that a package came from, with any key in it.
        for path in matching(site_packages(folder), "*-info", "direct_url.json"):
            os.remove(path)
        variables = dict(installer.build_variables(), **self.store.exports)
        variables.pop("PYTHONPYCACHEPREFIX", None)
        # Readers cannot keep what they compile, and pip may be set to compile nothing.
        command = [python_of(folder), "-m", "compileall", "-qq", site_packages(folder)]
        subprocess.call(command, env=variables, cwd=folder, stderr=subprocess.DEVNULL)
        # Not only PYTHONPATH: a site's sitecustomize may add the packages of modules.
        command = [python_of(folder), "-c", "import sys; print(*sys.path, sep='\\n')"]
        seen = os.fsdecode(subprocess.check_output(command, env=variables, cwd=folder)).splitlines()
        shared_folder.open_contents(folder)
        cache.write_record(folder, "origin", self.origin(folder, {}, under))
        contents.record(folder)
        return {
            "python": self.python,
            "modules": self.modules,
            "items": " ".join(sorted(marks(shareable(self.asked(lines))))),
            "needs": os.pathsep.join(at for at in search_path.ORIGINAL if at in seen and installer.installed([at])),
            "time": str(time.time()),
        }

    def lacking(self, record: Record, lines: List[str]) -> List[str]:
        """Returns the packages that a build does not hold, and the folders that it counted on and this job lacks."""
        packages = [item for item in self.options.packages + lines if item and not is_setting(item)]
        return [item for item in packages if not marks([item]) <= held_by(record)] + out_of_sight(record)

    def on_top(self, record: Record, base: List[str], lines: List[str]) -> List[str]:
        lacking = self.lacking(record, lines)
        # By name alone: they keep their versions, and a link may have lost its password on the way to the student.
        held = requirements.named([item for item in self.asked(lines) if item not in lacking])
        packages = [item for item in self.options.packages if item in lacking] + sorted(held.values())
        request = self.request(packages, [line if line in lacking or is_setting(line) else "" for line in lines])
        request.followed += [wheel for wheel in request.wheels if os.path.basename(wheel) in request.asked]
        states = sources.states(request.followed)
        if lacking:
            states["+" + " ".join(builds.shown_items(lacking))] = cache.key_of(lacking)
        key = ["shared"] + builds.built_key(base, self.asked(lines))
        return self.updated(request, key, states, search_path.PYTHONPATH + base)


def whole_lines(lines: List[str]) -> List[str]:
    """Joins those that go on, as for hashes. Empty ones take their place, so that pip's line numbers hold."""
    whole, begun = [], ""
    for line in lines:
        goes_on = line.endswith("\\")
        whole.append("" if goes_on else begun + line)
        begun = begun + line[:-1] if goes_on else ""
    return whole + [begun] * bool(begun)


def is_setting(item: str) -> bool:
    return item.startswith("-") and not EDITABLE.match(item)


def shareable(items: List[str]) -> List[str]:
    """Leaves out what is each user's own: a checkout to edit, and a path that depends on who or where one is."""

    def is_own(item: str) -> bool:
        source = sources.source_of(item)
        is_own_path = bool(source) and "://" not in source and (not source.startswith("/") or "$" in source)
        return is_own_path or bool(EDITABLE.match(item))

    return [item for item in items if not is_own(item)]


def marks(items: List[str]) -> Set[str]:
    """Tells requirements apart without giving one away. A link is the same with its login and without."""
    return {cache.key_of([private_links.shown(item)]) for item in builds.normalise_items(items)}


def held_by(record: Record) -> Set[str]:
    return set(record["items"].split())


def out_of_sight(record: Record) -> List[str]:
    return [folder for folder in record["needs"].split(os.pathsep) if folder and folder not in search_path.ORIGINAL]


def is_intact(folder: str) -> bool:
    with contextlib.suppress(OSError):
        return builds.has_own_files(folder) and not contents.damaged(folder, read_only=True)
    return False
