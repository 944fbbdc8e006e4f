"""Guards an app from outside, so that none of the app's own settings can let anyone in.

The app listens on a Unix socket in a private folder, and has no secret. The front, a thread of the supervisor's,
has the port. It hangs up on other accounts, demands the token, and puts nbferry's script into the app's pages.

GET  /?token=TOKEN     signs a browser in, and leads to the first page
GET  /nbferry/alive    is for probes
GET  /nbferry/tab.js   is the script, and /nbferry/tab its websocket
POST /nbferry/save     has every tab save. With ?stop=CAUSE the job then ends.
"""

import argparse
import asyncio
import contextlib
import http.client
import os
import socket
import threading
import time
import urllib.parse
from typing import Optional, Set

import owners
import to_open
from front_gate import Gate
from front_http import BROKEN, LONGEST_HEAD, Connection, Head
from front_proxy import Proxy
from front_tabs import Tabs
from log_pipe import LogPipe
from served import App, Use
from status import say, stop_job

PLAIN_TEXT = ("content-type", "text/plain; charset=utf-8")
# The job does not know the user's language.
SIGNED_OUT = (
    "Open this session from nbferry, which signs you in.\nOuvrez cette session depuis nbferry, qui vous connecte.\n"
)


class Fronted(App):
    guarded_path = "/nbferry/alive"
    # The app answers this at once, and does not take it for activity.
    health_path = ""

    def __init__(self, options: argparse.Namespace, log: LogPipe) -> None:
        super().__init__(options, log)
        self.folder = os.environ["NBFERRY_SOCKETS"]
        self.socket_path = os.path.join(self.folder, "app")
        self.gate, self.tabs, self.proxy = Gate(self.token), Tabs(self.token), Proxy(self.socket_path)
        self.to_open, self.root = to_open.asked_for(), os.getcwdb()
        self.busy = False

    def start_program(self) -> None:
        """Spawns the app, to listen on socket_path."""

    def first_page(self, file: bytes, host: str) -> str:
        """Returns where a link to that host leads. file is the one to show, from the job's folder, or empty."""
        return "/"

    def is_page(self, path: str) -> bool:
        return path == "/"

    def forbids(self, path: str) -> bool:
        return False

    def websocket_name(self, target: str) -> str:
        """Names a websocket that must take the place of an earlier one, which a lost link may have left open."""
        return ""

    def is_busy(self, health: bytes) -> bool:
        return False

    def launch(self) -> None:
        listener = socket.socket()
        listener.bind(("127.0.0.1", 0))
        listener.listen(128)
        self.port = listener.getsockname()[1]
        self.start_program()
        threading.Thread(target=self.listen, args=[listener], daemon=True).start()

    def begin(self) -> None:
        say("nbferry: {} has no password of its own, as nbferry guards the only way to it".format(self.name))

    def is_up(self) -> bool:
        return self.health() is not None

    def use(self) -> Use:
        asked, health = time.monotonic(), self.health()
        self.note_answer(health is not None, asked)
        if health is not None:
            self.busy = self.is_busy(health)
        return Use(self.busy, str(self.tabs.uses or ""))

    def health(self) -> Optional[bytes]:
        """Returns the app's answer, or None if there is none."""
        if not self.process:
            return b""
        connection = http.client.HTTPConnection("127.0.0.1")
        with contextlib.suppress(OSError, http.client.HTTPException), socket.socket(socket.AF_UNIX) as connection.sock:
            self.keep_folder()
            connection.sock.settimeout(5)
            connection.sock.connect(self.socket_path)
            connection.request("GET", self.health_path)
            with connection.getresponse() as response:
                return response.read()
        return None

    def keep_folder(self) -> None:
        """A site may clear /tmp of what looks old. Another account could then put a folder in this one's place."""
        found = os.lstat(self.folder)
        if found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(self.folder)
        os.utime(self.socket_path)
        os.utime(self.folder)

    def listen(self, listener: socket.socket) -> None:
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        # The loop does not keep a task alive, and before Python 3.10.8 nor does the server.
        tasks: "Set[asyncio.Future[None]]" = set()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.ensure_future(self.serve(reader, writer))
            tasks.add(task)
            task.add_done_callback(tasks.discard)

        loop.run_until_complete(asyncio.start_server(accept, sock=listener, limit=LONGEST_HEAD))
        loop.run_forever()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client, accepted = Connection(reader, writer), writer.get_extra_info("socket")
        with contextlib.closing(client), contextlib.suppress(*BROKEN):
            if accepted.getpeername()[0] != "127.0.0.1" or not owners.has_own_peer(accepted):
                return
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while await self.answer(client, await client.read_head()):
                pass

    async def answer(self, client: Connection, request: Head) -> bool:
        """Reports whether the connection can take another request."""
        # No browser sends a body in chunks.
        if len(request.words) < 3 or not request.words[1].startswith("/") or request.get("transfer-encoding"):
            await client.answer(400)
            return False
        method, target, version = request.words
        path, _, query = target.partition("?")
        goes_on = version == "HTTP/1.1" and request.get("connection").lower() != "close"
        if self.gate.is_link(request):
            page = self.first_page(to_open.find(self.to_open, self.root) if self.to_open else b"", request.get("host"))
            cookie = self.gate.cookie(request) + "; Path=/; HttpOnly; SameSite=Lax; Max-Age=2592000"
            await client.answer(302, b"", ("location", page), ("set-cookie", cookie))
        elif not self.gate.admits(request):
            await client.answer(403, SIGNED_OUT.encode(), PLAIN_TEXT)
        elif path == self.guarded_path:
            await client.answer(200)
        elif path == "/nbferry/tab.js":
            kind = ("content-type", "text/javascript; charset=utf-8")
            await client.answer(200, self.tabs.script.encode(), kind, ("cross-origin-resource-policy", "same-origin"))
        elif path == "/nbferry/tab":
            await self.tabs.serve(client, request)
            return False
        elif (method, path) == ("POST", "/nbferry/save"):
            await self.tabs.save()
            stop_job(urllib.parse.parse_qs(query).get("stop", [""])[0])
            await client.answer(200)
        elif path.startswith("/nbferry/") or not self.process:
            await client.answer(404)
        elif self.forbids(path):
            await client.answer(403)
        else:
            self.gate.strip(request)
            self.keep_folder()
            is_page = method == "GET" and self.is_page(path) and not request.get("upgrade")
            return await self.proxy.pass_on(client, request, is_page, self.websocket_name(target)) and goes_on
        # A body that was not read would be taken for the next request.
        return goes_on and not request.length()
