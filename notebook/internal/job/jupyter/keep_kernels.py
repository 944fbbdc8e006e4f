"""Listens to what tabs ask of kernels and to what those answer, beside Jupyter and with no socket of its own."""

import asyncio
import functools
import importlib
import json
import weakref
from typing import Callable, Dict, List, NamedTuple, Optional

from keep_run import FIELDS, Json, Jupyter, Run, display_id_of
from status import say

Frames = List[bytes]

OUTPUT = frozenset(FIELDS) | {"stream", "clear_output"}
OF_RUNS = OUTPUT | {"status", "execute_input", "update_display_data"}
# R's kernel begins on the next cell at once, so one that is idle for this long has none.
DROPPED_SECONDS = 2


class Request(NamedTuple):
    id: str
    kernel: str
    # The connection's name, which a tab keeps when it reconnects.
    client: str
    code: str
    metadata: Json


def never_raises(listener: Callable[..., None]) -> Callable[..., None]:
    """Keeps a listener's failure from Jupyter, and prints the first."""
    printed = False

    @functools.wraps(listener)
    def listen(*args: object) -> None:
        nonlocal printed
        try:
            listener(*args)
        except Exception as error:
            if not printed:
                say("nbferry: some output may not be kept, after {!a} in {}".format(error, listener.__name__))
            printed = True

    return listen


def parse(frame: bytes) -> Json:
    parsed: Json = json.loads(frame.decode(errors="replace"))
    return parsed


def finish(runs: List[Run]) -> None:
    for run in runs:
        if not run.done:
            run.finish()


class Kernel:
    def __init__(self, kernel_id: str, drops_silently: bool) -> None:
        self.id, self.drops_silently = kernel_id, drops_silently
        self.idle_timer: Optional[asyncio.Handle] = None
        # A run lasts for as long as a notebook has a use for it.
        self.runs: "weakref.WeakValueDictionary[str, Run]" = weakref.WeakValueDictionary()
        self.displays: "Dict[str, weakref.WeakSet[Run]]" = {}
        # For each Output widget, the request whose output goes into it and not under the cell.
        self.capturing: Dict[str, str] = {}

    def receive(self, frames: Frames) -> None:
        header, parent, _, content = frames[frames.index(b"<IDS|MSG>") + 2 :][:4]
        kind = parse(header)["msg_type"]
        if kind == "comm_msg" and b'"msg_id"' in content:
            self.note_capture(parse(content))
        if kind == "status" and self.drops_silently:
            self.note_state(parse(content)["execution_state"])
        if kind not in OF_RUNS or not self.runs:
            return
        request = parse(parent).get("msg_id", "")
        run = self.runs.get(request)
        if not run and not (self.displays and b'"display_id"' in content):
            return
        if run and run.gap and kind == "stream" and request not in self.capturing.values():
            return run.receive_unread(content)
        body = parse(content)
        display_id = display_id_of(body)
        for other in list(self.displays.get(display_id or "", ())):
            other.update(display_id or "", body, len(content))
        if not run or kind == "update_display_data" or kind in OUTPUT and request in self.capturing.values():
            return
        run.receive(kind, body, len(content))
        if display_id:
            self.displays.setdefault(display_id, weakref.WeakSet()).add(run)

    def note_state(self, state: str) -> None:
        """After an error or an interrupt R drops the cells that wait, and tells only the tab that sent them."""
        if self.idle_timer:
            self.idle_timer.cancel()
        waiting = [run for run in self.runs.values() if not run.done and run.count is None]
        if state == "idle" and waiting:
            self.idle_timer = asyncio.get_event_loop().call_later(DROPPED_SECONDS, never_raises(finish), waiting)

    def note_capture(self, content: Json) -> None:
        state = content["data"].get("state")
        if isinstance(state, dict) and state.get("msg_id"):
            self.capturing[content["comm_id"]] = state["msg_id"]
        elif isinstance(state, dict) and "msg_id" in state:
            self.capturing.pop(content["comm_id"], None)

    def end(self) -> None:
        """The kernel's process is gone, and with it the cells that waited."""
        finish(list(self.runs.values()))
        self.runs.clear()
        self.displays, self.capturing = {}, {}


class Listener:
    def __init__(
        self,
        begin: Callable[[Request], Optional[Run]],
        on_restart: Callable[[str], None],
        on_removal: Callable[[], None],
    ) -> None:
        """on_restart is called only for those that the user has asked for."""
        self.begin, self.on_restart, self.on_removal = begin, on_restart, on_removal
        # By the key that signs each kernel's messages, which is all that a sender knows of it.
        self.kernels: Dict[bytes, Kernel] = {}

    def sent(self, key: bytes, client: str, message: Json) -> None:
        kernel, content = self.kernels.get(key), message["content"]
        if kernel and not content.get("silent"):
            metadata = message.get("metadata") or {}
            run = self.begin(Request(message["header"]["msg_id"], kernel.id, client, content["code"], metadata))
            if run:
                kernel.runs[run.id] = run

    def listens_to(self, run: Run) -> bool:
        return any(run.id in kernel.runs for kernel in self.kernels.values())

    def attach(self, manager: Jupyter) -> None:
        """Takes Jupyter's kernel manager."""
        start, restart, remove = manager.start_watching_activity, manager.restart_kernel, manager.remove_kernel
        session = importlib.import_module("jupyter_client.session").Session
        send, send_raw = session.send, session.send_raw

        @never_raises
        def watch(kernel_id: str) -> None:
            process = manager.get_kernel(kernel_id)
            is_r = getattr(process.kernel_spec, "language", "") == "R"
            kernel = self.kernels.setdefault(process.session.key, Kernel(kernel_id, drops_silently=is_r))
            process.add_restart_callback(never_raises(kernel.end))
            # The server's own subscription, which is there before a tab can send a cell.
            stream = process._activity_stream
            record, receive = stream._recv_callback, never_raises(kernel.receive)
            stream.on_recv(lambda frames: (receive(frames), record(frames))[1])

        @never_raises
        def end(kernel_id: str, for_good: bool) -> None:
            for key, kernel in list(self.kernels.items()):
                if kernel.id == kernel_id:
                    (self.kernels.pop(key) if for_good else kernel).end()
            if for_good:
                self.on_removal()
            else:
                self.on_restart(kernel_id)

        @never_raises
        def note_message(key: bytes, client: str, message: object) -> None:
            if isinstance(message, dict) and message["header"]["msg_type"] == "execute_request":
                self.sent(key, client, message)

        @never_raises
        def note_frames(key: bytes, client: str, frames: Frames) -> None:
            if b'"execute_request"' in frames[0]:
                note_message(key, client, dict(zip(("header", "parent", "metadata", "content"), map(parse, frames))))

        def with_listener(original: Callable[..., object], listen: Callable[..., None]) -> Callable[..., object]:
            def call(sender: Jupyter, *args: object, **named: object) -> object:
                # Afterwards, so that the kernel need not wait. Its answer cannot be read before this returns.
                result = original(sender, *args, **named)
                if len(args) > 1:
                    listen(sender.key, sender.session, args[1])
                return result

            return call

        manager.start_watching_activity = lambda kernel_id: (start(kernel_id), watch(kernel_id))[0]
        manager.restart_kernel = lambda kernel_id, **how: (end(kernel_id, False), restart(kernel_id, **how))[1]
        manager.remove_kernel = lambda kernel_id: (end(kernel_id, True), remove(kernel_id))[1]
        session.send, session.send_raw = with_listener(send, note_message), with_listener(send_raw, note_frames)
