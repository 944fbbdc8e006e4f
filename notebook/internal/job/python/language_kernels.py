"""Finds the R and Julia kernels that the job's modules and environment provide, and that nobody has registered.

It only reads files. Neither program is run, as that would slow every start and run the user's start-up files.
"""

import contextlib
import json
import os
import re
import shutil
from typing import Dict, Iterator, List, NamedTuple

from status import matching, replace

# IJulia had a script for this before it had a function.
RUN_IJULIA = (
    "import IJulia; isdefined(IJulia, :run_kernel) ? IJulia.run_kernel() : "
    'include(joinpath(dirname(pathof(IJulia)), "kernel.jl"))'
)


class Kernel(NamedTuple):
    # The name that its own installer gives it, and one for where that is taken.
    name: str
    other_name: str
    display_name: str
    language: str
    argv: List[str]
    env: Dict[str, str]
    # The folder that has its logos.
    logos: str

    def write(self, folder: str) -> None:
        spec = {key: getattr(self, key) for key in ("argv", "display_name", "language", "env")}
        os.makedirs(folder, exist_ok=True)
        # Jupyter serves nothing through a link.
        for logo in [] if matching(folder, "logo-*") else matching(self.logos, "logo-*"):
            with contextlib.suppress(OSError):
                shutil.copyfile(logo, os.path.join(folder, os.path.basename(logo)))
        replace(os.path.join(folder, "kernel.json"), json.dumps(spec).encode())


def search(pattern: str, *path: str) -> str:
    """Returns what the pattern's group matches in the start of a file, or nothing."""
    with contextlib.suppress(OSError), open(os.path.join(*path), "rb") as file:
        found = re.search(pattern, os.fsdecode(file.read(1 << 16)), re.MULTILINE)
        return found.group(1) if found else ""
    return ""


def entries(variable: str, defaults: List[str]) -> List[str]:
    """Splits a list of folders, in which an empty entry stands for the defaults."""
    listed = os.environ.get(variable, "").split(os.pathsep)
    return [os.path.expanduser(folder) for entry in listed for folder in ([entry] if entry else defaults)]


def r_home(program: str) -> str:
    """R is a script, which names the folder that the rest is in. Any other program has none."""
    return search(r'^R_HOME_DIR="?([^"\n]+)', program)


def r_kernels() -> Iterator[Kernel]:
    program = shutil.which("R")
    if not program:
        return
    home = r_home(program) or os.environ.get("R_HOME", "")
    version = search(r"^Version: (\d+\.\d+)", home, "library", "base", "DESCRIPTION") if home else ""
    site = [os.path.join(home, "site-library")] * bool(home)
    if home.startswith("/usr/lib"):
        site += ["/usr/local/lib/R/site-library", "/usr/share/R/library"]
    own = matching(os.path.expanduser("~/R"), "*-library", version) if version else []
    libraries = entries("R_LIBS", []) + entries("R_LIBS_USER", own) + entries("R_LIBS_SITE", site)
    for library in libraries + [os.path.join(home, "library")] * bool(home):
        logos = os.path.join(library.replace("%v", version), "IRkernel", "kernelspec")
        if os.path.isdir(logos):
            argv = [program, "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"]
            yield Kernel("ir", "ir-" + (version or "job"), ("R " + version).strip(), "R", argv, {}, logos)
            return


def julia_projects(depots: List[str], version: str) -> Iterator[str]:
    """Gives the projects on Julia's load path, and then each depot's own, which the first depot's hides."""
    active = os.environ.get("JULIA_PROJECT", "")
    for entry in entries("JULIA_LOAD_PATH", ["@"]) + ["@v#.#"]:
        entry = (active if entry == "@" else entry).replace("#.#", version)
        if entry.startswith("@"):
            yield from (os.path.join(depot, "environments", entry[1:]) for depot in depots)
        elif entry:
            yield os.path.abspath(os.path.dirname(entry) if entry.endswith(".toml") else entry)


def julia_kernels() -> Iterator[Kernel]:
    program = shutil.which("julia")
    if not program:
        return
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(program)))
    version = search(r'JULIA_VERSION_STRING "(\d+\.\d+)', prefix, "include", "julia", "julia_version.h")
    bundled = [os.path.join(prefix, "local", "share", "julia"), os.path.join(prefix, "share", "julia")]
    depots = entries("JULIA_DEPOT_PATH", ["~/.julia"] + bundled)
    copies = [folder for depot in depots for folder in matching(depot, "packages", "IJulia", "*")]
    for project in julia_projects(depots, version) if copies else []:
        if search(r"^(IJulia) *=", project, "Project.toml") or search(r"^(IJulia) *=", project, "JuliaProject.toml"):
            # The notebook's own project is used, as by IJulia's installer, unless the job has chosen one.
            own = [] if os.environ.get("JULIA_PROJECT") else ["--project=@."]
            argv = [program, "-i", "--color=yes", *own, "-e", RUN_IJULIA, "{connection_file}"]
            env = {"JULIA_LOAD_PATH": os.environ.get("JULIA_LOAD_PATH", "") + os.pathsep + project}
            name, shown = ("julia-" + version).strip("-"), ("Julia " + version).strip()
            yield Kernel(name, name + "-job", shown, "julia", argv, env, os.path.join(copies[0], "deps"))
            return


def find() -> List[Kernel]:
    return [*r_kernels(), *julia_kernels()]
