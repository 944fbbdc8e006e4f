"""Hooks the saving of output and edits into Jupyter's server. Each part is skipped where it does not fit."""

import asyncio
import functools
import importlib
import inspect
import itertools
from typing import Optional

import keep_files
import sockets
import tab_server
from keep_kernels import Listener, Request, never_raises
from keep_older import OlderPages
from keep_run import Jupyter, Run
from keep_timer import result_of
from keeper import Keeper
from status import attempt, say

# How long after a kernel has gone its notebooks' output is freed.
FORGET_SECONDS = 60


def install(app: Jupyter, server_package: str) -> None:
    """Takes a server that has just made its web application."""
    attempt(keep_files.write_safely, server_package)
    attempt(sockets.track_unsent)
    attempt(sockets.postpone_ping_timeout)
    attempt(sockets.remember_subprotocols)
    attempt(sockets.bound_buffers, app.kernel_manager)
    attempt(start_keeper, app, server_package)


def stop_once(server_class: Jupyter) -> None:
    """Both the scheduler and the supervisor send SIGTERM, and the second must not interrupt the last writes."""
    stop, calls = server_class._signal_stop, itertools.count()

    def signal_stop(app: Jupyter, *args: object) -> None:
        if not next(calls):
            stop(app, *args)
            attempt(stop_restarts, app.kernel_manager)

    server_class._signal_stop = signal_stop


def stop_restarts(kernels: Jupyter) -> None:
    """The scheduler's signal ends the kernels too, and a tab would be told that its own is restarting."""
    for kernel_id in kernels.list_kernel_ids():
        kernels.get_kernel(kernel_id).stop_restarter()


def start_keeper(app: Jupyter, server_package: str) -> None:
    keeper = Keeper(app.contents_manager)
    keeper.os_path("")  # Fails where notebooks are not kept in files.
    older = OlderPages(keeper, app.session_manager)

    def begin(request: Request) -> Optional[Run]:
        return keeper.begin(request) if "nbferry" in request.metadata else older.begin(request)

    def forget() -> None:
        asyncio.get_event_loop().call_later(FORGET_SECONDS, keeper.forget_unused, listener.listens_to)

    listener = Listener(begin, older.on_restart, forget)
    listener.attach(app.kernel_manager)
    hook_file_changes(server_package, keeper, older)
    hook_disconnects(older)
    write_at_end(app, keeper, older)
    tab_server.add_handlers(app.web_app, server_package, keeper, older)
    # Last, as a page that has the script counts on all the rest.
    tab_server.add_script()


def hook_file_changes(server_package: str, keeper: Keeper, older: OlderPages) -> None:
    """Keeps Jupyter's own saves, renames and deletions from falling between a read of ours and its write."""
    handlers = importlib.import_module(server_package + ".services.contents.handlers")

    @never_raises
    def on_success(verb: str, path: str, request: Jupyter) -> None:
        if verb == "patch":
            keeper.moved(path, request.get_json_body()["path"].strip("/"))
        elif verb == "put" and older.kernels and path.endswith(".ipynb"):
            body = request.get_json_body() or {}
            if body.get("type") == "notebook":
                asyncio.ensure_future(older.saved(path, body["content"]))

    def hold_locks(handler: Jupyter, verb: str) -> None:
        original = getattr(handler, verb)

        @functools.wraps(original)
        async def method(self: Jupyter, path: str = "", *args: str, **named: str) -> None:
            documents = [keeper.documents[known] for known in keeper.under(path.strip("/"))]
            locks = [document.lock for document in sorted(documents, key=lambda document: document.id)]
            for lock in locks:
                await lock.acquire()
            try:
                await result_of(original(self, path, *args, **named))
                if self.get_status() < 300:
                    on_success(verb, path.strip("/"), self)
            finally:
                for lock in locks:
                    lock.release()

        setattr(handler, verb, method)

    for verb in ("put", "patch", "delete"):
        hold_locks(handlers.ContentsHandler, verb)
    hold_locks(handlers.ModifyCheckpointsHandler, "post")


def hook_disconnects(older: OlderPages) -> None:
    handler = importlib.import_module("tornado.websocket").WebSocketHandler
    original = handler.on_connection_close

    @never_raises
    def on_close(socket: Jupyter) -> None:
        older.on_disconnect(socket.get_argument("session_id", None))

    handler.on_connection_close = lambda socket: (on_close(socket), original(socket))[1]


def write_at_end(app: Jupyter, keeper: Keeper, older: OlderPages) -> None:
    original = app.cleanup_kernels

    async def cleanup_kernels() -> None:
        """After an error here Jupyter would never end. Its own step fails if a kernel is being restarted."""
        for step in (older.write_all, keeper.write_all, original):
            try:
                await result_of(step())
            except Exception as error:
                say("nbferry: Jupyter ends all the same, after {!a} in {}".format(error, step.__qualname__))

    def cleanup_at_once() -> None:
        """The classic server's loop has stopped by then, and it has only older pages."""
        attempt(older.write_all)
        original()

    app.cleanup_kernels = cleanup_kernels if inspect.iscoroutinefunction(original) else cleanup_at_once
