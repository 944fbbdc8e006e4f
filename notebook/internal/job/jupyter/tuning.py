"""Makes Jupyter quicker to start and its pages quicker to load, and changes none of its answers."""

import gc
import importlib
import importlib.util
import re
import sys
import types
from typing import Callable, Dict

import preload
from status import attempt

# Compression is for Jupyter's own pages. It runs at some 30 MB/s and holds up every kernel's messages
# meanwhile, so larger answers go as they are. That also leaves a download its size, for the progress bar.
COMPRESS_PAGES_UP_TO = 16 << 20
COMPRESS_OTHERS_UP_TO = 1 << 20
PAGES = re.compile(r"/(static|lab/extensions|nbextensions)/")


def defer_iri_import() -> None:
    """jsonschema imports a checker of IRIs that Jupyter seldom calls, and that is as slow to import as the rest."""
    name = "rfc3987_syntax"

    class LazyModule(types.ModuleType):
        def __getattr__(self, function: str) -> Callable[..., object]:
            if function.startswith("__"):
                raise AttributeError(function)
            return lambda *args, **named: getattr(importlib.import_module(name), function)(*args, **named)

    if name not in sys.modules and importlib.util.find_spec(name) and importlib.util.find_spec("jsonschema"):
        sys.modules[name] = LazyModule(name)
        try:
            importlib.import_module("jsonschema")
        finally:
            del sys.modules[name]


def skip_yarn_config() -> None:
    """Where there is a Node.js, JupyterLab 4 waits for Yarn's settings in a form that its Yarn no longer gives."""
    commands = importlib.import_module("jupyterlab.commands")
    vars(commands)["_yarn_config"] = lambda *_args, **_named: {"yarn config": {}, "npm config": {}}


def tune_lab() -> None:
    if importlib.import_module("jupyterlab").__version__.startswith("4."):
        attempt(skip_yarn_config)
        attempt(preload.announce_scripts)


def import_app(name: str) -> types.ModuleType:
    # Imports leave next to no garbage, and looking for it takes a tenth of their time.
    gc.disable()
    attempt(defer_iri_import)
    if name != "notebook.notebookapp":
        attempt(tune_lab)
    app = importlib.import_module(name)
    if hasattr(gc, "freeze"):
        gc.freeze()
    gc.enable()
    return app


def limit_compression() -> None:
    web = importlib.import_module("tornado.web")
    compressing, plain = web.GZipContentEncoding, web.OutputTransform

    class Encoding:
        """Hands an answer to one of Tornado's two transforms, once its size is known."""

        def __init__(self, request: object) -> None:
            self.request = request
            self.chosen = plain(request)

        def transform_first_chunk(self, status: int, headers: Dict[str, str], chunk: bytes, last: bool) -> object:
            most = COMPRESS_PAGES_UP_TO if PAGES.match(getattr(self.request, "path", "")) else COMPRESS_OTHERS_UP_TO
            # A range counts the file's own bytes, and a stream of no stated size may be endless.
            size = str(headers.get("Content-Length", ""))
            if status != 206 and size.isdigit() and int(size) <= most:
                self.chosen = compressing(self.request)
            return self.chosen.transform_first_chunk(status, headers, chunk, last)

        def transform_chunk(self, chunk: bytes, last: bool) -> object:
            return self.chosen.transform_chunk(chunk, last)

    # It stands in only for a transform that is still called in these two ways.
    ways = {name: method.__code__.co_argcount for name, method in vars(plain).items() if name.startswith("transform")}
    if ways != {"transform_first_chunk": 5, "transform_chunk": 3}:
        raise TypeError("Tornado's transforms have changed")
    vars(web)["GZipContentEncoding"] = Encoding
