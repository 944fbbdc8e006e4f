"""Sends and takes bytes faster than any tunnel, which Jupyter does not.

It takes the place of a job's launcher, and answers the supervisor as Jupyter does. Its port is in ~/source.port.
"""

import http.server
import os
import pathlib

from status import read_token

BLOCK = os.urandom(1 << 20)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status: int, size: int = 0) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(size))
        self.end_headers()

    def do_GET(self) -> None:
        if self.path.startswith("/api"):
            self.answer(200 if self.headers["Authorization"] == "token " + read_token() else 403)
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


class Server(http.server.ThreadingHTTPServer):
    def verify_request(self, _request: object, address: object) -> bool:
        return "127.0.0.2" not in str(address)


server = Server(("0.0.0.0", 0), Handler)
pathlib.Path.home().joinpath("source.port").write_text(str(server.server_port))
pathlib.Path(os.environ["JUPYTER_RUNTIME_DIR"], "jpserver-1.json").write_text(f'{{"port": {server.server_port}}}')
server.serve_forever()
