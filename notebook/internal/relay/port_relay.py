"""Forwards the connections that bring the secret to one port on this node's loopback, until stdin ends.

The secret is stdin's first line. A client sends it, and is answered "+" if it is connected, or
"-" if nothing listens.
"""

import contextlib
import hmac
import os
import socket
import sys
import threading
from typing import Optional

SECRET_WAIT = 10
# Only this many connections may be waiting to send it, so that strangers cannot use up the job's memory.
UNAUTHENTICATED = threading.BoundedSemaphore(64)


def has_secret(client: socket.socket, secret: bytes) -> bool:
    given = b""
    try:
        client.settimeout(SECRET_WAIT)
        while len(given) < len(secret):
            chunk = client.recv(len(secret) - len(given))
            if not chunk:
                break
            given += chunk
        client.settimeout(None)
    except OSError:
        return False
    finally:
        UNAUTHENTICATED.release()
    return hmac.compare_digest(given, secret)


def connect(port: int) -> Optional[socket.socket]:
    for host in ("127.0.0.1", "::1"):
        with contextlib.suppress(OSError):
            return socket.create_connection((host, port))
    return None


def copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for chunk in iter(lambda: source.recv(1 << 16), b""):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def serve(client: socket.socket, secret: bytes, port: int) -> None:
    with client:
        if not has_secret(client, secret):
            return
        server = connect(port)
        with contextlib.suppress(OSError):  # The copy finds that out too.
            client.sendall(b"-" if server is None else b"+")
        if server is not None:
            with server:
                upload = threading.Thread(target=copy, args=(client, server))
                upload.start()
                copy(server, client)
                upload.join()


def exit_at_end_of_input() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    port, secret = int(sys.argv[1]), sys.stdin.buffer.readline().strip()
    if not secret:
        sys.exit("no secret was given")
    threading.Thread(target=exit_at_end_of_input, daemon=True).start()
    with socket.socket() as listener:
        listener.bind(("", 0))
        listener.listen(128)
        print("nbferry-relay", listener.getsockname()[1], flush=True)
        while True:
            UNAUTHENTICATED.acquire()
            client = listener.accept()[0]
            threading.Thread(target=serve, args=(client, secret, port), daemon=True).start()


main()
