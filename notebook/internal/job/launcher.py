"""Starts Jupyter in this process, with settings that the user's config cannot undo.

A config file beats JUPYTER_TOKEN and --config, but not the command line. The
arguments are added in-process so that the token never shows in ps.

    launcher.py find INTERFACE      succeeds if this Python has that Jupyter
    launcher.py run INTERFACE BIND PORT HOME_FILESYSTEM
"""

import gc
import importlib
import importlib.util
import logging
import os
import re
import sys
import types
import warnings
from typing import Callable, Dict, List, Optional

import kernel_state
from status import JOB, SESSION

# SQLite hangs or fails on the network file systems that clusters keep homes on.
LOCAL_FILESYSTEMS = ("ext2/ext3", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlayfs")

# Jupyter buffers a kernel's output only once it has given the browser up. With the
# 5 s that Tornado waits for a close, these make that at most 14 s of silence.
TORNADO_SETTINGS = {"ws_ping_interval": 2000, "ws_ping_timeout": 7000, "compress_response": True}

# Compression is for Jupyter's own pages. It runs at some 30 MB/s and holds up every kernel's messages
# meanwhile, so larger answers go as they are. That also leaves a download its size, for the progress bar.
COMPRESS_PAGES_UP_TO = 16 << 20
COMPRESS_OTHERS_UP_TO = 1 << 20
PAGES = re.compile(r"/(static|lab/extensions|nbextensions)/")

# What the user's config says of these is dropped. Several have more than one name or
# home, and a folder or certificate that is not there stops Jupyter before it is overruled.
OVERRULED = frozenset(
    """token password hashed_password password_required identity_provider_class login_handler_class
    allow_unauthenticated_access ip port port_retries sock base_url certfile keyfile client_ca ssl_options
    notebook_dir root_dir preferred_dir open_browser tornado_settings cookie_secret_file""".split()
)
SERVER_SECTIONS = ("App", "IdentityProvider", "ContentsManager", "FileManager")

# Warnings that nbferry itself brings about: its check that a token is demanded, and
# Tornado taking Jupyter's ping settings for its own.
OWN_NOISE = re.compile(r"Forbidden$|wrote error: 'Forbidden'|403 GET /api/status |The websocket_ping_timeout ")


def read_token() -> str:
    with open(os.path.join(SESSION, "token")) as file:
        token = file.read().strip()
    if not token:
        sys.exit("nbferry: the token file is empty, so Jupyter is not started")
    return token


def find_app(interface: str) -> Optional[str]:
    """Returns the module that holds the wanted front end's main(), without importing it."""
    if interface != "notebook" and importlib.util.find_spec("jupyterlab"):
        return "jupyterlab.labapp"
    spec = importlib.util.find_spec("notebook") if interface != "lab" else None
    for folder in (spec.submodule_search_locations if spec else None) or []:
        for name in ("app", "notebookapp"):
            if os.path.exists(os.path.join(folder, name + ".py")):
                return "notebook." + name
    return None


def server_settings(classic: bool, bind: str, port: str) -> Dict[str, str]:
    token = read_token()
    own = {
        "ip": bind,
        "port": port,
        "port_retries": "50",
        "base_url": "/",
        "open_browser": "False",
        "allow_root": "True",
        "notebook_dir" if classic else "root_dir": os.getcwd(),
        # Shared by a session's jobs, so that an open tab stays signed in across a renewal.
        "cookie_secret_file": os.path.join(SESSION, "cookie-secret"),
        "tornado_settings": repr(TORNADO_SETTINGS),
    }
    others: Dict[str, str] = {}
    if classic:
        own["login_handler_class"] = "notebook.auth.login.LoginHandler"
    else:
        own["login_handler_class"] = "jupyter_server.auth.login.LoginHandler"
    if not classic and importlib.import_module("jupyter_server").version_info >= (2,):
        own["identity_provider_class"] = "jupyter_server.auth.identity.PasswordIdentityProvider"
        del own["login_handler_class"]
        others = {
            "PasswordIdentityProvider.token": token,
            "PasswordIdentityProvider.hashed_password": "",
            "PasswordIdentityProvider.password_required": "False",
        }
    else:
        own.update(token=token, password="", password_required="False")
    app = "NotebookApp." if classic else "ServerApp."
    return dict({app + key: value for key, value in own.items()}, **others)


def drop_overruled(section: Dict[str, object], of_server: bool) -> None:
    for name, value in list(section.items()):
        if name[:1].isupper() and isinstance(value, dict):
            drop_overruled(value, name.endswith(SERVER_SECTIONS))
        elif of_server and name in OVERRULED:
            del section[name]


def filter_config_files() -> None:
    Load = Callable[[object], Dict[str, object]]

    def filtered(load: Load) -> Load:
        def load_config(self: object) -> Dict[str, object]:
            config = load(self)
            drop_overruled(config, of_server=False)
            return config

        return load_config

    loaders = importlib.import_module("traitlets.config.loader")
    for loader in (loaders.PyFileConfigLoader, loaders.JSONFileConfigLoader):
        loader.load_config = filtered(loader.load_config)


def hush() -> None:
    # traitlets 4 reads only this spelling of a dictionary.
    warnings.filterwarnings("ignore", "--tornado_settings=.* is deprecated")
    for name in ("ServerApp", "NotebookApp", "LabApp", "tornado.application", "tornado.general", "tornado.access"):
        logging.getLogger(name).addFilter(lambda record: not OWN_NOISE.match(record.getMessage()))


def put_off_iri_grammar() -> None:
    """jsonschema imports a checker of IRIs that Jupyter seldom calls, and that takes as long to import as all the rest."""
    name = "rfc3987_syntax"

    class Later(types.ModuleType):
        def __getattr__(self, function: str) -> Callable[..., object]:
            if function.startswith("__"):
                raise AttributeError(function)
            return lambda *args, **named: getattr(importlib.import_module(name), function)(*args, **named)

    if name not in sys.modules and importlib.util.find_spec(name) and importlib.util.find_spec("jsonschema"):
        sys.modules[name] = Later(name)
        try:
            importlib.import_module("jsonschema")
        finally:
            del sys.modules[name]


def import_app(name: str) -> types.ModuleType:
    # Imports leave next to no garbage, and looking for it takes a tenth of their time.
    gc.disable()
    put_off_iri_grammar()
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

    vars(web)["GZipContentEncoding"] = Encoding


def keep_history_in_memory() -> None:
    """Has IPython kernels do without their history database; Jupyter has no setting for it."""
    manager = importlib.import_module("jupyter_client.manager").KernelManager
    original = manager.format_kernel_cmd

    def format_kernel_cmd(self: object, extra_arguments: Optional[List[str]] = None) -> List[str]:
        command: List[str] = original(self, extra_arguments)
        if "ipykernel_launcher" in command:
            command.append("--HistoryManager.hist_file=:memory:")
        return command

    manager.format_kernel_cmd = format_kernel_cmd


def run(interface: str, bind: str, port: str, home_filesystem: str) -> None:
    # This folder's modules must not shadow anything that Jupyter imports.
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != JOB]
    del sys.modules["status"]
    name = find_app(interface)
    if name is None:
        sys.exit("nbferry: this Python has no Jupyter: " + sys.executable)
    app = import_app(name)
    filter_config_files()
    hush()
    limit_compression()
    # JupyterLab 2 is built on the classic server too.
    classic = hasattr(app, "NotebookApp")
    kernel_state.correct("notebook" if classic else "jupyter_server")
    settings = server_settings(classic, bind, port)
    if home_filesystem not in LOCAL_FILESYSTEMS:
        settings["NotebookNotary.db_file"] = ":memory:"
        keep_history_in_memory()
    sys.argv = ["jupyter", "--no-browser"] + ["--{}={}".format(key, value) for key, value in settings.items()]
    app.main()


if __name__ == "__main__":
    if sys.argv[1] == "find":
        sys.exit(find_app(sys.argv[2]) is None)
    else:
        run(*sys.argv[2:])
