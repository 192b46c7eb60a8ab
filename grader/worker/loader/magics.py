"""IPython's additions to Python, as far as they bind names. Shell commands are never run."""

import ast
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

SHELL = "__ipython__"  # the builtin through which a translated line reaches the Shell

# "%magic", "!shell", "files = !ls", "name?", and "pip install" with no sign at all.
_IPYTHON_LINE = re.compile(r"\s*([%!?]|[\w, ]+=\s*[%!]|[\w.]+\?\??\s*$|(pip3?|conda|cd|ls) )")
_LINE_MAGIC = re.compile(r"(?P<start>\s*(?:[\w, ]+=\s*)?)%(?P<name>\w+)\s*(?P<rest>.*)")
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(?P<name>\w+).*")
# These run their code in the notebook's own namespace. %timeit does not, and nor do %%bash and its kind.
_RUNS_ITS_CODE = ("time", "capture", "prun")


def is_ipython(line: str) -> bool:
    return bool(_IPYTHON_LINE.match(line))


def as_python(line: str) -> str:
    magic = _LINE_MAGIC.fullmatch(line)
    if magic is None:
        indent = line[: len(line) - len(line.lstrip())]
        return f"{indent}pass"
    if magic["name"] in _RUNS_ITS_CODE and magic["rest"]:
        return magic["start"] + magic["rest"]
    return f"{magic['start']}{SHELL}.run_line_magic({magic['name']!r}, {magic['rest']!r})"


def python_of_cell(source: str) -> str:
    """The part of a notebook's cell that runs in its namespace, with every line where it was."""
    while magic := _CELL_MAGIC.match(source):
        if magic["name"] not in _RUNS_ITS_CODE:
            return ""
        source = "\n" * magic[0].count("\n") + source[magic.end() :]
    return source


def exported_code(node: ast.stmt) -> str | None:
    """The code inside `get_ipython().run_cell_magic("time", "", code)`, as an exported notebook has it."""
    match node:
        case ast.Expr(
            ast.Call(
                func=ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                args=[ast.Constant(name), *_, ast.Constant(str(code))],
            )
        ) if name in _RUNS_ITS_CODE:
            return code
    return None


class Shell:
    """What `get_ipython()` returns."""

    def __init__(self, run_file: Callable[[str], None]) -> None:
        self._run_file = run_file

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "run":
            self._run_file(next(word for word in shlex.split(line) if not word.startswith("-")))
        elif name == "cd":
            os.chdir(shlex.split(line)[-1])
        elif name == "env" and (setting := re.fullmatch(r"(\w+)\s*[= ]\s*(.*)", line.strip())):
            os.environ[setting[1]] = setting[2]

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("writefile", "file"):
            *options, path = shlex.split(line)
            with Path(path).open("a" if options else "w", encoding="utf-8") as file:
                file.write(body)

    def system(self, command: str) -> None:
        """A shell line is skipped."""


def display(*things: Any, **options: Any) -> None:
    """IPython's builtin. There is no window, so it prints."""
    print(*things, sep="\n")
