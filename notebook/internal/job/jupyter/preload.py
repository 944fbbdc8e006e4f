"""Has the browser fetch JupyterLab 4's scripts at once. It would learn of some only six round trips later.

These are hints. One that is wrong costs a request, and changes nothing in the page.
"""

import contextlib
import importlib
import os
import urllib.parse
from typing import Iterator, List

from keep_run import Json, Jupyter
from status import Method, matching, patch_method

# Which of an extension's scripts it needs first is not known, so they are announced only if they are few and small.
SMALL_EXTENSION_BYTES = 64 << 10
SMALL_EXTENSION_SCRIPTS = 8
# A browser asks for six at once. The core is the last of those, as on a slow link all else would wait behind it.
AHEAD_OF_CORE = 5
MOST_HINTS = 48


def addresses(base: str, paths: List[str]) -> List[str]:
    """A script's name has the hash of its content, which its address repeats."""
    names = sorted(map(os.path.basename, paths))
    return ["{}/{}?v={}".format(base, name, name.split(".")[1]) for name in names]


def extension_scripts(page: Json, folders: List[str]) -> Iterator[List[str]]:
    """Gives each extension's entry point, followed by its other scripts."""
    for extension in page["federated_extensions"]:
        name, load = extension["name"], extension["load"]
        entry = "/".join([page["fullLabextensionsUrl"], name, load])
        others: List[str] = []
        for found in filter(os.path.exists, (os.path.join(folder, name, load) for folder in folders)):
            others = [path for path in matching(os.path.dirname(found), "*.*.js") if path != found]
            break
        small = len(others) <= SMALL_EXTENSION_SCRIPTS and sum(map(os.path.getsize, others)) <= SMALL_EXTENSION_BYTES
        yield [entry] + addresses(entry.rpartition("/")[0], others) * small


def scripts(page: Json, folders: List[str]) -> List[str]:
    main = addresses(page["fullStaticUrl"], matching(page["staticDir"], "main.*.js"))
    core = addresses(page["fullStaticUrl"], matching(page["staticDir"], "jlab_core.*.js"))
    # A folder with the remains of another build does not tell which is in use.
    if len(main) != 1 or len(core) != 1:
        return []
    extensions = list(extension_scripts(page, folders))
    small = main + [each[0] for each in extensions] + [script for each in extensions for script in each[1:]]
    return (small[:AHEAD_OF_CORE] + core + small[AHEAD_OF_CORE:])[:MOST_HINTS]


def announce_scripts() -> None:
    handler = importlib.import_module("jupyterlab_server.handlers").LabHandler

    @patch_method(handler)
    def render_template(original: Method, self: Jupyter, *args: object, **values: Json) -> object:
        with contextlib.suppress(Exception):
            config = self.extensionapp
            for address in scripts(values["page_config"], config.extra_labextensions_path + config.labextensions_path):
                hint = "<{}>; rel=preload; as=script".format(urllib.parse.quote(address, safe="/@?=:"))
                handler.add_header(self, "Link", hint)
        return original(self, *args, **values)
