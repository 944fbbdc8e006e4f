"""Takes out of the user's Jupyter config what would open, hide or stop the server, and keeps the rest."""

import importlib
import os
from typing import Callable, Dict

import kernels
import pages
from keep_run import Jupyter
from status import Method, patch_method, say

Section = Dict[str, object]

# What the user's config says of these is dropped. Several have more than one name or
# home, and a folder or certificate that is not there stops Jupyter before it is overruled.
OVERRULED = frozenset(
    """token password hashed_password password_required identity_provider_class login_handler_class
    allow_unauthenticated_access ip port port_retries sock base_url certfile keyfile client_ca ssl_options
    notebook_dir root_dir preferred_dir open_browser cookie_secret_file reraise_server_extension_failures""".split()
)
SERVER_SECTIONS = ("App", "IdentityProvider", "ContentsManager", "FileManager")

# Jupyter buffers a kernel's output only once it has closed its websocket. With the
# 5 s that Tornado waits for a close, these make that 14 s of silence. sockets.py allows for a slow link or kernel.
PINGS = {"ws_ping_interval": 2000, "ws_ping_timeout": 7000}
# tornado_settings can replace anything that the server has worked out, its token too.
OVERRULED_IN_TORNADO = OVERRULED | {"identity_provider", "cookie_secret", "server_root_dir"}


def is_missing(name: str, value: object) -> bool:
    """Reports whether a setting names a class, a hook, a kernel or a folder of pages that is not there."""
    if not isinstance(value, str) or not value:
        return False
    if name == "app_dir":
        return not pages.has_lab_pages(value)
    if name == "default_kernel_name":
        found = importlib.import_module("jupyter_client.kernelspec").find_kernel_specs()
        return value.lower() not in found and value != kernels.DEFAULT
    if name.endswith(("_class", "_hook")) and "." in value:
        module, _, item = value.rpartition(".")
        try:
            return not hasattr(importlib.import_module(module), item)
        except Exception:
            return True
    return False


def clean(section: Section, of_server: bool) -> None:
    for name, value in list(section.items()):
        if name[:1].isupper() and isinstance(value, dict):
            clean(value, name.endswith(SERVER_SECTIONS))
        elif of_server and name in OVERRULED:
            del section[name]
        elif is_missing(name, value):
            say("nbferry: {} = {!r} in your Jupyter settings is not there, and is passed over".format(name, value))
            del section[name]


def filter_files(skip_users: bool) -> None:
    loaders = importlib.import_module("traitlets.config.loader")

    def load_config(original: Callable[[object], Section], self: object) -> object:
        path = os.path.join(str(getattr(self, "path", "")), getattr(self, "filename", ""))
        if skip_users and os.path.exists(path) and os.stat(path).st_uid == os.getuid():
            return loaders.Config()
        config = original(self)
        clean(config, of_server=False)
        return config

    for loader in (loaders.PyFileConfigLoader, loaders.JSONFileConfigLoader):
        patch_method(loader)(load_config)


def merge_tornado_settings(app: Jupyter) -> None:
    """Adds to the user's tornado_settings once all their spellings have been read. An argument would replace them."""
    theirs: Section = getattr(app, "tornado_settings", {})
    for name in OVERRULED_IN_TORNADO:
        theirs.pop(name, None)
    theirs.setdefault("compress_response", True)
    theirs.update(PINGS)


def delete_without_trash() -> None:
    """Changes a default, so the user's own setting still holds. Jupyter's question then says "permanently".

    The trash is at the top of the file system, where only root may write on project storage, and it frees no quota.
    """
    manager = importlib.import_module("jupyter_server.services.contents.filemanager").FileContentsManager
    if not hasattr(manager, "always_delete_dir"):
        return  # Without the trash, this version could not delete a folder.

    @patch_method(manager)
    def __init__(original: Method, self: object, *args: object, **named: object) -> None:
        for name, value in {"delete_to_trash": False, "always_delete_dir": True}.items():
            setattr(self, name, value)
        original(self, *args, **named)
