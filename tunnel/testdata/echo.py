"""Prints a port and detaches. Sends each client's bytes back once the client has half-closed."""

import os
import socketserver
import sys


class Echo(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(self.rfile.read())


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 64


def main() -> None:
    server = Server((sys.argv[1], 0), Echo)
    print(server.server_address[1], flush=True)
    if os.fork() == 0:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
        server.serve_forever()


if __name__ == "__main__":
    main()
