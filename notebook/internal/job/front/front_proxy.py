"""Passes one request to the app's socket, and its answer back.

Each request has a connection of its own to the app, so an answer ends where that does, and need not be understood.
"""

import asyncio
import contextlib
import gzip
import re
from typing import Dict

from front_http import BROKEN, LONGEST_HEAD, Connection, Head

# From a file, as a page's own policy may forbid any other script.
SCRIPT = b'<script src="/nbferry/tab.js"></script></head>'
# Scripts and styles that an app sends as they are take several times as long over a home's link.
COMPRESSIBLE = re.compile(r"(text|application)/(javascript|css)\b")
COMPRESSED_BYTES = range(1 << 10, 16 << 20)
# The app gets this long to notice that a websocket has closed, before the one that takes its place.
HANDOVER_SECONDS = 0.5


class Proxy:
    def __init__(self, socket_path: str) -> None:
        self.socket_path = socket_path
        self.websockets: Dict[str, Connection] = {}

    async def pass_on(self, client: Connection, request: Head, is_page: bool, websocket_name: str) -> bool:
        """Reports whether the client's connection can take another request."""
        if websocket_name in self.websockets:
            self.websockets[websocket_name].abort()
            await asyncio.sleep(HANDOVER_SECONDS)
        try:
            app = Connection(*await asyncio.open_unix_connection(self.socket_path, limit=LONGEST_HEAD))
        except OSError:
            await client.answer(502)
            return False
        try:
            whole = await send_request(client, app, request, is_page)
            answer = await app.read_head()
            if answer.words[1] == "101":
                await client.send(answer.encode())
                await self.join(client, app, websocket_name)
                return False
            return await send_answer(client, app, request, answer, is_page) and whole
        finally:
            app.abort()

    async def join(self, client: Connection, app: Connection, name: str) -> None:
        async def carry(source: Connection, target: Connection) -> None:
            with contextlib.suppress(*BROKEN):
                await source.copy_to(target)

        if name:
            self.websockets[name] = client
        ways = [asyncio.ensure_future(carry(client, app)), asyncio.ensure_future(carry(app, client))]
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
        for way in ways:
            way.cancel()
        if self.websockets.get(name) is client:
            del self.websockets[name]


async def send_request(client: Connection, app: Connection, request: Head, is_page: bool) -> bool:
    """Reports whether the app took all of it. One that has stopped reading may still have answered."""
    length = request.length() or 0
    if not request.get("upgrade"):
        request.set("connection", "close")
    if request.get("expect"):
        request.set("expect", "")
        await client.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    if is_page:
        # So that it comes whole, and neither compressed nor in chunks.
        request.words[2] = "HTTP/1.0"
        for name in ("accept-encoding", "if-none-match", "if-modified-since"):
            request.set(name, "")
    await app.send(request.encode())
    try:
        copied, _ = await client.copy_to(app, length)
    except OSError:
        return False
    if copied < length:
        raise EOFError
    return True


async def send_answer(client: Connection, app: Connection, request: Head, answer: Head, is_page: bool) -> bool:
    """Reports whether the client can tell where it ends, and has got all of it."""
    answer.words[0] = "HTTP/1.1"
    answer.set("keep-alive", "")
    answer.set("connection", "")
    if request.words[0] == "HEAD" or answer.words[1] in ("204", "304"):
        await client.send(answer.encode())
        return True
    if is_page and answer.get("content-type").startswith("text/html") and not answer.get("transfer-encoding"):
        page = await app.reader.read()
        answer.set("cache-control", "no-store")
        return await send_whole(client, answer, page.replace(b"</head>", SCRIPT, 1))
    length, chunked = answer.length(), bool(answer.get("transfer-encoding"))
    if length and is_worth_compressing(request, answer, length):
        plain = await app.reader.readexactly(length)
        answer.set("content-encoding", "gzip")
        answer.headers.append(("vary", "Accept-Encoding"))
        packed = await asyncio.get_event_loop().run_in_executor(None, gzip.compress, plain, 3)
        return await send_whole(client, answer, packed)
    if length is None and not chunked:
        answer.set("connection", "close")
    await client.send(answer.encode())
    copied, last = await app.copy_to(client, None if chunked else length)
    return last.endswith(b"0\r\n\r\n") if chunked else copied == length


async def send_whole(client: Connection, answer: Head, body: bytes) -> bool:
    answer.set("content-length", str(len(body)))
    await client.send(answer.encode() + body)
    return True


def is_worth_compressing(request: Head, answer: Head, length: int) -> bool:
    plain = answer.words[1] == "200" and not answer.get("content-encoding")
    suits = bool(COMPRESSIBLE.match(answer.get("content-type"))) and length in COMPRESSED_BYTES
    return plain and suits and "gzip" in request.get("accept-encoding")
