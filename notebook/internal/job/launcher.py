"""Starts Jupyter in this process, with settings that the user's config cannot undo.

A config file beats JUPYTER_TOKEN and --config, but not the command line. The
arguments are added in-process so that the token never shows in ps.

    launcher.py INTERFACE BIND PORT HOME_FILESYSTEM
"""

import importlib
import logging
import os
import re
import sys
import warnings
from typing import Callable, Dict, List, Optional

import kernel_state
import tuning
from front_end import find_app
from status import JOB, SESSION, read_token

# SQLite hangs or fails on the network file systems that clusters keep homes on.
LOCAL_FILESYSTEMS = ("ext2/ext3", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlayfs")

# Jupyter buffers a kernel's output only once it has given the browser up. With the
# 5 s that Tornado waits for a close, these make that at most 14 s of silence.
TORNADO_SETTINGS = {"ws_ping_interval": 2000, "ws_ping_timeout": 7000, "compress_response": True}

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
    for own in ("status", "tuning", "front_end"):
        del sys.modules[own]
    name = find_app(interface)
    if not name:
        sys.exit("nbferry: this Python has no Jupyter: " + sys.executable)
    app = tuning.import_app(name)
    filter_config_files()
    hush()
    tuning.limit_compression()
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
    run(*sys.argv[1:])
