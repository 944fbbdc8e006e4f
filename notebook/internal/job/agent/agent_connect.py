"""Joins a link to a socket. On this node, the program there must be the user's own."""

import contextlib
import os
import socket
import struct
import time
from typing import Callable, List, NamedTuple, Optional

import agent_use
import owners
from agent_link import ACCEPTED, ACK, DATA, END, KEEPALIVE, READ_BYTES, REFUSED, Link, Malformed

PORT = struct.Struct(">H")
CONNECT_SECONDS = 10
NO_LISTENER, NOT_OWN = b"no-listener", b"not-own"


class Port(NamedTuple):
    number: int
    # How many seconds to wait for a listener.
    patience: int


def parse_port(data: bytes) -> Port:
    if len(data) not in (PORT.size, PORT.size + 1):
        raise Malformed
    return Port(PORT.unpack_from(data)[0], sum(data[PORT.size :]))


def await_listener(port: Port) -> None:
    began = time.monotonic()
    while time.monotonic() - began < port.patience and not owners.listeners(port.number):
        # The longer it takes, the less a moment matters.
        time.sleep(0.01 + (time.monotonic() - began) / 100)


def own_hosts(listeners: List[owners.Socket]) -> List[str]:
    """Another account may have the same port on another address, so only those of the user's listeners are dialled."""
    hosts = [{"0.0.0.0": "127.0.0.1", "::": "::1"}.get(one.local[0], one.local[0]) for one in listeners if one.is_own()]
    # On a node with no IPv6 addresses, a program that listens on all of them is found over IPv4.
    if "::1" in hosts and all(one.is_own() and one.local[0] == "::" for one in listeners):
        hosts.append("127.0.0.1")
    return hosts


def dial(port: int) -> Optional[socket.socket]:
    before = owners.listeners(port)
    for host in own_hosts(before):
        with contextlib.suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as program:
            program.settimeout(CONNECT_SECONDS)
            program.connect((host, port))
            # The program may have ended meanwhile, and a stranger's have taken its port.
            after = owners.listeners(port)
            if host in own_hosts([one for one in after if one in before or not one.is_own()]):
                program.settimeout(None)
                program.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return program.dup()
    return None


def download(program: socket.socket, link: Link) -> None:
    while True:
        data = b""
        with contextlib.suppress(OSError):
            data = program.recv(READ_BYTES)
        link.send(DATA if data else END, data)
        if not data:
            return


def join(link: Link, program: socket.socket, uploaded: Callable[[bytes], None]) -> None:
    link.sockets.append(program)
    link.send(ACCEPTED)
    downloading = link.beside(lambda: download(program, link))
    try:
        while True:
            kind, data = link.receive()
            if kind == KEEPALIVE:
                link.send(ACK)
                continue
            if kind not in (DATA, END):
                raise Malformed
            uploaded(data)
            # A program that has stopped reading may still have an answer on its way.
            with contextlib.suppress(OSError):
                program.sendall(data) if kind == DATA else program.shutdown(socket.SHUT_WR)
    finally:
        link.cut()
        downloading.join()


def serve(link: Link, port: Port, uploaded: Callable[[bytes], None] = lambda _: None) -> None:
    await_listener(port)
    program = dial(port.number)
    if not program:
        listeners = owners.listeners(port.number)
        return link.send(REFUSED, NOT_OWN if listeners and not own_hosts(listeners) else NO_LISTENER)
    with program:
        join(link, program, uploaded)


def is_this_node(family: int, host: str) -> bool:
    with contextlib.suppress(OSError), socket.socket(family) as probe:
        probe.bind((host, 0))
        return True
    return False


def dial_elsewhere(host: bytes, port: int) -> Optional[socket.socket]:
    """Returns nothing if the host is this node."""
    if host in (b"localhost", b"127.0.0.1", b"::1"):
        return None
    found = [(one[0], str(one[4][0])) for one in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if any(is_this_node(*one) for one in found):
        return None
    failure = OSError()
    for _, address in found:
        try:
            program = socket.create_connection((address, port), CONNECT_SECONDS / len(found))
        except OSError as error:
            failure = error
            continue
        program.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return program
    raise failure


def dial_path(path: bytes) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as program:
        program.settimeout(CONNECT_SECONDS)
        program.connect(path)
        if not owners.is_own_unix(program):
            raise OSError(NOT_OWN.decode())
        return program.dup()


def serve_ssh(link: Link, data: bytes) -> None:
    """The request has a port and a host, or 0 and the path of a Unix socket."""
    port, name, traffic = parse_port(data[: PORT.size]), data[PORT.size :], agent_use.Traffic()
    try:
        program = dial_elsewhere(name, port.number) if port.number else dial_path(name)
    except (OSError, ValueError) as error:
        return link.send(REFUSED, os.fsencode(str(error))[:1000])
    if not program:
        return serve(link, port, traffic.note)
    with program:
        program.settimeout(None)
        join(link, program, traffic.note)
