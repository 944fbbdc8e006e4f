"""Repack every package of the running interpreter as a wheel, into the given folder.

This makes a wheelhouse from a conda environment, with no package index in reach.
"""

import json
import re
import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

SITE = Path(sysconfig.get_paths()["purelib"])
PREFIX = Path(sys.prefix)
REWRITTEN = {"RECORD", "WHEEL", "INSTALLER", "REQUESTED", "direct_url.json"}


def files_by_dist_info() -> dict[str, list[Path]]:
    """Map each .dist-info folder to its conda package's files; RECORD can be stale."""
    found = {}
    for record in (PREFIX / "conda-meta").glob("*.json"):
        files = [PREFIX / name for name in json.loads(record.read_text())["files"]]
        for path in files:
            if path.name == "METADATA" and path.parent.parent == SITE:
                found[path.parent.name] = files
    return found


def repack(info: str, files: list[Path], out: Path) -> None:
    dist = metadata.Distribution.at(SITE / info)
    stem = re.sub(r"[-_.]+", "_", dist.name).lower() + "-" + dist.version
    tag = "py3-none-any"
    if any(path.suffix == ".so" for path in files):
        python = "cp" + sysconfig.get_config_var("py_version_nodot")
        tag = f"{python}-{python}-{sysconfig.get_platform().replace('-', '_')}"

    with zipfile.ZipFile(out / f"{stem}-{tag}.whl", "w", strict_timestamps=False) as wheel:
        for path in files:
            if path.suffix == ".pyc" or not path.is_file():
                continue
            if path.parent == SITE / info and path.name in REWRITTEN:
                continue
            if path.is_relative_to(SITE):
                wheel.write(path, path.relative_to(SITE))
                continue
            name = path.relative_to(PREFIX)
            if name.parts[:2] not in {("share", "jupyter"), ("etc", "jupyter")}:
                continue
            if path.name == "kernel.json":
                spec = json.loads(path.read_text())
                spec["argv"][0] = "python"  # conda names its own interpreter here
                wheel.writestr(f"{stem}.data/data/{name}", json.dumps(spec))
            else:
                wheel.write(path, f"{stem}.data/data/{name}")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        names = [*wheel.namelist(), f"{info}/RECORD"]
        wheel.writestr(f"{info}/RECORD", "".join(f'"{name}",,\n' for name in names))


if __name__ == "__main__":
    for dist_info, package_files in files_by_dist_info().items():
        repack(dist_info, package_files, Path(sys.argv[1]))
