"""Has the session's link lead to the file that the request names. Jupyter's own links stay as they are."""

import importlib
import os
import urllib.parse

import to_open
from keep_run import Jupyter
from status import Method, patch_method


def page_of(name: bytes, root: bytes, lab: bool) -> str:
    if lab or os.path.isdir(os.path.join(root, name)):
        page = "/lab/tree/" if lab else "/tree/"
    else:
        page = "/notebooks/" if name.endswith(b".ipynb") else "/edit/"
    return page + urllib.parse.quote(name)


def show_first(lab: bool) -> None:
    typed, root = to_open.asked_for(), os.getcwdb()
    if not typed:
        return

    # Every Jupyter answers its top address with a redirect that passes the token on.
    @patch_method(importlib.import_module("tornado.web").RequestHandler)
    def redirect(original: Method, handler: Jupyter, url: str, *args: object, **named: object) -> object:
        request = handler.request
        name = to_open.find(typed, root) if request.path == "/" and "token" in request.query_arguments else b""
        return original(handler, page_of(name, root, lab) + "?" + request.query if name else url, *args, **named)
