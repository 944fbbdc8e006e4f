"""Has the session's link lead to the file that the request names. Jupyter's own links stay as they are."""

import importlib
import os
import unicodedata
import urllib.parse

from keep_run import Jupyter
from status import JOB, Method, note, patch_method


def find(typed: str, root: bytes) -> bytes:
    """Returns the name that the file has in root, or nothing. A Mac and a cluster may spell an accent differently."""
    for name in (typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)):
        real = os.path.realpath(os.path.join(root, name.encode()))
        if os.path.exists(real) and real.startswith(root.rstrip(b"/") + b"/"):
            return name.encode()
    return b""


def page_of(name: bytes, root: bytes, lab: bool) -> str:
    if lab or os.path.isdir(os.path.join(root, name)):
        page = "/lab/tree/" if lab else "/tree/"
    else:
        page = "/notebooks/" if name.endswith(b".ipynb") else "/edit/"
    return page + urllib.parse.quote(name)


def show_first(lab: bool) -> None:
    try:
        with open(os.path.join(JOB, "open"), encoding="utf-8") as file:
            typed = file.read()
    except FileNotFoundError:
        return
    root = os.getcwdb()
    if not find(typed, root):
        note("open-missing", os.fsdecode(typed.encode()))

    # Every Jupyter answers its top address with a redirect that passes the token on.
    @patch_method(importlib.import_module("tornado.web").RequestHandler)
    def redirect(original: Method, handler: Jupyter, url: str, *args: object, **named: object) -> object:
        request = handler.request
        name = find(typed, root) if request.path == "/" and "token" in request.query_arguments else b""
        return original(handler, page_of(name, root, lab) + "?" + request.query if name else url, *args, **named)
