"""Runs pip so that no link, which may hold a password, is in the arguments of a process, where every user can read it.

    python private_links.py -m pip install NBFERRY_LINK_0

An argument of that form stands for the variable of that name, which only its owner can read. pip hands links on too,
wherever it found them, so the same is done for what it starts: its indexes go to the pip that fetches a package's
build tools in variables, and git gets a link's login from a credential helper.

The login node runs this file by itself, so it imports no other of the job's.
"""

import os
import re
import runpy
import subprocess
import sys
from typing import Any, Dict, List, Mapping, Tuple
from urllib.parse import unquote

PROGRAM = os.path.abspath(__file__)
STAND_IN = "NBFERRY_LINK_"
WEB_LOGIN = re.compile(r"(https?://)([^/\s]*)@([^/\s@]+)", re.IGNORECASE)
SHORTEST_TOKEN = 20
# git runs this with sh, whose printf is no process.
HELPER = r'!f() { printf "username=%s\npassword=%s\n" "$NBFERRY_GIT_USER" "$NBFERRY_GIT_PASSWORD"; }; f'

Variables = Dict[str, str]


def shown(text: str) -> str:
    """Returns text for a log or a status, with no login or query in its links."""
    return re.sub(r"(://[^\s?]*\?)[^\s#]+", r"\1...", re.sub(r"://[^/\s]*@", "://", text))


def without_login(link: str) -> str:
    return WEB_LOGIN.sub(r"\1\3", link, 1)


def user_and_password(link: str) -> Tuple[str, str]:
    found = WEB_LOGIN.search(link)
    user, _, password = (found.group(2) if found else "").partition(":")
    return unquote(user), unquote(password)


def git_variables(link: str, variables: Mapping[str, str]) -> Variables:
    """Returns the variables with which git signs in to a link's host as the link says."""
    found = WEB_LOGIN.search(link)
    if not found:
        return dict(variables)
    user, password = user_and_password(link)
    key = "credential." + found.group(1) + found.group(3)
    # The empty one sets the user's own helpers aside, which could answer with another login, or store this one.
    settings = [key + ".helper=", key + ".helper=" + HELPER]
    # With only a name in the link, they are what knows the password.
    if ":" not in found.group(2) and len(user) < SHORTEST_TOKEN:
        settings = [key + ".username=" + user, key + ".helper=" + HELPER]
    quoted = ["'" + setting.replace("'", r"'\''") + "'" for setting in settings]
    # Unlike GIT_CONFIG_COUNT, every version of git reads this.
    parameters = " ".join(filter(None, [variables.get("GIT_CONFIG_PARAMETERS", "")] + quoted))
    return dict(variables, GIT_CONFIG_PARAMETERS=parameters, NBFERRY_GIT_USER=user, NBFERRY_GIT_PASSWORD=password)


def python_command(command: List[str], variables: Mapping[str, str]) -> Tuple[List[str], Variables]:
    """Returns a Python's command line as one that runs through this program, and the variables for that."""
    links = {STAND_IN + str(at): word for at, word in enumerate(command) if "://" in word}
    words = [STAND_IN + str(at) if "://" in word else word for at, word in enumerate(command)]
    return [words[0], PROGRAM] + words[1:], dict(variables, **links)


class Children:
    """Rewrites the commands that pip starts."""

    def __init__(self) -> None:
        # pip works on one repository at a time, and git goes back to it for a checkout or a submodule.
        self.repository = ""

    def rewrite(self, command: List[str], variables: Mapping[str, str]) -> Tuple[List[str], Variables]:
        links = [word for word in command if "://" in word]
        if os.path.basename(command[0]) == "git":
            self.repository = links[-1] if links else self.repository
            self.recognise_checkouts()
            return list(map(without_login, command)), git_variables(self.repository, variables)
        # That pip is named as a module, a folder or a script, and may run in a virtualenv made for the build.
        is_python = command[0] == sys.executable or os.path.basename(command[0]).startswith("python")
        if links and is_python and "install" in command[2:4] and (command[1] == "-m" or command[1][:1] != "-"):
            return python_command(command, variables)
        return command, dict(variables)

    def recognise_checkouts(self) -> None:
        """An editable checkout now has a link with no login, which pip would take for another repository's."""
        git: Any = getattr(sys.modules.get("pip._internal.vcs.git"), "Git", None)
        if git is None or "compare_urls" in vars(git):
            return
        inherited = git().compare_urls

        def compare_urls(_: object, existing: str, wanted: str) -> object:
            self.repository = wanted
            return inherited(without_login(existing), without_login(wanted))

        git.compare_urls = compare_urls

    def watch(self) -> None:
        start: Any = subprocess.Popen.__init__

        def rewritten(process: object, args: object, *rest: object, **options: object) -> None:
            if isinstance(args, list) and args and all(isinstance(word, str) for word in args):
                given = options.get("env")
                args, options["env"] = self.rewrite(args, given if isinstance(given, Mapping) else os.environ)
            start(process, args, *rest, **options)

        subprocess.Popen.__init__ = rewritten  # type: ignore[method-assign,assignment]


def main() -> None:
    # The files beside this one must not stand in for pip's modules.
    if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(PROGRAM)):
        del sys.path[0]
    words = [os.environ.pop(word, word) if word.startswith(STAND_IN) else word for word in sys.argv[1:]]
    Children().watch()
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = words
        runpy.run_path(words[0], run_name="__main__")


if __name__ == "__main__":
    main()
