"""The one way into a job: it connects to the user's own ports and runs commands, for whoever has the session's key.

    agent.py KEY_FILE BIND [PORT_FILE WRAPPER_PID]

In a job it writes BIND:PORT to PORT_FILE. It ends with the wrapper, or on SIGURG once that file has been removed.
Beside a job that has no agent of its own, it prints the port, and ends when it has been idle for a while.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from typing import Callable, Dict, List

import agent_connect
import agent_gate
import agent_run
import agent_ssh
import owners
from agent_link import CONNECT, OPEN, RUN, SSH, Link, Malformed, TlsLink, tls_context

MOST_LINKS = 256
IDLE_SECONDS = 120
REQUESTS: Dict[bytes, Callable[[Link, bytes], None]] = {
    CONNECT: lambda link, data: agent_connect.serve(link, agent_connect.parse_port(data)),
    OPEN: lambda link, data: agent_ssh.serve(link, OPEN, data),
    RUN: lambda link, data: agent_run.serve(link, agent_run.parse_request(data), agent_run.Command),
    SSH: lambda link, data: agent_ssh.serve(link, SSH, data),
}


class Agent:
    def __init__(self, key_file: str, listener: socket.socket) -> None:
        self.context = tls_context(key_file)
        with open(key_file, "rb") as file:
            self.gate = agent_gate.Gate(listener, file.read(), reserved_descriptors=4 * MOST_LINKS)
        self.threads: Dict[TlsLink, threading.Thread] = {}
        self.proven: List[TlsLink] = []
        self.used_at = time.monotonic()

    def serve(self, link: TlsLink, port: int) -> None:
        with link.peer, contextlib.suppress(OSError, RuntimeError):  # The second is for a thread that cannot start.
            link.peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # This saves the other end from waiting for the answer to its request.
            link.peer.sendall(b"+" if port and agent_connect.own_hosts(owners.listeners(port)) else b"?")
            link.shake_hands()
            kind, data = link.receive()
            link.deadline = None
            self.proven.append(link)
            if kind not in REQUESTS:
                raise Malformed
            REQUESTS[kind](link, data)

    def begin(self, peer: socket.socket, port: int) -> None:
        if len(self.threads) - len(self.proven) >= MOST_LINKS:
            return peer.close()
        link = TlsLink(peer, self.context)
        link.deadline = time.monotonic() + agent_gate.PROOF_SECONDS
        thread = threading.Thread(target=self.serve, args=(link, port), daemon=True)
        try:
            thread.start()
        except RuntimeError:
            return peer.close()
        self.threads[link] = thread

    def tidy(self) -> None:
        for link, thread in list(self.threads.items()):
            self.used_at = time.monotonic()
            if link.is_late():
                link.cut()
            if not thread.is_alive():
                del self.threads[link]
                with contextlib.suppress(ValueError):
                    self.proven.remove(link)
        # sshd may hold a vanished laptop's connections for hours, so the quietest give way to new ones.
        for link in sorted(self.proven, key=lambda link: link.used_at)[:-MOST_LINKS]:
            link.cut()

    def run(self, wanted: Callable[[], bool]) -> None:
        tidied = 0.0
        try:
            while wanted():
                for peer, port in self.gate.admit(1):
                    self.begin(peer, port)
                if time.monotonic() - tidied > 0.1:
                    tidied = time.monotonic()
                    self.tidy()
        finally:
            # Each link's own thread hangs up on its command.
            until = time.monotonic() + 1
            for link in self.threads:
                link.cut()
            for thread in self.threads.values():
                thread.join(max(0, until - time.monotonic()))


def listen(bind: str, preferred: int) -> socket.socket:
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((bind, preferred))
        listener.listen(agent_gate.MOST_WAITING)
    except OSError:
        listener.close()
        if not preferred:
            raise
        return listen(bind, 0)
    return listener


def published_port(port_file: str) -> int:
    with contextlib.suppress(OSError, ValueError), open(port_file) as file:
        return int(file.read().rpartition(":")[2])
    return 0


def publish(port_file: str, address: str) -> None:
    with open(port_file + ".new", "w") as file:
        file.write(address)
    os.replace(file.name, port_file)


def main(key_file: str, bind: str, port_file: str = "", wrapper: str = "") -> None:
    agent_run.forget_own_variables()
    threading.stack_size(512 << 10)
    # After a crash it keeps its port if it can, so that the next dial simply works.
    before = published_port(port_file)
    listener = listen(bind, before)
    agent, port = Agent(key_file, listener), listener.getsockname()[1]
    if not port_file:
        print("nbferry-agent", port, flush=True)
    elif port != before:
        publish(port_file, "{}:{}".format(bind, port))
    if wrapper:
        # A scheduler may send that signal to the whole job, as a warning.
        signal.signal(signal.SIGURG, lambda *_: os.path.exists(port_file) or sys.exit())
        agent.run(lambda: os.path.exists("/proc/" + wrapper))
    else:
        agent.run(lambda: time.monotonic() - agent.used_at < IDLE_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
