"""Sends and takes bytes faster than any tunnel, which Jupyter does not. It prints its port.

It answers api/status as Jupyter does, so that nbferry can attach to it.
"""

import http.server
import os
import sys

BLOCK = os.urandom(1 << 20)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status: int, size: int = 0) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(size))
        self.end_headers()

    def do_GET(self) -> None:
        if self.path.startswith("/api/status"):
            self.answer(200 if self.headers["Authorization"] == "token " + sys.argv[1] else 403)
            return
        blocks = int(self.path[1:].partition("?")[0])
        self.answer(200, blocks * len(BLOCK))
        for _ in range(blocks):
            self.wfile.write(BLOCK)

    def do_PUT(self) -> None:
        left, room = int(self.headers["Content-Length"]), memoryview(bytearray(len(BLOCK)))
        while left:
            got = self.rfile.readinto(room[:left])
            if not got:
                return
            left -= got
        self.answer(200)


server = http.server.ThreadingHTTPServer(("0.0.0.0", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
