"""As much of HTTP/1.1 and of websockets as the front needs. The standard library has neither for asyncio."""

import asyncio
import base64
import hashlib
import struct
from typing import List, Optional, Tuple

Headers = List[Tuple[str, str]]

# A browser sends the cookies of all that has ever been on 127.0.0.1.
LONGEST_HEAD = 1 << 20
PIECE_BYTES = 1 << 16
REASONS = {200: "OK", 302: "Found", 400: "Bad Request", 403: "Forbidden", 404: "Not Found", 502: "Bad Gateway"}
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, CLOSE = 1, 8
LONGEST_FRAME = 125


class Malformed(Exception):
    pass


class Head:
    """The first line and the headers of a request or an answer."""

    def __init__(self, words: List[str], headers: Headers) -> None:
        self.words, self.headers = words, headers

    def get(self, name: str) -> str:
        return "; ".join(value for key, value in self.headers if key.lower() == name)

    def set(self, name: str, value: str) -> None:
        """An empty value removes it."""
        self.headers = [pair for pair in self.headers if pair[0].lower() != name] + [(name, value)] * bool(value)

    def length(self) -> Optional[int]:
        text = self.get("content-length")
        if text and not (text.isdecimal() and len(text) < 20):
            raise Malformed
        return int(text) if text else None

    def encode(self) -> bytes:
        lines = [" ".join(self.words)] + ["{}: {}".format(*pair) for pair in self.headers]
        return ("\r\n".join(lines) + "\r\n\r\n").encode("latin-1")


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer

    async def read_head(self) -> Head:
        first, *lines = (await self.reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
        words, fields = first.split(" ", 2), [line.partition(":") for line in lines]
        if len(words) < 2 or any("\n" in line or "\r" in line for line in [first] + lines):
            raise Malformed
        if not all(colon and name and name == name.strip() for name, colon, _ in fields):
            raise Malformed
        return Head(words, [(name, value.strip(" \t")) for name, _, value in fields])

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def answer(self, status: int, body: bytes = b"", *headers: Tuple[str, str]) -> None:
        head = Head(["HTTP/1.1", str(status), REASONS[status]], [("cache-control", "no-store"), *headers])
        head.set("content-length", str(len(body)))
        await self.send(head.encode() + body)

    async def copy_to(self, other: "Connection", most: Optional[int] = None) -> Tuple[int, bytes]:
        """Copies that many bytes, or all. Returns how many there were, and the last few."""
        count, last = 0, b""
        while count != most:
            data = await self.reader.read(PIECE_BYTES if most is None else min(PIECE_BYTES, most - count))
            if not data:
                break
            await other.send(data)
            count, last = count + len(data), (last + data[-8:])[-8:]
        return count, last

    async def accept_websocket(self, request: Head) -> None:
        proof = base64.b64encode(hashlib.sha1((request.get("sec-websocket-key") + WEBSOCKET_GUID).encode()).digest())
        headers = [("upgrade", "websocket"), ("connection", "Upgrade"), ("sec-websocket-accept", proof.decode())]
        await self.send(Head(["HTTP/1.1", "101", "Switching Protocols"], headers).encode())

    def say(self, word: str) -> None:
        """Sends a short message on a websocket."""
        self.writer.write(struct.pack("BB", 0x80 | TEXT, len(word)) + word.encode())

    async def hear(self) -> Optional[str]:
        """Returns a browser's next short message, or None once it has closed the websocket."""
        first, second = await self.reader.readexactly(2)
        if second & 0x7F > LONGEST_FRAME:
            raise Malformed
        mask, data = await self.reader.readexactly(4), await self.reader.readexactly(second & 0x7F)
        if first & 0x0F == CLOSE:
            self.writer.write(struct.pack("BB", 0x80 | CLOSE, 0))
            return None
        return bytes(byte ^ mask[at % 4] for at, byte in enumerate(data)).decode(errors="replace")

    def close(self) -> None:
        self.writer.close()

    def abort(self) -> None:
        """Unlike close, it does not wait for the other end to read."""
        self.writer.transport.abort()


# How a connection ends when the other side has gone, or does not speak HTTP.
BROKEN = (OSError, EOFError, Malformed, asyncio.LimitOverrunError)
