"""Jupyter, as the supervisor sees it. launcher.py guards it from within."""

import argparse
import contextlib
import json
import os
import socket
import sys
import time
from typing import Dict, List

from log_pipe import LogPipe
from served import App, Use, free_port
from status import JOB, matching, note, say

RUNTIME = os.path.join(JOB, "runtime")

Listing = List[Dict[str, object]]


class Served(App):
    name = "Jupyter"
    guarded_path = "/api/status"

    def __init__(self, options: argparse.Namespace, log: LogPipe) -> None:
        super().__init__(options, log)
        self.listings: Dict[str, Listing] = {"kernels": [], "terminals": []}
        self.last_used = ""
        self.plain = False

    def launch(self) -> None:
        os.makedirs(RUNTIME, mode=0o700, exist_ok=True)
        modules, home_filesystem = self.options.arguments
        self.port = free_port()
        arguments = [modules, str(self.port), home_filesystem] + ["plain"] * self.plain
        command = [sys.executable, os.path.join(JOB, "launcher.py"), *arguments]
        self.spawn(command, dict(os.environ, JUPYTER_RUNTIME_DIR=RUNTIME))

    def launch_again(self) -> bool:
        say("nbferry: Jupyter did not start, so it is started again without your own settings and packages")
        for path in runtime_files():
            os.remove(path)
        self.plain = True
        self.launch()
        return True

    def is_up(self) -> bool:
        """The runtime file has the port that Jupyter really took, but comes before it listens."""
        for path in runtime_files():
            with contextlib.suppress(OSError, ValueError, KeyError), open(path) as file:
                self.port = int(json.load(file)["port"])
                return True
        return False

    def begin(self) -> None:
        if self.plain:
            note("plain-jupyter")
        # An earlier release on another of the user's computers finds the server by this line.
        say("nbferry: Jupyter is at http://{}:{}/?token={}".format(socket.gethostname(), self.port, self.token))

    def listing(self, what: str) -> Listing:
        """Returns Jupyter's kernels or terminals; while it does not answer, those that it last gave."""
        if what not in self.listings:
            return []
        asked = time.monotonic()
        code, body = self.request("/api/{}?no_track_activity=1".format(what))
        self.note_answer(bool(code), asked)
        if code == 200:
            with contextlib.suppress(ValueError):
                self.listings[what] = list(json.loads(body.decode()))
        elif code == 404:
            # Terminals are switched off, and each request would put a warning into the output.
            del self.listings[what]
        return self.listings.get(what, [])

    def use(self) -> Use:
        kernels = self.listing("kernels")
        terminals = [] if self.unanswered_since else self.listing("terminals")
        # These times catch cells and keystrokes that came and went between two polls.
        self.last_used = max([self.last_used] + [str(one.get("last_activity", "")) for one in kernels + terminals])
        return Use(any(kernel.get("execution_state") == "busy" for kernel in kernels), self.last_used)


def runtime_files() -> List[str]:
    return matching(RUNTIME, "*server-*.json")
