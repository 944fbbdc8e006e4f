"""Runs a session's app, checks that it is guarded, and keeps the job's status file.

It needs nothing from the user's computer: it ends when the app does, when a stop
file appears or when the job has been idle for too long.
"""

import search_path  # noqa: F401

# isort: split
import argparse
import importlib
import os
import signal
import socket
import sys
import time
from typing import List, Optional

from log_pipe import LogPipe
from served import App
from status import JOB, SESSION, is_alive, publish, say

START_SECONDS = 600
SAVE_SECONDS = 15
TICK_SECONDS = 2
TICKS_PER_BEAT = 3
# No poll of the app takes this long, unless the job was suspended.
SUSPENDED_SECONDS = 30
# A heartbeat this old is that of a job that died.
STALE_SECONDS = 90
# These are imported while the app starts, and not at the top, where it would wait for them.
LATE_IMPORTS = ("http.client", "encodings.idna", "activity", "disk_watch")
# The step in which any app starts, and the ending of one that did not. Released versions read it by this name.
STARTING = "jupyter"

ENDINGS = {
    "shutdown": "nbferry: ending, as {} was shut down",
    "crash": "nbferry: ending, as {} ended with an error",
    STARTING: "nbferry: ending, as {} did not start",
    "killed": "nbferry: ending, as {} was killed",
    "signal": "nbferry: ending, as the job was told to end",
    "stopped": "nbferry: ending, as the session was stopped",
    "idle": "nbferry: ending, as nothing has been going on for the idle time",
    "unguarded": "nbferry: ending, as {} answered without its token, or answered a stranger",
}


class Supervisor:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.signalled = False
        self.status = {
            "job": options.job_id,
            "node": options.node,
            "step": STARTING,
            "dir": os.getcwd(),
            "bind": options.bind,
            "gpus": options.gpus,
            "home": "writable" if os.access(os.path.expanduser("~"), os.W_OK) else "read-only",
        }
        self.log = LogPipe()
        self.app: App = importlib.import_module(options.app).Served(options, self.log)
        self.app.launch()
        # The broker asks for this port before the app listens on it.
        self.status["port"] = str(self.app.port)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR2):
            signal.signal(number, self.on_signal)

    def on_signal(self, _number: int, _frame: object) -> None:
        self.signalled = True
        # Written here because the scheduler's SIGKILL may follow at once.
        self.publish(ending=self.status.get("ending", "signal"))
        self.app.send_signal(signal.SIGTERM)

    def publish(self, **changes: str) -> None:
        self.status.update(changes)
        publish(self.status)

    def wait(self, seconds: float) -> Optional[str]:
        """Waits, and returns the ending if one has come."""
        code = self.app.wait(seconds)
        if code is None:
            if self.signalled:
                return "signal"
            return "stopped" if "stop" in list_folder(JOB) else None
        time.sleep(0.2)  # The scheduler's signal can reach the app first.
        self.log.flush()
        # A script that wraps the program gives the signal as a shell does.
        if self.signalled or code in (-signal.SIGTERM, 128 + signal.SIGTERM):
            return "signal"
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            return "killed"
        if self.status["step"] != "serving":
            return STARTING
        return "shutdown" if code == 0 else "crash"

    def await_start(self) -> Optional[str]:
        began = time.monotonic()
        while time.monotonic() < began + START_SECONDS:
            # The longer it takes, the less a moment matters, and each poll lists folders.
            gap = min(0.008 + (time.monotonic() - began) / 200, 0.25)
            ending = "stopped" if "closed" in list_folder(SESSION) else self.wait(gap)
            if ending:
                return ending
            guarded = self.app.is_guarded()
            if guarded is not None:
                return None if guarded else "unguarded"
        return STARTING

    def start(self) -> Optional[str]:
        ending = self.await_start()
        if ending != STARTING or self.app.wait(0) is None or not self.app.launch_again():
            return ending
        return self.await_start()

    def watch(self) -> str:
        import activity
        import disk_watch

        app = self.app
        app.begin()
        self.publish(step="serving", host=socket.gethostname(), port=str(app.port), busy="0", idle="0", unanswered="0")
        disk_watch.begin(self.status["dir"])
        processes = activity.Watcher(self.options.mark, self.options.step_command, {os.getpid(), os.getppid()})
        apps_own = app.own_processes()

        def working() -> bool:
            nonlocal apps_own
            processes.ignored -= apps_own
            apps_own = app.own_processes()
            processes.ignored |= apps_own
            return processes.working() or waits_to_take_over()

        active = polled = time.monotonic()
        last_mark = ""
        tick = 0
        while True:
            ending = self.wait(TICK_SECONDS)
            if ending:
                return ending
            tick += 1
            busy, mark = app.use()
            # Nobody could work while the job was suspended.
            if time.monotonic() - polled > SUSPENDED_SECONDS:
                active += time.monotonic() - polled
                app.unanswered_since = app.unanswered_since and time.monotonic()
            polled = time.monotonic()
            # An app that does not answer cannot say that nothing is running.
            if app.unanswered_since:
                active = polled
            overdue = 0 < self.options.idle_stop <= time.monotonic() - active
            beat = tick % TICKS_PER_BEAT == 0
            if ((beat or overdue) and working()) or busy or mark != last_mark:
                active, last_mark = time.monotonic(), mark
            elif overdue:
                return "idle"
            changes = {"busy": str(int(busy)), "unanswered": str(int(polled - (app.unanswered_since or polled)))}
            if beat or any(self.status[key] != value for key, value in changes.items()):
                self.publish(idle=str(int(time.monotonic() - active)), **changes)

    def run(self) -> str:
        app = self.app
        self.publish()
        for name in LATE_IMPORTS:
            importlib.import_module(name)
        ending = self.start() or self.watch()
        if ending == "unguarded":
            app.send_signal(signal.SIGKILL)
        # Before the ending is published, at which the tabs are cut off.
        if ending in ("idle", "stopped") and self.status["step"] == "serving" and not app.unanswered_since:
            app.request("/nbferry/save", method="POST", seconds=SAVE_SECONDS)
        self.publish(ending=ending)
        say(ENDINGS[ending].format(app.name))
        app.send_signal(signal.SIGTERM)
        if app.process and app.wait(10) is None:
            app.send_signal(signal.SIGKILL)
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


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in "app job-id node mark bind gpus step-command".split():
        parser.add_argument("--" + name, required=True)
    parser.add_argument("--idle-stop", type=int, default=0, help="seconds; 0 is never")
    parser.add_argument("arguments", nargs="*", help="the app's own")
    return 0 if Supervisor(parser.parse_args()).run() in ("shutdown", "idle", "stopped") else 1


if __name__ == "__main__":
    sys.exit(main())
