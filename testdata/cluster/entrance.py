"""Listen on a free loopback port, print it, and in the background give each connection to a command.

The command gets the socket as its stdin and stdout, so it may run in another network namespace.
"""

import os
import socketserver
import subprocess
import sys


class Handover(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        subprocess.run(sys.argv[1:], stdin=self.request, stdout=self.request, check=False)


if __name__ == "__main__":
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handover)
    print(server.server_address[1], flush=True)
    if os.fork() == 0:
        os.setsid()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        server.serve_forever()
