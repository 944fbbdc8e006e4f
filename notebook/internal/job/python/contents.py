"""Tells which packages of an environment have lost files, as to a site that purges old ones from scratch.

Removing a file changes its folder's time. So a start looks only at the folders, and checks their
files against pip's records only where one has changed.
"""

import csv
import os
from typing import Dict, Iterator, List, Set

import cache
import installer

# Beside the folders' times, this marks the files that pip recorded and that were never there.
NEVER_THERE = "never there"


def changed_at(folder: str) -> str:
    try:
        return str(os.stat(folder).st_mtime_ns)
    except OSError:
        return "gone"


def files_of(env: str, info: str) -> Iterator[str]:
    """Yields a package's files, from the environment's folder. Python compiles again what has been lost of that."""
    packages, record = os.path.relpath(os.path.dirname(info), env), os.path.join(info, "RECORD")
    if not info.endswith(".dist-info"):
        return
    yield os.path.relpath(record, env)
    if os.path.exists(record):
        with open(record, encoding="utf-8", errors="surrogateescape", newline="") as file:
            for row in csv.reader(file):
                if row and not row[0].endswith(".pyc") and "__pycache__" not in row[0]:
                    yield os.path.normpath(os.path.join(packages, row[0]))


def missing_files(env: str, before: Dict[str, str]) -> Dict[str, List[str]]:
    """Returns the missing files of each package, and puts the folders' times into before."""
    missing: Dict[str, List[str]] = {}
    changed: Dict[str, bool] = {}
    listings: Dict[str, Set[str]] = {}
    packages = installer.site_packages(env)
    before[os.path.relpath(packages, env)] = ""
    for info in installer.installed([packages]).values():
        for path in files_of(env, info):
            folder, name = os.path.split(path)
            if folder not in changed:
                now = changed_at(os.path.join(env, folder))
                changed[folder], before[folder] = now != before.get(folder), now
                must_list = changed[folder] and now != "gone"
                listings[folder] = set(os.listdir(os.path.join(env, folder)) if must_list else [])
            if changed[folder] and name not in listings[folder] and before.get(path) != NEVER_THERE:
                missing.setdefault(info, []).append(path)
    before[os.path.relpath(packages, env)] = changed_at(packages)
    return missing


def record(env: str) -> None:
    """Records the environment, as it is now, as intact."""
    facts: Dict[str, str] = {}
    for paths in missing_files(env, facts).values():
        facts.update(dict.fromkeys(paths, NEVER_THERE))
    cache.write_record(env, "contents", facts)


def damaged(env: str, may_shrink: bool = False, read_only: bool = False) -> List[str]:
    """Returns the folders that describe the damaged packages. With may_shrink, one that is wholly gone was removed."""
    facts = cache.read_record(env, "contents") or {}
    times = {folder: was for folder, was in facts.items() if was != NEVER_THERE}
    changed = {folder: changed_at(os.path.join(env, folder)) for folder in times}
    if times and changed == times:
        return []
    gone = [folder for folder, now in changed.items() if now == "gone" != times[folder]]
    lost = [] if may_shrink else [os.path.join(env, folder) for folder in gone if folder.endswith(".dist-info")]
    facts = {name: fact for name, fact in facts.items() if name not in gone}
    lost += missing_files(env, facts)
    if not lost and not read_only:
        cache.write_record(env, "contents", facts)
    return lost
