"""Runs commands and connects sockets as sshd does, and inside the job's container if it has one.

    agent_ssh.py WRAPPER_PID

Started like that in the container, it serves what the agent outside passes on. The two share the node's network, and
so its abstract sockets.
"""

import contextlib
import hashlib
import os
import socket
import sys
import threading
import time
from typing import Dict

import agent_connect
import agent_run
import agent_use
import owners
from agent_link import DATA, REFUSED, SSH, Link, Malformed

JOB = os.path.dirname(os.path.abspath(__file__))
# The container may have begun its work a moment before this listens.
INSIDE_SECONDS = 5


class Command(agent_run.Command):
    """It is sent no signal when its link ends, so an editor's server outlives that. A terminal hangs up by itself."""

    def __init__(self, link: Link, request: agent_run.Request) -> None:
        self.input, self.output = agent_use.Traffic(), agent_use.Traffic()
        agent_use.mark()
        super().__init__(link, request)

    def variables(self) -> Dict[bytes, bytes]:
        return {**super().variables(), b"nbf_python": os.fsencode(sys.executable), b"NBFERRY_SSH": os.fsencode(JOB)}

    def is_over(self) -> bool:
        return self.hung_up or bool(self.request.term) and super().is_over()

    def take(self, kind: bytes, data: bytes) -> None:
        if kind == DATA:
            agent_use.mark() if self.request.term else self.input.note(data)
        super().take(kind, data)

    def send(self, kind: bytes, data: bytes) -> None:
        self.output.note(data)
        super().send(kind, data)

    def end_child(self) -> None:
        pass


def inside_address() -> str:
    """Nobody can guess it, and so take it first."""
    with open(os.path.join(os.path.dirname(JOB), "agent.pem"), "rb") as key:
        return "\0nbferry-" + hashlib.sha256(key.read() + os.fsencode(os.path.basename(JOB))).hexdigest()


def pass_inside(link: Link, kind: bytes, data: bytes) -> None:
    silence = agent_run.parse_request(data).silence if kind == SSH else float("inf")
    until = time.monotonic() + INSIDE_SECONDS
    with socket.socket(socket.AF_UNIX) as peer:
        while peer.connect_ex(inside_address()):
            if time.monotonic() > until:
                return link.send(REFUSED, b"the job's container has no Python 3.6")
            time.sleep(0.05)
        if not owners.is_own_unix(peer):
            return link.send(REFUSED, b"another user's program answers for the job's container")
        inside = Link(peer)
        link.sockets.append(peer)
        inside.send(kind, data)

        def pass_back() -> None:
            while True:
                link.send(*inside.receive())

        passing = link.beside(pass_back)
        try:
            while True:
                link.deadline = time.monotonic() + silence
                inside.send(*link.receive())
        finally:
            link.cut()
            passing.join()


def serve_here(link: Link, kind: bytes, data: bytes) -> None:
    if kind == SSH:
        agent_run.serve(link, agent_run.parse_request(data), Command)
    else:
        agent_connect.serve_ssh(link, data)


def serve(link: Link, kind: bytes, data: bytes) -> None:
    """The request begins with a byte that says whether it is for the container."""
    if data[:1] not in (b"\0", b"\1"):
        raise Malformed
    (pass_inside if data[0] else serve_here)(link, kind, data[1:])


def serve_inside(peer: socket.socket) -> None:
    with peer, contextlib.suppress(OSError, RuntimeError):
        if owners.is_own_unix(peer):
            link = Link(peer)
            serve_here(link, *link.receive())


def main(wrapper: str) -> None:
    agent_run.forget_own_variables()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(inside_address())
        listener.listen(128)
        listener.settimeout(0.5)
        while os.path.exists("/proc/" + wrapper):
            with contextlib.suppress(socket.timeout, RuntimeError):
                threading.Thread(target=serve_inside, args=(listener.accept()[0],), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
