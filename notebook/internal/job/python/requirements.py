"""Reads a requirements file on the cluster, with those that it includes, and tells what its lines ask for."""

import json
import os
import re
from typing import Dict, List

from installer import normalise_name

LIMIT = 1 << 20
DEPTH = 10
NAMES_A_FILE = re.compile(r"(-[rcf]|--(?:requirement|constraint|find-links)(?=[\s=]))[\s=]*(?![\s=]|\w+://)(.+)$")
# A name, its extras and its versions, before any marker, hash or link.
NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^]]*\])?\s*(\(?[<>=!~][^;\\]*?)?\s*(;.*?)?\s*(?:@.*|--.*|\\)?$")


class Unreadable(Exception):
    """Holds the file's name, and why."""


def read(path: str, folder: str = "", depth: int = 0) -> List[str]:
    """Returns lines that mean the same from any folder. A comment leaves an empty one, so pip's line numbers hold.

    Files that it names are looked for in folder, or else beside it.
    """
    try:
        with open(path, "rb") as file:
            data = file.read(LIMIT + 1)
        if len(data) > LIMIT:
            raise Unreadable(path, "it is larger than 1 MB")
        # As Notepad and PowerShell save it: UTF-8 or UTF-16. A comment may be in Windows-1252.
        encoding = json.detect_encoding(data)
        text = data.decode(encoding, "replace" if encoding.startswith("utf-8") else "strict")
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from None
    except UnicodeError:
        raise Unreadable(path, "it is cut off or damaged; save it again as UTF-8") from None
    if depth > DEPTH:
        raise Unreadable(path, "it includes itself")
    lines = []
    for number, line in enumerate(text.replace("\r\r\n", "\n").splitlines(), 1):
        line = re.sub(r"(^|\s)#.*", "", line.replace("\u00a0", " ")).strip()
        if "\ufffd" in line:
            raise Unreadable(path, "line {} is not in UTF-8; save the file again as UTF-8".format(number))
        named = NAMES_A_FILE.match(line)
        name = os.path.expanduser(os.path.expandvars(named.group(2).strip("\"'"))) if named else ""
        other = os.path.join(folder or os.path.dirname(path), name)
        if named and named.group(1) in ("-r", "--requirement"):
            lines += read(other, depth=depth + 1)
        elif named and named.group(1) in ("-c", "--constraint"):
            # The comment makes a change in that file a change of the environment.
            lines.append("-c {!r} # {}".format(other, " ".join(read(other, depth=depth + 1))))
        elif named:
            lines.append("-f {!r}".format(other))
        else:
            lines.append(line)
    return lines


def named(items: List[str]) -> Dict[str, str]:
    """Returns the packages that are asked for by name, each as a line for a constraints file."""
    matches = (NAMED.match(item.strip()) for item in items if not item.endswith((".whl", ".zip", ".gz")))
    return {normalise_name(match.group(1)): "".join(match.groups("")) for match in matches if match}
