"""Serves the home folder as a package index and its Git repositories, to those who give the login in ~/login.

At each request it adds the arguments of its host's processes to ~/processes, and so never misses the one that asks.
"""

import base64
import contextlib
import glob
import http.server
import os
import subprocess
from pathlib import Path


class Handler(http.server.SimpleHTTPRequestHandler):
    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        with open("processes", "ab") as seen:
            for path in glob.glob("/proc/[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    seen.write(Path(path).read_bytes().replace(b"\0", b" ") + b"\n")
        if self.headers["Authorization"] != "Basic " + base64.b64encode(Path("login").read_bytes()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="packages"')
            self.end_headers()
            return False
        if self.path.startswith("/git/"):
            self.serve_git()
            return False
        return True

    def serve_git(self) -> None:
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": os.getcwd(),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", "0")))
        answer = subprocess.run(["git", "http-backend"], input=body, env=variables, stdout=subprocess.PIPE, check=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
