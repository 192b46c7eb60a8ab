"""Solution markers: finding them, and putting stubs in their place."""

import ast
import io
import re
import tokenize
from pathlib import Path
from typing import NamedTuple

from grader.errors import Refusal

_MARKER = re.compile(r"#+\s*(BEGIN|END)\s+SOLUTION\s*#*\s*")
_LIKE_A_MARKER = re.compile(
    r"#+\s*(begin|start|end)[\s_-]*(of\s+)?sol\w*\W*$|#+\s*(?-i:BEGIN|END)\s*SOL", re.IGNORECASE
)
_STARTER = re.compile(r"\s*# STARTER: ?(.*)")


class SolutionBlock(NamedTuple):
    task: str  # the top-level function or class that holds it
    first: int  # the line numbers of the two markers
    last: int


def find_blocks(source: str, path: Path) -> list[SolutionBlock]:
    try:
        tree = ast.parse(source)
        tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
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
