"""Make a conda channel, in the given folder, of the packages of the running interpreter's environment."""

import json
import os
import shutil
import sys
from pathlib import Path

KEPT = (
    "name",
    "version",
    "build",
    "build_number",
    "depends",
    "constrains",
    "subdir",
    "noarch",
    "md5",
    "sha256",
    "size",
)


def main(out: Path) -> None:
    archives = {path.name: path for path in Path(os.environ["MAMBA_ROOT_PREFIX"], "pkgs").rglob("*.conda")}
    indexes: dict[str, dict[str, object]] = {}
    for path in Path(sys.prefix, "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        folder = out / record["subdir"]
        folder.mkdir(exist_ok=True)
        shutil.copyfile(archives[record["fn"]], folder / record["fn"])
        indexes.setdefault(record["subdir"], {})[record["fn"]] = {
            key: record[key] for key in KEPT if record.get(key) is not None
        }
    for subdir, packages in indexes.items():
        index = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": packages}
        (out / subdir / "repodata.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
