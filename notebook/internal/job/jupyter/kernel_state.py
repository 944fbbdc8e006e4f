"""Keeps Jupyter's record of whether a kernel is busy correct, as the idle stop depends on it.

Left alone, a server can miss the start of a new kernel's first cell, or the death of a kernel
in a cell. One with no track_message_type takes a busy kernel for idle once that has answered a tab.
"""

import importlib
import json
from typing import Callable, Dict, List, Optional, Tuple

from status import Method, attempt, patch_method

# What a page asks by itself. Kernels answer most of it even while a cell runs.
BACKGROUND_REQUESTS = "kernel_info_request debug_request interrupt_request comm_info_request usage_request".split()

# ZeroMQ tries to connect to a new kernel every 100 to 200 ms, which a tab and its first cell can beat.
RECONNECT_MILLISECONDS = 5

Frames = List[bytes]


class Kernel:
    """What is used here of Jupyter's KernelManager."""

    execution_state: str
    add_restart_callback: Callable[[Callable[[], None]], None]


def origin(frames: Frames) -> Tuple[Optional[str], Optional[str]]:
    """Returns the kernel process that sent a message, and the type of the request that it answers."""
    try:
        signature = frames.index(b"<IDS|MSG>") + 1
        header, parent = (json.loads(frame.decode()) for frame in frames[signature + 1 : signature + 3])
        return header.get("session"), parent.get("msg_type")
    except (ValueError, AttributeError):
        return None, None


def without_background_requests(record: Callable[[Frames], None]) -> Callable[[Frames], None]:
    # A new process's answers to those are kept, as they are the only sign that the process is up.
    has_worked: Optional[str] = None

    def receive(frames: Frames) -> None:
        nonlocal has_worked
        process, request = origin(frames)
        if request and request not in BACKGROUND_REQUESTS:
            has_worked = process
        if request not in BACKGROUND_REQUESTS or process != has_worked:
            record(frames)

    return receive


def fix_busy_state(server_package: str) -> None:
    manager = importlib.import_module(server_package + ".services.kernels.kernelmanager").MappingKernelManager
    reconnect_option: int = importlib.import_module("zmq").RECONNECT_IVL

    def track(kernel: Kernel) -> None:
        kernel.add_restart_callback(lambda: setattr(kernel, "execution_state", "starting"))
        # These are private, but only versions that no longer change need them.
        stream = getattr(kernel, "_activity_stream", None)
        record = getattr(stream, "_recv_callback", None)
        if stream and record and not hasattr(manager, "track_message_type"):
            stream.on_recv(without_background_requests(record))

    @patch_method(manager)
    def start_watching_activity(original: Method, self: object, *args: object, **named: object) -> object:
        try:
            kernel: Kernel = manager.get_kernel(self, *args, **named)
        except Exception:
            return original(self, *args, **named)
        socket_defaults: Dict[int, int] = getattr(getattr(kernel, "context", None), "sockopts", {})
        socket_defaults[reconnect_option] = RECONNECT_MILLISECONDS
        try:
            watching = original(self, *args, **named)
        finally:
            del socket_defaults[reconnect_option]
        attempt(track, kernel)
        return watching
