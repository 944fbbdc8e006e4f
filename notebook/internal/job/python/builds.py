"""Finds or builds the layers that hold what a request asks for."""

import os
import re
from typing import Dict, List, Optional

import cache
import contents
import installer
import pip_request
import private_links
import requirements
import search_path
import sources
from installer import python_of, site_packages
from status import matching, note, say
from store import Store


class Build:
    def __init__(self, store: Store) -> None:
        self.store, self.options = store, store.options
        # These are empty until layers has been called.
        self.folder = ""
        self.used: List[str] = []
        self.named: Dict[str, str] = {}

    def with_app(self) -> List[str]:
        options = self.options
        return [*options.packages, options.kernel_package if options.server else options.app_package]

    def exists(self, base: List[str], lines: List[str]) -> bool:
        """Reports whether a notebook with this request has built its environment."""
        key = self.store.key_of("built", built_key(base, self.with_app() + lines))
        return not self.options.fresh and os.path.exists(python_of(os.path.join(cache.ROOT, key, "current")))

    def layers(self, base: List[str], lines: List[str]) -> List[str]:
        """Returns the layers that hold what was asked for, the uppermost first."""
        options = self.options
        wanted = options.packages if options.without_app and not self.exists(base, lines) else self.with_app()
        request = self.request(options.packages, lines)
        self.named = requirements.named(options.packages + lines)
        # Read before the build, so that an edit during it is seen next time.
        states = sources.states(request.followed)

        def build(folder: str) -> None:
            under = self.install(folder, request, base, wanted[len(options.packages) :])
            cache.write_record(folder, "origin", self.origin(folder, states, under))
            contents.record(folder)

        key = built_key(base, wanted + lines)
        self.folder = self.store.obtain("built", key, shown_items(wanted + lines) + loaded_modules(), build, is_intact)
        self.store.set_lower_layers(self.folder, base)
        say("nbferry: using the environment in " + self.folder)
        layers = self.updated(request, key, states, search_path.PYTHONPATH + base) + [self.folder]
        if any("/" in item or item in request.followed for item in wanted + lines):
            self.named = dict(request.direct(installer.installed(list(map(site_packages, layers)))), **self.named)
        self.used = layers
        return layers

    def finish(self) -> None:
        """Follows a preparation that has worked, whether or not it needed any layer."""

    def request(self, packages: List[str], lines: List[str]) -> pip_request.Request:
        downloads = os.path.join(cache.ROOT, self.options.downloads) if self.options.downloads else ""
        # The login node fetches nothing where it expects a shared environment to do.
        if self.options.shared and not os.path.isdir(downloads):
            downloads = ""
        return pip_request.Request(packages, lines, downloads, bool(self.options.offline), self.options.scratch)

    def install(self, folder: str, request: pip_request.Request, base: List[str], app: List[str]) -> List[str]:
        """Makes a virtualenv that holds the request and app. Returns the other folders that pip saw."""
        self.store.step("virtualenv")
        say("nbferry: making a virtualenv in " + folder)
        installer.make_virtualenv(folder)
        self.store.set_lower_layers(folder, base)
        named = " ".join(self.options.packages + app)
        self.store.step("install", named or self.options.file or "requirements.txt")
        variables = installer.build_variables()
        request.install(self.store.pip(folder, variables), app)
        return variables["PYTHONPATH"].split(os.pathsep) + base

    def origin(self, env: str, states: Dict[str, Optional[str]], under: List[str]) -> Dict[str, str]:
        """Returns what a build depends on that can change: its sources, and the named packages that it lacks."""
        own = installer.installed([site_packages(env)])
        lacking = [name for name in self.named if name not in own]
        found = installer.installed(under) if lacking else {}
        return dict({name: found.get(name, "") for name in lacking}, **{item: states[item] or "" for item in states})

    def shadowed(self, under: List[str]) -> Dict[str, str]:
        """Returns the packages on the user's PYTHONPATH that hide one which the build may have counted on."""
        users = list(filter(search_path.belongs_to_user, search_path.PYTHONPATH))
        theirs = installer.installed(users) if self.named else {}
        if not theirs:
            return {}
        own = installer.installed([site_packages(self.folder)])
        counted_on = installer.installed([folder for folder in under if folder not in users])
        return {name: info for name, info in theirs.items() if name in counted_on and name not in own}

    def updated(
        self, request: pip_request.Request, key: List[str], states: Dict[str, Optional[str]], under: List[str]
    ) -> List[str]:
        """Returns a layer with what has changed since the build, if anything has. The rest keeps its versions."""
        key = ["updated"] + key
        original = cache.read_record(self.folder, "origin") or {}
        last = cache.read_record(os.path.join(cache.ROOT, self.store.key_of("built", key), "current"), "origin") or {}
        last = last if last.get("") == self.folder else original
        for item in [item for item in states if states[item] is None]:
            say("nbferry: the source of a package is out of reach, so it is used as it was")
            note("source-out-of-reach", private_links.shown(item))
            states[item] = last.get(item)
        origin = dict(self.shadowed(under), **self.origin(self.folder, states, under))
        if origin == {name: original.get(name, "") for name in origin}:
            return []
        origin[""] = self.folder

        def build(folder: str) -> None:
            self.store.step("install", " ".join(request.followed))
            installer.make_layer(folder)
            self.store.set_lower_layers(folder, [site_packages(self.folder)])
            request.update(self.store.pip(folder, dict(os.environ)))
            cache.write_record(folder, "origin", origin)
            contents.record(folder)

        holds = [item for item in origin if item and "://" not in item]
        folder = self.store.obtain(
            "built", key, holds, build, lambda at: cache.read_record(at, "origin") == origin and is_intact(at)
        )
        self.store.set_lower_layers(folder, [site_packages(self.folder)])
        # The programs that came with the build, such as pytest, run in its Python.
        self.store.exports["NBFERRY_OVER_" + cache.key_of([self.folder])] = site_packages(folder)
        return [folder]


def normalise_items(asked: List[str]) -> List[str]:
    return sorted(" ".join(item.split()) for item in asked if item)


def shown_items(asked: List[str]) -> List[str]:
    return [item for item in normalise_items(asked) if not item.startswith("-") and "://" not in item]


def loaded_modules() -> List[str]:
    return [name for name in os.environ.get("LOADEDMODULES", "").split(":") if name]


def built_key(base: List[str], asked: List[str]) -> List[str]:
    # What is named by a relative path is another thing in another folder.
    relative = re.compile(r"(-e ?|--editable[ =])?(\.|\w[\w.-]*(/|\.whl$|\.zip$|\.tar\.gz$))")
    place = [os.getcwd()] if any(map(relative.match, normalise_items(asked))) else []
    return loaded_modules() + [""] + base + [""] + normalise_items(asked) + place


def has_own_files(env: str) -> bool:
    # Its Python may be gone too.
    there = all(os.path.exists(os.path.join(env, name)) for name in ("bin/python", "pyvenv.cfg"))
    return there and bool(matching(env, "lib", "*", "site-packages"))


def is_intact(env: str) -> bool:
    if has_own_files(env) and not contents.damaged(env):
        return True
    say("nbferry: the environment in {} has lost files, so it is built again".format(env))
    return False
