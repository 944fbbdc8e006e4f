"""Finds the packages that come from a path, a branch or a link, and tells what state each source is in."""

import os
import re
import subprocess
from typing import Dict, List, Optional

import cache
import private_links
from status import JOB

# Only the source, of a line such as "-e git+https://host/x@main#egg=x" or "x[gpu] @ file:///x ; marker".
SOURCE = re.compile(
    r"(?:(-e|--editable)[\s=]*|[\w.-]+\s*(?:\[[^]]*\])?\s*@\s*(?=[\w+]+:))?(?!-)(.+?)(?:\[[\w\s,.-]*\])?(?:\s*;\s.*)?$"
)
GIT = re.compile(r"git\+(\w+://[^/]*/[^@#]*)(?:@([^#]+))?")
# A file that has its version in its name.
RELEASE = re.compile(r"-\d[^/]*\.(whl|zip|tar\.\w+)(#.*)?$|#(.*&)?sha\d+=")
# Looking through a larger folder would take longer than installing from it.
MOST_FILES = 5000
WAIT_SECONDS = 10
# The state of a source that cannot be determined. It differs in each job.
UNKNOWN = "unknown to " + JOB


def source_of(item: str) -> str:
    """Returns the path or link that a requirement has, unless it can never change or pip follows it by itself."""
    match = SOURCE.match(item.strip())
    editable, source = match.groups("") if match else ("", "")
    if source.startswith("file:"):
        import urllib.parse

        source = urllib.parse.unquote(urllib.parse.urlsplit(source).path)
    if "://" in source:
        git = GIT.match(source)
        fixed = re.fullmatch("[0-9a-f]{40}", git.group(2) or "") if git else RELEASE.search(source)
        return "" if fixed else source
    is_path = os.sep in source or source.startswith(".") or source.endswith((".whl", ".zip", ".tar.gz"))
    return source if is_path and not editable else ""


def state_of(source: str) -> Optional[str]:
    """Returns None if the source is out of reach."""
    # As pip does in a requirements file, which is how a password stays out of that.
    source = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda name: os.environ.get(name.group(1)) or name.group(), source)
    git = GIT.match(source)
    if git:
        return commit_of(git.group(1), git.group(2) or "HEAD")
    if source.startswith(("http://", "https://")):
        return tag_of(source)
    return UNKNOWN if "://" in source else state_of_path(source)


def state_of_path(path: str) -> Optional[str]:
    files = [path] if os.path.isfile(path) else []
    for count, (folder, folders, names) in enumerate(os.walk(path, followlinks=True)):
        # Building and importing write to these.
        made = ["__pycache__"] + ["build", "dist"] * (folder == path)
        folders[:] = [name for name in folders if name not in made and not re.match(r"\.|.*\.egg-info$", name)]
        if "pyvenv.cfg" in names:
            folders[:] = []
        files += [os.path.join(folder, name) for name in names if not name.startswith(".")]
        if count + len(files) > MOST_FILES:
            return UNKNOWN
    stats = [(name, os.stat(name)) for name in sorted(files) if os.path.exists(name)]
    return cache.key_of(["{} {} {}".format(name, at.st_size, at.st_ctime_ns) for name, at in stats]) if files else None


def commit_of(url: str, ref: str) -> Optional[str]:
    variables = dict(private_links.git_variables(url, os.environ), GIT_TERMINAL_PROMPT="0")
    command = ["git", "ls-remote", private_links.without_login(url), ref]
    # Not through a pipe, which a helper of git's could hold open past the time-out.
    import tempfile

    with tempfile.TemporaryFile() as listing:
        try:
            subprocess.check_call(command, stdout=listing, env=variables, timeout=WAIT_SECONDS)
        except (OSError, subprocess.SubprocessError):
            return None
        listing.seek(0)
        return cache.key_of([os.fsdecode(listing.read())])


def tag_of(url: str) -> Optional[str]:
    import base64
    import http.client
    import urllib.error
    import urllib.request

    try:
        # urllib takes a login for a part of the host's name, and would send it to the name server.
        request = urllib.request.Request(private_links.without_login(url), method="HEAD")
        if private_links.without_login(url) != url:
            login = ":".join(private_links.user_and_password(url)).encode()
            request.add_unredirected_header("Authorization", "Basic " + base64.b64encode(login).decode())
        with urllib.request.urlopen(request, timeout=WAIT_SECONDS) as answer:
            return str(answer.headers.get("ETag") or answer.headers.get("Last-Modified") or UNKNOWN)
    except (urllib.error.HTTPError, http.client.HTTPException, ValueError):
        return UNKNOWN  # pip may have a password for it.
    except OSError:
        return None


def states(items: List[str]) -> Dict[str, Optional[str]]:
    return {item: state_of(source_of(item)) for item in items if source_of(item)}
