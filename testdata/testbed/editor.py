#!/usr/bin/python3
"""Stands in for VS Code with Remote - SSH: it pipes a script to the real ssh, and notes where that landed."""

import shlex
import socket
import subprocess
import sys
import urllib.parse


def main() -> None:
    log, flag, link = sys.argv[1:]
    uri = urllib.parse.urlsplit(link)
    kind, _, host = uri.netloc.partition("+")
    if (flag, uri.scheme, kind) != ("--folder-uri", "vscode-remote", "ssh-remote"):
        sys.exit("these arguments name no remote folder")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    folder = shlex.quote(urllib.parse.unquote(uri.path))
    script = f'cd {folder} && echo "$SLURM_JOB_ID $PWD"\n'
    ssh = subprocess.run(
        ["ssh", "-T", "-D", str(port), "-o", "ConnectTimeout=300", host, "bash"],
        input=script.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        check=False,
    )
    said = ssh.stderr if ssh.returncode else ssh.stdout.splitlines()[-1]
    with open(log, "ab") as file:
        file.write(host.encode() + b" " + b" ".join(said.splitlines()) + b"\n")


main()
