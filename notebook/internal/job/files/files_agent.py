"""An agent on a login node that serves the user's files. It prints its port, and ends when it has been idle.

    files_agent.py KEY_FILE

Package tree, in Go, says what each request means. docs/development/agent.md has the format.
"""

import struct
import sys
import time
from typing import List

import agent
import files_ops
import files_scan
from agent_link import DATA, MOST_FRAME_BYTES, Link, Malformed

FILES = b"f"
COUNT = struct.Struct(">I")
MOST_REQUEST_BYTES = 256 << 20
# sshd may hold a vanished laptop's connections for hours. One that is there closes its own far sooner.
SILENCE_SECONDS = 600
VERBS = {b"resolve": files_scan.resolve, b"scan": files_scan.scan, b"do": files_ops.do}


def read(link: Link, count: int) -> bytes:
    """Each part of a request begins a frame of its own."""
    if count > MOST_REQUEST_BYTES:
        raise Malformed
    pieces = []
    while count > 0:
        link.deadline = time.monotonic() + SILENCE_SECONDS
        kind, data = link.receive()
        if kind != DATA:
            raise Malformed
        pieces.append(data)
        count -= len(data)
    return b"".join(pieces)


def receive(link: Link) -> List[bytes]:
    head = read(link, COUNT.size)
    (count,) = COUNT.unpack_from(head)
    head += read(link, COUNT.size * (1 + count) - len(head))
    lengths = struct.unpack_from(">{}I".format(count), head, COUNT.size)
    body, fields, at = read(link, sum(lengths)), [], 0
    for length in lengths:
        fields.append(body[at : at + length])
        at += length
    return fields


def send(link: Link, fields: List[bytes]) -> None:
    whole = b"".join([struct.pack(">{}I".format(1 + len(fields)), len(fields), *map(len, fields)), *fields])
    for at in range(0, len(whole), MOST_FRAME_BYTES):
        link.deadline = time.monotonic() + SILENCE_SECONDS
        link.send(DATA, whole[at : at + MOST_FRAME_BYTES])


def serve(link: Link, _: bytes) -> None:
    while True:
        verb, *fields = receive(link)
        link.deadline = None
        send(link, VERBS[verb](fields))


if __name__ == "__main__":
    agent.REQUESTS = {FILES: serve}
    agent.main(sys.argv[1], "127.0.0.1")
