"""The code that an answer needs, out of the file that it was written in."""

import ast
import dataclasses
import re
from itertools import takewhile
from typing import NamedTuple

from grader.formats.release import STAMP
from grader.judge.answers import CodeAnswer
from grader.student.bringing.star_imports import StarImports, starred_module
from grader.student.bringing.stubs import lines_of
from grader.worker.loader import magics
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement, statements_of

_FOR_A_TOOL = re.compile(r"#!|# ?%%|# In\[|# ?@title|#.*coding[:=]\s*(?:utf|latin|iso|cp\d|ascii)")


class NeededCode(NamedTuple):
    code: list[str]  # the definition, and the top-level statements that set or change what it uses, in their order
    left_behind: list[str]  # those that assign into something imported, which every other answer would see


def needed_by(answer: CodeAnswer, stars: StarImports) -> NeededCode:
    statements: list[Statement] = []
    for statement in statements_of(answer.source):
        if module := starred_module(statement.node):
            statements += [dataclasses.replace(statement, node=node) for node in stars.spelt_out(module)]
        elif not isinstance(statement.node, Broken):
            statements.append(statement)
    imports = [part for each in statements for part in each.walk() if _is_import(part)]
    imported = {name for each in imports for name in each.binds}
    imported -= {name for each in statements for part in each.walk() if not _is_import(part) for name in part.binds}
    defining = [each for each in statements if _defines(each, answer)]
    needed, unread, left_behind = set(defining), list(defining), set()
    while unread:
        parts = [part for part in unread.pop().walk() if not _is_import(part)]
        reads = {name for part in parts for name in part.uses.reads} - {answer.task}
        for statement in statements:
            if statement in needed or not (_binds(statement) | _writes_into(statement)) & reads:
                continue
            if _writes_into(statement) & imported and not _binds(statement) & reads:
                left_behind.add(statement)
            else:
                needed.add(statement)
                unread.append(statement)
    return NeededCode(
        [_text_of(each, statements) for each in statements if each in needed],
        [_text_of(each, statements) for each in statements if each in left_behind - needed],
    )


def _is_import(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Import | ast.ImportFrom)


def _defines(statement: Statement, answer: CodeAnswer) -> bool:
    binding = answer.binding
    is_there = statement.cell.number == binding.cell and statement.holds_line(binding.line)
    return is_there and not _is_import(statement)


def _binds(statement: Statement) -> set[str]:
    return {name for part in statement.walk() for name in part.binds}


def _writes_into(statement: Statement) -> set[str]:
    parts = [part for part in statement.walk() if not isinstance(part.node, ast.FunctionDef | ast.ClassDef)]
    return {name for part in parts for name in part.uses.writes}


def _text_of(statement: Statement, statements: list[Statement]) -> str:
    """A statement as it was written, with the comment that stands directly above it."""
    node, source = statement.node, statement.cell.source
    assert not isinstance(node, Broken)
    if _is_import(statement):  # each name is imported apart, and what stands above is about the file
        return ast.unparse(node)
    lines = (magics.python_of_cell(source) if statement.document.is_notebook else source).split("\n")
    span = lines_of(node)
    ends = [getattr(each.node, "end_lineno", 0) for each in statements if each.cell is statement.cell]
    previous_end = max((end for end in ends if end <= span.start), default=0)
    comment = list(takewhile(_is_a_comment, reversed(lines[previous_end : span.start])))[::-1]
    text = "\n".join(lines[span])
    return "\n".join([*comment, text if _says_just(text, node) else ast.unparse(node)])


def _is_a_comment(line: str) -> bool:
    """One for a reader, and not for a tool."""
    return line.startswith("#") and not _FOR_A_TOOL.match(line) and not STAMP.match(line)


def _says_just(text: str, node: ast.stmt) -> bool:
    """It does not if it shares a line with another statement, holds a magic, or was mended as it was read."""
    try:
        return [ast.dump(each) for each in ast.parse(text).body] == [ast.dump(node)]
    except SyntaxError:
        return False
