"""code-server, behind the front. It reads a config.yaml of nbferry's in the place of the user's."""

import contextlib
import json
import os
import re
import urllib.parse
from typing import Dict, Set

import owners
from activity import own_processes
from front import Fronted
from status import SESSION

# With these it would ask for a password, end by itself, open a window of another editor, or serve ports on other names.
UNWANTED = re.compile(r"(HASHED_)?PASSWORD$|CODE_SERVER_(IDLE_TIMEOUT|PARENT|CONFIG)|VSCODE_(IPC_HOOK|PROXY_URI)")
# What is taken from the user's own config.yaml. None of it can let anyone in.
HARMLESS = re.compile(r"""^(user-data-dir|extensions-dir|locale) *: *(["']?)(\S.*?)\2 *(?: #.*)?$""", re.MULTILINE)
PORT_PROXY = re.compile(r"/+(?:abs)?proxy/+(?:([0-9]{1,5})(?:/|$))?", re.IGNORECASE)


class Served(Fronted):
    name = "code-server"
    health_path = "/healthz"

    def start_program(self) -> None:
        settings = own_settings()
        data = whole_path(settings.get("user-data-dir") or xdg_folder("XDG_DATA_HOME", "~/.local/share"))
        if not can_write(data):
            data = os.path.join(SESSION.rpartition("/sessions/")[0], "home", "code-server")
        extensions = whole_path(settings.pop("extensions-dir", os.path.join(data, "extensions")))
        config = os.path.join(self.folder, "config.yaml")
        with open(config, "w") as file:
            json.dump(dict(settings, **{"user-data-dir": data}), file)
        command = [*self.options.arguments, "--config=" + config, "--disable-telemetry", "--disable-update-check"]
        # These go together, so that a script which drops the socket does not keep the lack of a password.
        command += ["--socket=" + self.socket_path, "--socket-mode=600", "--auth=none"]
        command += ["--session-socket=" + os.path.join(self.folder, "windows")]
        # Without this argument, conda's would keep extensions beside itself, where a module's users cannot write.
        command += ["--extensions-dir=" + self.without_spaces(extensions)]
        variables = {name: value for name, value in os.environ.items() if not UNWANTED.match(name)}
        # The first keeps its other sockets private. Without the second, a login shell's variables replace the job's.
        self.spawn(command, dict(variables, XDG_RUNTIME_DIR=self.folder, VSCODE_CLI="1"))

    def without_spaces(self, folder: str) -> str:
        """conda's code-server is a script that splits its arguments anew."""
        with contextlib.suppress(OSError):
            os.makedirs(folder, 0o700, exist_ok=True)
        if not re.search(r"[\s*?\[]", folder):
            return folder
        link = os.path.join(self.folder, "extensions")
        os.symlink(folder, link)
        return link

    def first_page(self, file: bytes, host: str) -> str:
        query = {"folder": self.root}
        path = os.path.join(self.root, file)
        if os.path.isfile(path):
            query["payload"] = json.dumps([["openFile", "vscode-remote://" + host + urllib.parse.quote(path)]]).encode()
        return "/?" + urllib.parse.urlencode(query, quote_via=urllib.parse.quote)

    def forbids(self, path: str) -> bool:
        """/proxy/PORT shows any port of the node as a page of the editor's own, which could then run commands."""
        asked = PORT_PROXY.match(urllib.parse.unquote(path))
        if not asked:
            return False
        listeners = owners.listeners(int(asked.group(1) or 0))
        return not listeners or not all(one.is_own() for one in listeners)

    def own_processes(self) -> Set[int]:
        """These are the server and its helpers. What runs in a terminal has a shell between, and a kernel is Python."""
        found = super().own_processes()
        for pid, process in sorted(own_processes().items(), key=lambda item: (item[1].began, item[0])):
            with contextlib.suppress(OSError):
                if process.parent in found and os.path.basename(os.readlink("/proc/{}/exe".format(pid))) == "node":
                    found.add(pid)
        return found

    def send_signal(self, number: int) -> None:
        """A script that wraps it passes none on."""
        for pid in self.own_processes() if self.process and self.process.poll() is None else ():
            with contextlib.suppress(OSError):
                os.kill(pid, number)


def xdg_folder(variable: str, usual: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(usual), "code-server")


def own_settings() -> Dict[str, str]:
    usual = os.path.join(xdg_folder("XDG_CONFIG_HOME", "~/.config"), "config.yaml")
    with contextlib.suppress(OSError, ValueError):
        with open(os.environ.get("CODE_SERVER_CONFIG") or usual, encoding="utf-8-sig") as file:
            return {name: value for name, _, value in HARMLESS.findall(file.read()) if not value.startswith("#")}
    return {}


def whole_path(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def can_write(folder: str) -> bool:
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    return os.access(folder, os.W_OK)
