"""Solution markers: finding them, and putting stubs in their place."""

import ast
import io
import json
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grader.errors import Refusal
from grader.text import one_line

_MARKER = re.compile(r"#+\s*(BEGIN|END)\s+SOLUTION\s*#*\s*")
_LIKE_A_MARKER = re.compile(
    r"#+\s*(begin|start|end)[\s_-]*(of\s+)?sol\w*\W*$|#+\s*(?-i:BEGIN|END)\s*SOL", re.IGNORECASE
)
_STARTER = re.compile(r"\s*# STARTER: ?(.*)")
# otter's and nbgrader's, and so ours too. Capitals count, since `# hidden` and `# seed` are ordinary comments.
_REGION = r"(BEGIN|END) +(SOLUTION( +NO +PROMPT)?|PROMPT|HIDDEN +TESTS?|MARK +SCHEME|TEST +CONFIG)"
_MARKED_LINES = [
    rf"^\W*{_REGION}\b",  # in a comment of any language, or between equals signs
    rf"#\s*{_REGION}[\s#]*$",
    rf"^\s*#+\s*(?i:{_REGION})[\s#]*$",
    r"#\s*(SOLUTION( +NO +PROMPT)?|SEED|HIDDEN( +TESTS?)?|IGNORE)[\s#]*$",
    r"^\s*[^#\s][^#]*# ?SOLUTION\b",  # after code, otter lets anything follow it
    r"^\s*#\s*(ASSIGNMENT +CONFIG|(BEGIN|END) +(QUESTION|TESTS))\s*$",
    r"^\s*(?i:##\s*hidden +test\s*##)",
    r"^\s*#+\s*(HASHED +)?AUTOTEST\b",
    r"^\s*(\*\*|<strong>)SOLUTION\b",
    r"^otter_assign_solution_cell$",  # a cell's tag
]
_ANY_MARKER = re.compile("|".join(_MARKED_LINES))
_OUR_MARKER = re.compile(r"#\s*(BEGIN|END)\s+SOLUTION\b(?! +NO +PROMPT)", re.IGNORECASE)
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_STUB = re.compile(r"YOUR (CODE|ANSWER) HERE")  # what nbgrader leaves in the place of a solution


class SolutionBlock(NamedTuple):
    task: str  # the top-level function or class that holds it
    first: int  # the line numbers of the two markers
    last: int


def marker_in(text: str) -> tuple[int, str] | None:
    """The number and text of the first line with a marker of ours, otter's or nbgrader's.

    `text` is all of a file. In a notebook, cells' metadata counts too, and the number is that of the line of JSON.
    """
    return min(_markers(text), default=None)


def _markers(text: str) -> Iterator[tuple[int, str]]:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        lines = enumerate(text.split("\n"), 1)
        yield from ((number, line.strip()) for number, line in lines if _ANY_MARKER.search(line))
        return
    found = [
        (string.start(), line.strip())
        for string in _JSON_STRING.finditer(text)
        for line in json.loads(string[0]).splitlines()
        if _ANY_MARKER.search(line)
    ]
    for start, line in found + _marks_in_metadata(text, data):
        yield text.count("\n", 0, start) + 1, line


def _marks_in_metadata(text: str, notebook: object) -> list[tuple[int, str]]:
    """Where a notebook's text calls a cell a solution, as nbgrader does, or a test hidden, as otter does."""
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        return []
    cells = [cell for cell in notebook["cells"] if _at(cell, "metadata", "nbgrader", "solution") is True]
    flags = zip(re.finditer(r'"solution"\s*:\s*true', text), cells, strict=False)
    found = [flag for flag, cell in flags if not _STUB.search(str(cell.get("source")))]
    if _at(notebook, "metadata", "otter", "tests"):
        found += re.finditer(r'"hidden"\s*:\s*true|hidden=True', text)
    return [(flag.start(), flag[0]) for flag in found]


def _at(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def refuse_marked(text: str, path: Path) -> None:
    """For a file that is handed out as it is."""
    if marker := marker_in(text):
        raise _refusal(path, *marker)


def refuse_foreign(source: str, path: Path) -> None:
    """For a module, of which only what stands between our own two markers is taken out."""
    for number, line in _markers(source):
        if not _OUR_MARKER.search(line):  # `find_blocks` judges those
            raise _refusal(path, number, line)


def _refusal(path: Path, number: int, line: str) -> Refusal:
    return Refusal(
        f"{path}, line {number}: `{one_line(line, 80)}` marks something that students must not get, and here it would "
        "not be taken out. Remove it, or give such a file to `grade generate` as a master."
    )


def find_blocks(source: str, path: Path) -> list[SolutionBlock]:
    try:
        tree = ast.parse(source)
        may_have_markers = "sol" in source.lower()
        tokens = list(tokenize.generate_tokens(io.StringIO(source).readline)) if may_have_markers else []
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"{path}, line {getattr(error, 'lineno', 1)}: {getattr(error, 'msg', error)}.") from None
    blocks, begun = [], None
    for token in tokens:
        if token.type != tokenize.COMMENT:
            continue
        line, marker = token.start[0], _MARKER.fullmatch(token.string)
        where = f"{path}, line {line}"
        if not marker or token.line.strip() != token.string.strip():
            if _LIKE_A_MARKER.match(token.string):
                raise Refusal(
                    f"{where}: write this marker as `# BEGIN SOLUTION` or `# END SOLUTION`, alone on its line."
                )
        elif marker[1] == "BEGIN":
            if begun:
                raise Refusal(f"{where}: BEGIN SOLUTION, but the one on line {begun} has no END SOLUTION.")
            begun = line
        elif not begun:
            raise Refusal(f"{where}: END SOLUTION has no BEGIN SOLUTION before it.")
        else:
            blocks.append(SolutionBlock(_owner(tree, begun, line, path), begun, line))
            begun = None
    if begun:
        raise Refusal(f"{path}, line {begun}: BEGIN SOLUTION has no END SOLUTION after it.")
    return blocks


def _owner(tree: ast.Module, first: int, last: int, path: Path) -> str:
    holder = next((node for node in reversed(tree.body) if node.lineno < first), None)
    inside = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and first < node.lineno < last]
    if (
        not isinstance(holder, ast.FunctionDef | ast.ClassDef)
        or not inside
        or any(node in tree.body for node in inside)
    ):
        raise Refusal(f"{path}, line {first}: a solution must be some code inside one function.")
    return holder.name


def stubbed(source: str, blocks: list[SolutionBlock], keep: frozenset[str] = frozenset()) -> str:
    """The source with a stub for each solution, except that the tasks in `keep` only lose their markers."""
    lines = source.split("\n")
    for block in reversed(blocks):
        inner = lines[block.first : block.last - 1]
        code = next(line for line in inner if line.strip() and not line.lstrip().startswith("#"))
        indent = code[: len(code) - len(code.lstrip())]
        starter = [indent + found[1] for line in inner if (found := _STARTER.match(line))]
        if block.task in keep:
            replacement = [line for line in inner if not _STARTER.match(line)]
        else:
            replacement = starter or [f'{indent}raise NotImplementedError("{block.task} is not written yet.")']
        lines[block.first - 1 : block.last] = replacement
    return "\n".join(lines)


def solution_statements(tree: ast.Module, blocks: list[SolutionBlock], task: str) -> list[ast.stmt]:
    """The outermost statements between a task's markers."""

    def within(node: ast.AST) -> list[ast.stmt]:
        if isinstance(node, ast.stmt) and any(b.task == task and b.first < node.lineno < b.last for b in blocks):
            return [node]
        return [found for child in ast.iter_child_nodes(node) for found in within(child)]

    return within(tree)
