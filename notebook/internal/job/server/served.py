"""What the supervisor asks of the app that a session serves. Each app's folder has a subclass, named Served."""

import argparse
import socket
import subprocess
import time
from typing import Dict, List, NamedTuple, Optional, Set, Tuple

from log_pipe import LogPipe
from status import read_token

# An app treats a connection from this address as it does one from another account.
STRANGER = "127.0.0.2"


class Use(NamedTuple):
    # Whether it runs something of the user's, such as a cell.
    busy: bool
    # This changes whenever the user has done something there.
    mark: str


class App:
    # The program's own, for the job's output.
    name = ""
    # This path answers 200 with the token, and 401 or 403 without.
    guarded_path = ""

    def __init__(self, options: argparse.Namespace, log: LogPipe) -> None:
        self.options, self.log, self.token = options, log, read_token()
        # It is None for an app that has no program.
        self.process: "Optional[subprocess.Popen[bytes]]" = None
        # The one that it was told to take, and from is_up on the one that it has.
        self.port = 0
        # When the first of the questions began that it has not answered since.
        self.unanswered_since: Optional[float] = None

    def launch(self) -> None:
        """Sets process and port, and does not wait."""
        raise NotImplementedError

    def launch_again(self) -> bool:
        """Follows a launch that has quit. Reports whether there was another way to try."""
        return False

    def is_up(self) -> bool:
        """Reports whether its port is worth asking."""
        raise NotImplementedError

    def begin(self) -> None:
        """Follows the check that it is guarded."""

    def use(self) -> Use:
        """Is asked every few seconds. While there is no answer, it gives the last."""
        raise NotImplementedError

    def own_processes(self) -> Set[int]:
        """Returns those whose CPU time is not the user's work, as an open tab keeps them a little busy."""
        return {self.process.pid} if self.process else set()

    def send_signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)

    def spawn(self, command: List[str], variables: Dict[str, str]) -> None:
        self.process = subprocess.Popen(command, env=variables, stdout=self.log.write_end, stderr=self.log.write_end)

    def note_answer(self, answered: bool, asked: float) -> None:
        self.unanswered_since = None if answered else self.unanswered_since or asked

    def wait(self, seconds: float) -> Optional[int]:
        """Returns the program's exit code, or None if it still runs."""
        if not self.process:
            time.sleep(seconds)
            return None
        try:
            return self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def request(
        self, path: str, with_token: bool = True, method: str = "GET", seconds: int = 5, source: str = "127.0.0.1"
    ) -> Tuple[int, bytes]:
        """Asks on its port. The status is 0 where there was no answer."""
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

    def is_guarded(self) -> Optional[bool]:
        """Is None while it does not answer."""
        path = self.guarded_path
        if not self.is_up() or not self.request(path)[0]:
            return None
        answers = self.request(path)[0], self.request(path, with_token=False)[0]
        if not all(answers):
            return None
        return answers in ((200, 401), (200, 403)) and not self.request(path, with_token=False, source=STRANGER)[0]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
