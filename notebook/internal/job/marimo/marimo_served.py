"""marimo, behind the front."""

import os
import urllib.parse

from front import Fronted
from status import JOB


class Served(Fronted):
    name = "marimo"
    health_path = "/nbferry/busy"

    def start_program(self) -> None:
        python, borrowed = self.options.arguments
        command = [python, os.path.join(JOB, "marimo_launcher.py"), self.socket_path, str(self.port), borrowed]
        self.spawn(command, dict(os.environ, MARIMO_SKIP_UPDATE_CHECK="1"))

    def first_page(self, file: bytes, host: str) -> str:
        return "/?file=" + urllib.parse.quote(file) if os.path.isfile(os.path.join(self.root, file)) else "/"

    def websocket_name(self, target: str) -> str:
        """marimo takes one socket for a notebook, and needs a minute to notice that one is dead."""
        path, _, query = target.partition("?")
        return urllib.parse.parse_qs(query).get("session_id", [""])[0] if path == "/ws" else ""

    def is_busy(self, health: bytes) -> bool:
        return health == b"busy"
