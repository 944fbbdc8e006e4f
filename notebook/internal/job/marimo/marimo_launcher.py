"""Starts marimo in this process, with nothing on a port that the node's other accounts could use.

    marimo_launcher.py SOCKET PORT BORROWED

PORT is the front's, so a marimo that could not be moved to SOCKET finds it taken and quits.
BORROWED has a marimo for a Python that lacks one.
"""

import importlib
import os
import site
import socket
import sys
import types
from typing import Any, Awaitable, Callable, Dict, cast

# marimo and its libraries have no types here.
Marimo = Any
Scope = Dict[str, Marimo]
Application = Callable[[Scope, Marimo, Marimo], Awaitable[None]]

# Where multiprocessing does not fork, each kernel runs this file again, and with the server's sys.path.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
import search_path  # noqa: E402

# isort: split
import marimo_keep  # noqa: E402
import owners  # noqa: E402
from status import Method, attempt, patch_method  # noqa: E402


def is_busy(app: Marimo) -> bool:
    for session in list(app.state.session_manager.sessions.values()):
        view = session.session_view
        cells = view.cell_notifications if hasattr(view, "cell_notifications") else view.cell_operations
        # The cell that a kernel has died in stays running.
        if any(cell.status == "running" for cell in cells.values()) and session.kernel_state().name != "STOPPED":
            return True
    return False


def is_from_earlier_job(app: Marimo, scope: Scope) -> bool:
    """A page names the server that it was loaded from."""
    own = getattr(app.state.session_manager, "skew_protection_token", "")
    return bool(dict(scope["headers"]).get(b"marimo-server-token") != str(own).encode())


def telling_if_busy(app: Marimo) -> Application:
    async def serve(scope: Scope, receive: Marimo, send: Marimo) -> None:
        if scope.get("path") == "/nbferry/busy":
            try:
                busy = is_busy(app)
            except AttributeError:
                busy = False  # A cell that computes is still seen by its CPU time.
            await importlib.import_module("starlette.responses").Response(b"busy" * busy)(scope, receive, send)
        else:
            # marimo looks for a session at its figures' sockets, and has made none, as it has no token.
            scope.setdefault("session", {})
            if scope.get("path") == "/api/kernel/save":
                marimo_keep.from_earlier_job = is_from_earlier_job(app, scope)
            await app(scope, receive, send)

    return serve


def listen_on(path: str, port: int) -> None:
    @patch_method(importlib.import_module("uvicorn").Config)
    def __init__(original: Method, config: object, app: Marimo, *args: object, **named: object) -> None:
        # A cell may start a server of its own.
        if named.get("port") == port:
            app, named = telling_if_busy(app), dict(named, uds=path)
        original(config, app, *args, **named)


def meet_kernels_privately(folder: str) -> None:
    """marimo waits for each kernel on a TCP port, and unpickles what the first to connect sends."""
    server = os.getpid()

    @patch_method(importlib.import_module("multiprocessing.connection").Listener)
    def __init__(original: Method, listener: object, *args: object, **named: object) -> None:
        if os.getpid() == server and not args and not named.get("address"):
            named = dict(named, address=os.path.join(folder, os.urandom(6).hex()), family="AF_UNIX")
        original(listener, *args, **named)


def leave_out_language_servers() -> None:
    """Each would take a TCP port with no secret, and a tab would be led to whoever has that port."""
    importlib.import_module("marimo._server.lsp").CompositeLspServer.LANGUAGE_SERVERS.clear()


def hide_language_servers() -> None:
    """Keeps a tab from waiting for one. It then completes names with the kernel's help."""

    @patch_method(importlib.import_module("marimo._config.manager").MarimoConfigManager)
    def get_config_overrides(original: Callable[..., Scope], *args: object, **named: object) -> Scope:
        off = {name: {"enabled": False} for name in ("pylsp", "basedpyright", "ty", "pyrefly")}
        return dict(original(*args, **named), language_servers=off)


def guard_figures() -> None:
    """A kernel serves its interactive figures on a TCP port, with no secret."""

    def only_own_account(app: Application) -> Application:
        async def serve(scope: Scope, receive: Marimo, send: Marimo) -> None:
            if scope["type"] == "lifespan" or owners.has_own_peer(socket_of(scope)):
                await app(scope, receive, send)

        return serve

    @patch_method(importlib.import_module("marimo._plugins.stateless.mpl._mpl"))
    def create_application(original: Callable[..., Marimo], *args: object, **named: object) -> Marimo:
        app = original(*args, **named)
        app.add_middleware(only_own_account)
        return app


def socket_of(scope: Scope) -> socket.socket:
    """Returns as much of a request's socket as tells whose it is."""
    peer, own = tuple(scope["client"]), tuple(scope["server"])
    family = socket.AF_INET6 if ":" in own[0] else socket.AF_INET
    return cast(socket.socket, types.SimpleNamespace(family=family, getpeername=lambda: peer, getsockname=lambda: own))


def run(path: str, port: str) -> None:
    # None of these is a comfort, so each may stop a start.
    listen_on(path, int(port))
    meet_kernels_privately(os.path.dirname(path))
    leave_out_language_servers()
    attempt(hide_language_servers)
    attempt(marimo_keep.keep_changed_files)
    # The front demands the token. With skew protection, a tab could not save to the job that renews this one.
    options = ["--headless", "--no-token", "--no-skew-protection", "--no-sandbox", "--skip-update-check"]
    sys.argv = ["marimo", "--quiet", "edit", *options, "--host=127.0.0.1", "--port=" + port, os.getcwd()]
    importlib.import_module("marimo._cli.cli").main(prog_name="marimo")


# Cells import as a script would.
search_path.remove_job_modules()
sys.path[:] = search_path.ORIGINAL
if __name__ == "__main__" and sys.argv[3]:
    site.addsitedir(sys.argv[3])
attempt(guard_figures)
if __name__ == "__main__":
    run(*sys.argv[1:3])
