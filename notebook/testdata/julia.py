"""Stands in for julia with IJulia: it finds the package as Julia does, and then runs Python's kernel.

That binds the same addresses as IJulia's init.jl, IP-PORT for the transport ipc.
"""

import os
import sys

*options, flag, code, connection_file = sys.argv[1:]
projects = [os.path.join(entry, "Project.toml") for entry in os.environ.get("JULIA_LOAD_PATH", "").split(":") if entry]
if "-i" not in options or flag != "-e" or not code.startswith("import IJulia;"):
    sys.exit("this is not how IJulia is started")
if not any(os.path.exists(project) and "IJulia" in open(project).read() for project in projects):
    sys.exit("ArgumentError: Package IJulia not found in current path.")
os.execv(sys.executable, [sys.executable, "-m", "ipykernel", "-f", connection_file])
