"""Which kernels Jupyter offers, and how it reaches them."""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
from typing import Callable, Dict, List

from status import JOB, Method, patch_method, say

DEFAULT = "python3"


def register(data: str, python: str, borrowed: str) -> None:
    """Puts the default kernel into a folder that is to come first on JUPYTER_PATH."""
    launcher = os.path.join(JOB, "ipykernel_launcher.py")
    spec = {
        "argv": [python, launcher, borrowed, "-f", "{connection_file}"],
        "display_name": "Python 3 (ipykernel)",
        "language": "python",
        "metadata": {"debugger": True},
    }
    os.makedirs(os.path.join(data, "kernels", DEFAULT))
    with open(os.path.join(data, "kernels", DEFAULT, "kernel.json"), "w") as file:
        json.dump(spec, file)


def command_of(folder: str) -> List[str]:
    """Returns a kernel's command, or nothing if its program is gone. One that has no program is a provisioner's."""
    try:
        with open(os.path.join(folder, "kernel.json"), encoding="utf-8") as file:
            spec = json.load(file)
        argv: List[str] = spec.get("argv") or ["true"]
    except (OSError, ValueError, AttributeError):
        return []
    if argv[0] in ("python", "python{}".format(sys.version_info[0]), "python{}.{}".format(*sys.version_info)):
        return [sys.executable] + argv[1:]
    # Jupyter fills in what is in braces, and the kernel may have a PATH or a host of its own.
    unsure = "{" in argv[0] or "PATH" in spec.get("env", {}) and os.sep not in argv[0]
    elsewhere = "kernel_provisioner" in spec.get("metadata", {})
    return argv if unsure or elsewhere or shutil.which(os.path.expanduser(argv[0])) else []


def has_own_default() -> bool:
    """Reports whether the user has registered a default kernel that still works."""
    shared = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = os.path.join(os.environ.get("JUPYTER_DATA_DIR") or os.path.join(shared, "jupyter"), "kernels", DEFAULT)
    command = command_of(folder)
    if "-m" in command[1:3] and command[command.index("-m") + 1 :][:1] in (["ipykernel"], ["ipykernel_launcher"]):
        test = [os.path.expanduser(command[0]), "-Bc", "import ipykernel.kernelapp"]
        command = [] if subprocess.call(test, cwd=folder, stderr=subprocess.DEVNULL) else command
    if not command and os.path.isdir(folder):
        say("nbferry: your own kernel in {} no longer works, and is passed over".format(folder))
    return bool(command)


def hide_missing() -> None:
    """Leaves out the kernels whose program is gone, so that a notebook that names one is offered another."""

    @patch_method(importlib.import_module("jupyter_client.kernelspec").KernelSpecManager)
    def find_kernel_specs(original: Callable[..., Dict[str, str]], *args: object, **named: object) -> Dict[str, str]:
        found = original(*args, **named)
        with contextlib.suppress(Exception):
            return {name: folder for name, folder in found.items() if name == DEFAULT or command_of(folder)}
        return found


def keep_history_in_memory() -> None:
    """Has IPython kernels do without their history database; Jupyter has no setting for it."""

    @patch_method(importlib.import_module("jupyter_client.manager").KernelManager)
    def format_kernel_cmd(original: Callable[..., List[str]], *args: object, **named: object) -> List[str]:
        command = original(*args, **named)
        with contextlib.suppress(Exception):
            if any(os.path.basename(word).startswith("ipykernel_launcher") for word in command):
                command.append("--HistoryManager.hist_file=:memory:")
        return command


def use_private_sockets() -> None:
    """A kernel publishes every cell and its output, and on a TCP port any account on the node could listen in.

    Each kernel needs a name of its own, which no setting gives. This is no comfort, so it may stop a start.
    """
    folder = os.environ["NBFERRY_SOCKETS"]

    @patch_method(importlib.import_module("jupyter_client.manager").KernelManager)
    def __init__(original: Method, self: object, *args: object, **named: object) -> None:
        original(self, *args, **named)
        if getattr(self, "kernel_name", "") in os.environ.get("NBFERRY_OPEN_KERNELS", "").split():
            say("nbferry: as you asked, this kernel uses TCP ports, where others on the node can read its cells")
            return
        # A site may clear /tmp under a job that runs for days.
        os.makedirs(folder, 0o700, exist_ok=True)
        if os.lstat(folder).st_uid != os.getuid() or os.lstat(folder).st_mode & 0o077:
            raise PermissionError("nbferry: no kernel is started, as others could enter " + folder)
        private = {"transport": "ipc", "ip": os.path.join(folder, os.urandom(6).hex()), "cache_ports": False}
        for name, value in private.items():
            setattr(self, name, value)
