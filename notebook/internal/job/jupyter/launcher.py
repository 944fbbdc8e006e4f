"""Starts Jupyter in this process, with settings that the user's config cannot undo.

A config file beats JUPYTER_TOKEN and --config, but not the command line. The
arguments are added in-process so that the token never shows in ps.

    launcher.py MODULES PORT HOME_FILESYSTEM [plain]

A plain start follows one that failed. It leaves out the user's own settings and packages, and all that is for speed.
"""

import search_path  # isort: split

import importlib
import logging
import os
import re
import sys
from typing import Dict

import first_file
import front_end
import keep
import kernel_state
import kernels
import owners
import pages
import tuning
import user_config
from keep_run import Jupyter
from status import SESSION, Method, attempt, patch_method, read_token

# SQLite hangs or fails on the network file systems that clusters keep homes on.
LOCAL_FILESYSTEMS = ("ext2/ext3", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlayfs")

# Warnings that nbferry itself causes: its check that a token is demanded, Tornado taking Jupyter's ping settings
# for its own, a notebook being read or written every few seconds, a tab that looks for the broker in vain, and the
# cookie of a tab of the last link.
OWN_WARNINGS = re.compile(
    r"Forbidden$|wrote error: 'Forbidden'|403 GET /api/status |The websocket_ping_timeout |Notebook .* is not trusted$"
    r"|404 GET /nbferry/status |Clearing invalid/expired login cookie "
)


def server_settings(classic: bool, port: str) -> Dict[str, str]:
    token = read_token()
    own = {
        "ip": "127.0.0.1",
        "port": port,
        "port_retries": "50",
        "base_url": "/",
        "open_browser": "False",
        "allow_root": "True",
        "notebook_dir" if classic else "root_dir": os.getcwd(),
        # Shared by a session's jobs, so that an open tab stays signed in across a renewal.
        "cookie_secret_file": os.path.join(SESSION, "cookie-secret"),
    }
    others: Dict[str, str] = {}
    if not classic and importlib.import_module("jupyter_server").version_info >= (2,):
        own["identity_provider_class"] = "jupyter_server.auth.identity.PasswordIdentityProvider"
        others = {
            "PasswordIdentityProvider.token": token,
            "PasswordIdentityProvider.hashed_password": "",
            "PasswordIdentityProvider.password_required": "False",
        }
    else:
        own["login_handler_class"] = ("notebook" if classic else "jupyter_server") + ".auth.login.LoginHandler"
        own.update(token=token, password="", password_required="False")
    app = "NotebookApp." if classic else "ServerApp."
    return dict({app + key: value for key, value in own.items()}, **others)


def serve_only_own_account() -> None:
    """Hangs up on the node's other accounts, so that the token is of no use to them. It may stop a start.

    The port stays for the user's own programs that ask Jupyter something, as wandb does for a notebook's name.
    The supervisor connects from another loopback address, to see that this holds.
    """

    @patch_method(importlib.import_module("tornado.httpserver").HTTPServer)
    def handle_stream(original: Method, server: object, stream: Jupyter, address: owners.Address) -> object:
        if address[0] == "127.0.0.1" and owners.has_own_peer(stream.socket):
            return original(server, stream, address)
        return stream.close()


def sign_out_only_on_request() -> None:
    """Keeps Jupyter from clearing a login cookie that it does not know.

    A tab of the address's last link goes on sending one. An answer to it that came late would sign the new tab out.
    """

    @patch_method(importlib.import_module("tornado.web").RequestHandler)
    def clear_cookie(original: Method, handler: Jupyter, name: str, *args: object, **named: object) -> None:
        if handler.request.path == "/logout" or not name.startswith("username-"):
            original(handler, name, *args, **named)


def filter_own_warnings() -> None:
    for name in ("ServerApp", "NotebookApp", "LabApp", "tornado.application", "tornado.general", "tornado.access"):
        logging.getLogger(name).addFilter(lambda record: not OWN_WARNINGS.match(record.getMessage()))


def hook_web_app(server_package: str, server_class: Jupyter) -> None:
    @patch_method(server_class)
    def init_webapp(original: Method, app: Jupyter, *args: object, **named: object) -> object:
        attempt(user_config.merge_tornado_settings, app)
        result = original(app, *args, **named)
        attempt(keep.install, app, server_package)
        return result


def run(modules: str, port: str, home_filesystem: str, plain: str = "") -> None:
    search_path.remove_job_modules()
    name = front_end.usable_app(modules) if plain else front_end.find_app(modules)
    if not name:
        sys.exit("nbferry: this Python has no Jupyter: " + sys.executable)
    search_path.arrange(front_end.package_of(name), strict=bool(plain))
    attempt(pages.add_prefix_paths, front_end.package_of(name))
    app = importlib.import_module(name) if plain else tuning.import_app(name)
    # JupyterLab 2 is built on the classic server too.
    classic = hasattr(app, "NotebookApp")
    settings = server_settings(classic, port)
    serve_only_own_account()
    kernels.use_private_sockets()

    attempt(user_config.filter_files, bool(plain))
    attempt(kernels.hide_missing)
    attempt(kernels.add_provided)
    attempt(sign_out_only_on_request)
    attempt(first_file.show_first, front_end.package_of(name) == "jupyterlab")
    package = "notebook" if classic else "jupyter_server"
    server = app.NotebookApp if classic else importlib.import_module("jupyter_server.serverapp").ServerApp
    attempt(kernel_state.fix_busy_state, package)
    attempt(hook_web_app, package, server)
    attempt(keep.stop_once, server)
    if not classic:
        attempt(user_config.delete_without_trash)
        attempt(pages.set_lab_folder)
        attempt(kernels.greet_on_shell)
    if home_filesystem not in LOCAL_FILESYSTEMS:
        settings["NotebookNotary.db_file"] = ":memory:"
        attempt(kernels.keep_history_in_memory)
    if not plain:
        attempt(filter_own_warnings)
        attempt(tuning.limit_compression)
    sys.argv = ["jupyter", "--no-browser"] + ["--{}={}".format(key, value) for key, value in settings.items()]
    app.main()


if __name__ == "__main__":
    run(*sys.argv[1:])
