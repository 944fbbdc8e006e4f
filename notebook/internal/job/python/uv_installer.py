"""Has uv fill a new environment in pip's place, with pip's settings, where it can do all that pip would.

uv reads no pip.conf, and sees no package outside the environment. It gives git a link's password as an argument.
So it gets only packages that are named, and everything comes on its input, which no other user can read.
"""

import os
import re
import shutil
import subprocess
from typing import Dict, List, Optional

import installer
from installer import Pip
from status import say

# These mean the same in a requirements file.
LISTS = ("index-url", "extra-index-url", "find-links", "constraint", "only-binary", "no-binary")
VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "trusted-host": "UV_INSECURE_HOST",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
    "retries": "UV_HTTP_RETRIES",
}
SWITCHES = ("no-index", "pre", "prefer-binary")
# These change nothing of what is installed, or are set aside for pip too.
HARMLESS = re.compile(
    r"(no-)?(user|compile|cache-dir|color|input|warn-.*|python-version-warning)$|config-file$|disable-pip-version-check$"
    r"|(quiet|verbose|log|progress-bar|format|require-v.*env|root-user-action|break-system-packages|target|prefix|root)$"
)
SET_ASIDE = re.compile("UV_(?!CONCURRENT_|NATIVE_TLS|SYSTEM_CERTS)")
NAMED = re.compile(r"(?!.*(--|\.(whl|zip|gz)$))[A-Za-z0-9][^@/\\:$]*$")
# Prints the folders that pip would see packages in. A site's _manylinux tells pip which wheels not to take.
SEARCHED = "import importlib.util as u, sys; print(*sys.path, sep='\\n'); sys.exit(bool(u.find_spec('_manylinux')))"


def is_on(pip: Pip, name: str) -> bool:
    return pip.settings.get(name, "").lower() in ("1", "true", "yes", "on", "y", "t")


def program_for(pip: Pip, items: List[str]) -> Optional[str]:
    """Returns uv if there is one, and it can install these as this pip would."""
    program = shutil.which("uv") or shutil.which(os.path.expanduser("~/.local/bin/uv"))
    # pip is always given "user". Without it, its settings could not be read.
    if not program or "user" not in pip.settings or not all(map(NAMED.match, items)):
        return None
    if not all(name in (*LISTS, *VARIABLES, *SWITCHES) or HARMLESS.match(name) for name in pip.settings):
        return None
    # Which of these wins depends on their order.
    if "no-binary" in pip.settings and ("only-binary" in pip.settings or is_on(pip, "prefer-binary")):
        return None
    command = [installer.python_of(pip.env), "-c", SEARCHED]
    searched = subprocess.run(command, stdout=subprocess.PIPE, env=pip.variables, cwd=pip.env, check=False)
    own = os.path.realpath(installer.site_packages(pip.env))
    others = [at for at in os.fsdecode(searched.stdout).splitlines() if at and os.path.realpath(at) != own]
    return None if searched.returncode or installer.installed(others) else program


def lines_for(pip: Pip, without_index: bool) -> List[str]:
    lines = []
    for name in LISTS:
        for value in pip.settings.get(name, "").replace(",", " " if name.endswith("binary") else ",").split():
            value = os.path.expanduser(value)
            # pip passes over a folder that is not there.
            absent = name == "find-links" and "://" not in value and not os.path.exists(value)
            if not absent and not (without_index and name.endswith("index-url")):
                lines.append("--{} {}".format(name, value))
    # What has no wheel is then left to pip.
    return lines + ["--only-binary :all:"] * is_on(pip, "prefer-binary")


def variables_for(pip: Pip, scratch: str) -> Dict[str, str]:
    variables = {name: value for name, value in pip.variables.items() if not SET_ASIDE.match(name)}
    if "REQUESTS_CA_BUNDLE" in variables:
        variables["SSL_CERT_FILE"] = variables["REQUESTS_CA_BUNDLE"]
    variables["UV_HTTP_RETRIES"] = "1"
    variables.update(
        {VARIABLES[name]: " ".join(pip.settings[name].split()) for name in VARIABLES if name in pip.settings}
    )
    if "proxy" in pip.settings:
        variables.update(dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip.settings["proxy"]))
    return dict(
        variables,
        UV_NO_CONFIG="1",
        UV_PYTHON_DOWNLOADS="never",
        # As pip does, it takes the best version of all indexes.
        UV_INDEX_STRATEGY="unsafe-best-match",
        # A cache would hold each file a second time against the user's quota.
        UV_NO_CACHE="1",
        UV_LINK_MODE="copy",
        TMPDIR=scratch,
    )


def install(program: str, pip: Pip, options: List[str], items: List[str], scratch: str) -> bool:
    """Reports whether it has. options are pip's --no-index and --find-links."""
    options = options + ["--no-index"] * (is_on(pip, "no-index") and "--no-index" not in options)
    options += ["--prerelease=allow"] * is_on(pip, "pre") + ["--compile-bytecode"] * installer.must_compile()
    say("nbferry: installing with uv")
    command = [program, "pip", "install", "--python", installer.python_of(pip.env), *options, "-r", "-"]
    text = "\n".join(lines_for(pip, "--no-index" in options) + items) + "\n"
    try:
        installer.run_shown(command, variables_for(pip, scratch), text)
    except (OSError, subprocess.CalledProcessError):
        say("nbferry: uv could not do it, so pip is used")
        return False
    finally:
        if os.path.exists(os.path.join(pip.env, ".lock")):
            os.remove(os.path.join(pip.env, ".lock"))
    return True
