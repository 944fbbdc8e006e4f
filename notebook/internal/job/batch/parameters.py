"""Gives a task's values to the notebook that it runs, in its executed copy.

A value takes effect right after the first line that gives its name a default, such as `rate = 0.1`. A cell that is
tagged "parameters", as for papermill, is looked at first. A name that no cell sets gets its value in a new first cell.
"""

import ast
import keyword
import os
import re
from typing import Dict, List, Optional, Tuple, Type

REMARK = "  # this task's value"
# IPython's own lines are not Python.
MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+=[ \t]*)?[%!].*", re.MULTILINE)


def of_task() -> Dict[str, str]:
    """Leaves out a name such as lambda, which can only be read from the environment."""
    names = os.environ.get("NBFERRY_EACH", "").split()
    # Python 3.6 decodes the environment as ASCII where the job has no locale.
    return {name: os.fsencode(os.environ[name]).decode() for name in names if not keyword.iskeyword(name)}


def parse(source: str) -> Optional[List[ast.stmt]]:
    for text in (source, MAGIC.sub(r"\1pass", source)):
        try:
            return ast.parse(text).body
        except (SyntaxError, ValueError):
            continue
    return None


def names_in(node: ast.AST, use: Type[ast.expr_context]) -> List[str]:
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, use)]


def default_of(statement: ast.stmt, name: str) -> Optional[ast.expr]:
    """Returns what the statement gives that name, if it sets it."""
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign):
        targets = [statement.target]
    else:
        return None
    for target in targets:
        pairs = [(target, statement.value)]
        if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
            pairs = list(zip(target.elts, statement.value.elts))
        for part, value in pairs:
            if name in names_in(part, ast.Store):
                return value
    return None


def find_default(source: str, name: str) -> Optional[Tuple[int, ast.expr]]:
    """Returns how many lines it takes for a cell to set the name, and what it sets it to."""
    if not any(default_of(statement, name) for statement in parse(source) or []):
        return None
    lines = source.split("\n")
    # Python 3.6 does not say where a statement ends.
    for count in range(1, len(lines) + 1):
        for statement in parse("\n".join(lines[:count])) or []:
            default = default_of(statement, name)
            if default:
                return count, default
    return None


def constant(node: Optional[ast.expr]) -> object:
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError):
        return None


def literal(text: str, default: Optional[ast.expr]) -> str:
    """Spells a value as Python: a number, a truth value or a list if it reads as one, unless the default is text."""
    if isinstance(constant(default), str):
        return repr(text)
    if text.lower() in ("true", "false"):
        return text.capitalize()
    try:
        # Nor is a date such as 2024-10-12 a sum, as Python 3.6 would have it.
        parts = ast.walk(ast.parse(text, mode="eval"))
        if "#" not in text and not any(isinstance(part, ast.BinOp) for part in parts):
            ast.literal_eval(text)
            return text
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        pass
    return repr(text)


def assign(sources: List[str], tagged: List[int], values: Dict[str, str]) -> str:
    """Changes the code cells' sources, and returns that of the new first cell, which may be empty."""
    first = []
    for name, text in values.items():
        for index in tagged + list(range(len(sources))):
            found = find_default(sources[index], name)
            if not found:
                continue
            count, default = found
            # Such a line works on the value, or fetches it by itself.
            if name in names_in(default, ast.Load) or re.search(r"'(environ|getenv)'", ast.dump(default)):
                first.append("{} = {}{}".format(name, literal(text, None), REMARK))
            else:
                lines = sources[index].split("\n")
                lines.insert(count, "{} = {}{}".format(name, literal(text, default), REMARK))
                sources[index] = "\n".join(lines)
            break
        else:
            first.append("{} = {}{}".format(name, literal(text, None), REMARK))
    return "\n".join(first)
