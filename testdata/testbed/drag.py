"""A GTK window named "drag", from which the files given as arguments are dragged, as from a file manager.

It prints a line as a drag begins and as another window accepts it, and ends with the drag.
The test desktop's panel brings GTK, and ctypes needs no bindings for it.
"""

import ctypes
import sys
from pathlib import Path

LEFT_BUTTON, COPY = 1 << 8, 1 << 1
Pointer = ctypes.c_void_p

gtk = ctypes.CDLL("libgtk-3.so.0")
gtk.gtk_window_new.restype = Pointer
uris = (ctypes.c_char_p * len(sys.argv))(*[Path(name).as_uri().encode() for name in sys.argv[1:]])
accepted = ctypes.CFUNCTYPE(None)(lambda: print("accepted", flush=True))


def give(_window: int, _drag: int, selection: int) -> None:
    gtk.gtk_selection_data_set_uris(Pointer(selection), uris)


def begin(_window: int, drag: int) -> None:
    gtk.g_signal_connect_data(Pointer(drag), b"action-changed", accepted, None, None, 0)
    print("dragging", flush=True)


handlers = {
    b"drag-begin": ctypes.CFUNCTYPE(None, Pointer, Pointer)(begin),
    b"drag-data-get": ctypes.CFUNCTYPE(None, Pointer, Pointer, Pointer)(give),
    b"drag-end": ctypes.CFUNCTYPE(None)(gtk.gtk_main_quit),
}
gtk.gtk_init(None, None)
window = Pointer(gtk.gtk_window_new(0))
gtk.gtk_window_set_title(window, b"drag")
gtk.gtk_window_set_default_size(window, 60, 60)
gtk.gtk_window_move(window, 0, 100)
gtk.gtk_window_set_keep_above(window, 1)
gtk.gtk_drag_source_set(window, LEFT_BUTTON, None, 0, COPY)
gtk.gtk_drag_source_add_uri_targets(window)
for signal, handler in handlers.items():
    gtk.g_signal_connect_data(window, signal, handler, None, None, 0)
gtk.gtk_widget_show_all(window)
gtk.gtk_main()
