"""Which kernels Jupyter offers, and how it reaches them."""

import contextlib
import importlib
import json
import os
import shutil
import subprocess
import sys
from typing import Callable, Dict, List

import language_kernels
from status import JOB, Method, matching, patch_method, say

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


def language_of(folder: str) -> str:
    with contextlib.suppress(OSError, ValueError, AttributeError), open(
        os.path.join(folder, "kernel.json"), "rb"
    ) as file:
        return str(json.loads(file.read().decode()).get("language", "")).lower()
    return ""


def program_of(command: List[str]) -> str:
    """Returns the same for each way to one program. R has a copy of its script in its own folder."""
    program = os.path.realpath(shutil.which(os.path.expanduser(command[0])) or "/") if command else ""
    return language_kernels.r_home(program) or program


def provided(registered: Dict[str, str]) -> Dict[str, str]:
    """Returns the folders of the kernels that the job's software brings, and that are not among those, by name."""
    conda = os.environ.get("CONDA_PREFIX")
    # Jupyter does not look there where the environment has no Python.
    shipped = matching(conda, "share", "jupyter", "kernels", "*") if conda else []
    added = {os.path.basename(folder).lower(): folder for folder in shipped if command_of(folder)}
    added = {name: folder for name, folder in added.items() if name not in registered}
    known = {**registered, **added}
    for kernel in language_kernels.find():
        programs = [program_of(command_of(at)) for at in known.values() if language_of(at) == kernel.language.lower()]
        name = kernel.other_name if kernel.name in known else kernel.name
        if name not in known and program_of(kernel.argv) not in programs:
            added[name] = os.path.join(private_folder(), "kernels", name)
            kernel.write(added[name])
    return added


def add_provided() -> None:
    """Looks each time that the kernels are listed, so never at the start, and finds one that is installed meanwhile."""
    module = importlib.import_module("jupyter_client.kernelspec")
    added: Dict[str, str] = {}

    @patch_method(module.KernelSpecManager)
    def find_kernel_specs(original: Callable[..., Dict[str, str]], manager: object) -> Dict[str, str]:
        found = original(manager)
        allowed = getattr(manager, "allowed_kernelspecs", None) or getattr(manager, "whitelist", None)
        added.clear()
        with contextlib.suppress(Exception):
            added.update((name, at) for name, at in provided(found).items() if not allowed or name in allowed)
        return {**found, **added}

    @patch_method(module.KernelSpecManager)
    def get_kernel_spec(original: Method, manager: object, kernel_name: str) -> object:
        if kernel_name != DEFAULT:
            module.KernelSpecManager.find_kernel_specs(manager)
        folder = added.get(kernel_name.lower())
        return module.KernelSpec.from_resource_dir(folder) if folder else original(manager, kernel_name)


def greet_on_shell() -> None:
    """The last server for Python 3.6 holds a tab until its kernel has answered on the control channel. R never does."""
    if importlib.import_module("jupyter_server").version_info >= (2,):
        return
    handler = importlib.import_module("jupyter_server.services.kernels.handlers").ZMQChannelsHandler
    if not hasattr(handler, "nudge") or "connect_shell" in handler.nudge.__code__.co_names:
        return

    @patch_method(handler)
    def nudge(original: Method, self: object) -> object:
        kernel = handler.kernel_manager.fget(self).get_kernel(vars(self)["kernel_id"])
        if kernel.kernel_spec.language == "python":
            return original(self)
        if kernel.execution_state == "busy":
            return importlib.import_module("tornado.gen").sleep(0)
        kernel.connect_control = kernel.connect_shell
        try:
            return original(self)
        finally:
            del kernel.connect_control


def keep_history_in_memory() -> None:
    """Has IPython kernels do without their history database; Jupyter has no setting for it."""

    @patch_method(importlib.import_module("jupyter_client.manager").KernelManager)
    def format_kernel_cmd(original: Callable[..., List[str]], *args: object, **named: object) -> List[str]:
        command = original(*args, **named)
        with contextlib.suppress(Exception):
            if any(os.path.basename(word).startswith("ipykernel_launcher") for word in command):
                command.append("--HistoryManager.hist_file=:memory:")
        return command


def private_folder() -> str:
    """Returns the job's folder on the node. A site may clear /tmp under a job that runs for days."""
    folder = os.environ["NBFERRY_SOCKETS"]
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.getuid() or os.lstat(folder).st_mode & 0o077:
        raise PermissionError("nbferry: no kernel is started, as others could enter " + folder)
    return folder


def use_private_sockets() -> None:
    """A kernel publishes every cell and its output, and on a TCP port any account on the node could listen in.

    Each kernel needs a name of its own, which no setting gives. This is no comfort, so it may stop a start.
    """

    @patch_method(importlib.import_module("jupyter_client.manager").KernelManager)
    def __init__(original: Method, self: object, *args: object, **named: object) -> None:
        original(self, *args, **named)
        if getattr(self, "kernel_name", "") in os.environ.get("NBFERRY_OPEN_KERNELS", "").split():
            say("nbferry: as you asked, this kernel uses TCP ports, where others on the node can read its cells")
            return
        folder = private_folder()
        private = {"transport": "ipc", "ip": os.path.join(folder, os.urandom(6).hex()), "cache_ports": False}
        for name, value in private.items():
            setattr(self, name, value)
