"""Runs Jupyter, checks that it is guarded, and keeps the job's status file.

It needs nothing from the user's computer: it ends when Jupyter does, when a stop
file appears or when the job has been idle for too long.
"""

import search_path  # noqa: F401

# isort: split
import argparse
import contextlib
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from typing import Dict, List, Optional, Tuple

from log_pipe import LogPipe
from status import JOB, SESSION, is_alive, matching, note, publish, read_token, say

RUNTIME = os.path.join(JOB, "runtime")
START_SECONDS = 600
SAVE_SECONDS = 15
TICK_SECONDS = 2
TICKS_PER_BEAT = 3
# No poll of Jupyter takes this long, unless the job was suspended.
SUSPENDED_SECONDS = 30
# A heartbeat this old is that of a job that died.
STALE_SECONDS = 90
# Jupyter treats a connection from this address as it does one from another account.
STRANGER = "127.0.0.2"
# These are imported while Jupyter starts, and not at the top, where it would wait for them.
LATE_IMPORTS = ("http.client", "encodings.idna", "activity", "disk_watch")

ENDINGS = {
    "shutdown": "Jupyter was shut down",
    "crash": "Jupyter ended with an error",
    "jupyter": "Jupyter did not start",
    "killed": "Jupyter was killed",
    "signal": "the job was told to end",
    "stopped": "the session was stopped",
    "idle": "nothing has been going on for the idle time",
    "unguarded": "Jupyter answered without its token, or answered a stranger",
}

Listing = List[Dict[str, object]]


class Supervisor:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.token = read_token()
        self.signalled = False
        self.port = 0
        # When the first of the requests began that Jupyter has not answered since.
        self.unanswered_since: Optional[float] = None
        self.listings: Dict[str, Listing] = {"kernels": [], "terminals": []}
        self.status = {
            "job": options.job_id,
            "node": options.node,
            "step": "jupyter",
            "dir": os.getcwd(),
            "bind": options.bind,
            "gpus": options.gpus,
            "home": "writable" if os.access(os.path.expanduser("~"), os.W_OK) else "read-only",
        }
        os.makedirs(RUNTIME, mode=0o700, exist_ok=True)
        self.log = LogPipe()
        self.jupyter = self.launch()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR2):
            signal.signal(number, self.on_signal)

    def launch(self, *how: str) -> "subprocess.Popen[bytes]":
        options = self.options
        # The broker asks for this port before Jupyter listens on it.
        self.status["port"] = str(free_port())
        arguments = [options.interface, self.status["port"], options.home_filesystem, *how]
        command = [sys.executable, os.path.join(JOB, "launcher.py"), *arguments]
        variables = dict(os.environ, JUPYTER_RUNTIME_DIR=RUNTIME)
        return subprocess.Popen(command, env=variables, stdout=self.log.write_end, stderr=self.log.write_end)

    def on_signal(self, _number: int, _frame: object) -> None:
        self.signalled = True
        # Written here because the scheduler's SIGKILL may follow at once.
        self.publish(ending=self.status.get("ending", "signal"))
        self.jupyter.terminate()

    def publish(self, **changes: str) -> None:
        self.status.update(changes)
        publish(self.status)

    def request(
        self, path: str, with_token: bool = True, method: str = "GET", seconds: int = 5, source: str = "127.0.0.1"
    ) -> Tuple[int, bytes]:
        """Asks Jupyter. The status is 0 where there was no answer."""
        import http.client

        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=seconds, source_address=(source, 0))
        try:
            connection.request(method, path, headers={"Authorization": "token " + self.token} if with_token else {})
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            return 0, b""
        finally:
            connection.close()

    def listing(self, what: str) -> Listing:
        """Returns Jupyter's kernels or terminals; while it does not answer, those that it last gave."""
        if what not in self.listings:
            return []
        asked = time.monotonic()
        code, body = self.request("/api/{}?no_track_activity=1".format(what))
        self.unanswered_since = None if code else self.unanswered_since or asked
        if code == 200:
            with contextlib.suppress(ValueError):
                self.listings[what] = list(json.loads(body.decode()))
        elif code == 404:
            # Terminals are switched off, and each request would put a warning into the output.
            del self.listings[what]
        return self.listings.get(what, [])

    def wait(self, seconds: float) -> Optional[str]:
        """Waits, and returns the ending if one has come."""
        try:
            code = self.jupyter.wait(seconds)
        except subprocess.TimeoutExpired:
            if self.signalled:
                return "signal"
            return "stopped" if "stop" in list_folder(JOB) else None
        time.sleep(0.2)  # The scheduler's signal can reach Jupyter first.
        self.log.flush()
        if self.signalled or code == -signal.SIGTERM:
            return "signal"
        if code == -signal.SIGKILL:
            return "killed"
        if self.status["step"] != "serving":
            return "jupyter"
        return "shutdown" if code == 0 else "crash"

    def await_start(self) -> Optional[str]:
        began = time.monotonic()
        while time.monotonic() < began + START_SECONDS:
            # The longer it takes, the less a moment matters, and each poll lists folders.
            gap = min(0.008 + (time.monotonic() - began) / 200, 0.25)
            ending = "stopped" if "closed" in list_folder(SESSION) else self.wait(gap)
            if ending:
                return ending
            # The runtime file has the port that Jupyter really took, but comes before it listens.
            self.port = runtime_port()
            if self.port and self.request("/api/status")[0]:
                answers = self.request("/api/status")[0], self.request("/api/status", with_token=False)[0]
                if all(answers):
                    guarded = answers in ((200, 401), (200, 403)) and not self.request("/api", source=STRANGER)[0]
                    return None if guarded else "unguarded"
        return "jupyter"

    def start(self) -> Optional[str]:
        ending = self.await_start()
        if ending != "jupyter" or self.jupyter.poll() is None:
            return ending
        say("nbferry: Jupyter did not start, so it is started again without your own settings and packages")
        for path in runtime_files():
            os.remove(path)
        self.jupyter = self.launch("plain")
        ending = self.await_start()
        if not ending:
            note("plain-jupyter")
        return ending

    def watch(self) -> str:
        import activity
        import disk_watch

        say("nbferry: Jupyter is at http://{}:{}/?token={}".format(socket.gethostname(), self.port, self.token))
        self.publish(step="serving", busy="0", idle="0", unanswered="0")
        disk_watch.begin(self.status["dir"])
        # An open tab keeps the server itself a little busy, which is not work.
        ignored = {os.getpid(), os.getppid(), self.jupyter.pid}
        processes = activity.Watcher(self.options.mark, self.options.step_command, ignored)
        active = polled = time.monotonic()
        last_used = ""
        tick = 0
        while True:
            ending = self.wait(TICK_SECONDS)
            if ending:
                return ending
            tick += 1
            kernels = self.listing("kernels")
            busy = any(kernel.get("execution_state") == "busy" for kernel in kernels)
            terminals = [] if self.unanswered_since else self.listing("terminals")
            # These times catch cells and keystrokes that came and went between two polls.
            used = max([last_used] + [str(k.get("last_activity", "")) for k in kernels + terminals])
            # Nobody could work while the job was suspended.
            if time.monotonic() - polled > SUSPENDED_SECONDS:
                active += time.monotonic() - polled
                self.unanswered_since = self.unanswered_since and time.monotonic()
            polled = time.monotonic()
            # A Jupyter that does not answer cannot say that nothing is running.
            if self.unanswered_since:
                active = polled
            overdue = 0 < self.options.idle_stop <= time.monotonic() - active
            beat = tick % TICKS_PER_BEAT == 0
            if ((beat or overdue) and (processes.working() or waits_to_take_over())) or busy or used != last_used:
                active, last_used = time.monotonic(), used
            elif overdue:
                return "idle"
            changes = {"busy": str(int(busy)), "unanswered": str(int(polled - (self.unanswered_since or polled)))}
            if beat or any(self.status[key] != value for key, value in changes.items()):
                self.publish(idle=str(int(time.monotonic() - active)), **changes)

    def run(self) -> str:
        self.publish()
        for name in LATE_IMPORTS:
            importlib.import_module(name)
        ending = self.start() or self.watch()
        if ending == "unguarded":
            self.jupyter.kill()
        # Before the ending is published, at which the tabs are cut off.
        if ending in ("idle", "stopped") and self.status["step"] == "serving" and not self.unanswered_since:
            self.request("/nbferry/save", method="POST", seconds=SAVE_SECONDS)
        self.publish(ending=ending)
        say("nbferry: ending, as " + ENDINGS[ending])
        self.jupyter.terminate()
        try:
            self.jupyter.wait(10)
        except subprocess.TimeoutExpired:
            self.jupyter.kill()
        self.log.flush()
        return ending


def list_folder(path: str) -> List[str]:
    """Listing, unlike a look-up by name, sees through NFS's cache."""
    try:
        return os.listdir(path)
    except OSError:
        return []


def waits_to_take_over() -> bool:
    """Reports whether this job is a renewal that nobody can use yet, as an earlier one lives."""
    earlier = [name for name in list_folder(SESSION) if name.isdigit() and int(name) < int(os.path.basename(JOB))]
    return any(is_alive(os.path.join(SESSION, name), STALE_SECONDS) for name in earlier)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def runtime_files() -> List[str]:
    return matching(RUNTIME, "*server-*.json")


def runtime_port() -> int:
    for path in runtime_files():
        with contextlib.suppress(OSError, ValueError, KeyError), open(path) as file:
            return int(json.load(file)["port"])
    return 0


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in "job-id node mark interface bind gpus home-filesystem step-command".split():
        parser.add_argument("--" + name, required=True)
    parser.add_argument("--idle-stop", type=int, default=0, help="seconds; 0 is never")
    return 0 if Supervisor(parser.parse_args()).run() in ("shutdown", "idle", "stopped") else 1


if __name__ == "__main__":
    sys.exit(main())
