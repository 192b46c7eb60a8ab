"""Searches what is about to be handed out for the solutions that it must not hold."""

import ast
import json
import re

from grader.authoring import markers
from grader.authoring.course import Course
from grader.errors import Refusal

_TELLING_LINE = 45  # characters of code; a shorter line may well be anyone's
_TELLING_SOLUTION = 20
_GYMNASIUM_STEP = re.compile(r"\(?(\w+,){4}\w+\)?=\w+\.step\(\w+\)")  # long, but the same in every training loop


def _squeezed(text: str) -> str:
    """Without white space or comments, so that a copy is found however it is laid out."""
    return re.sub(r"\s+", "", re.sub(r"(?m)[ \t]#[ \t].*$", "", text))


def _strings(data: object) -> list[str]:
    if isinstance(data, dict | list):
        return [text for value in (data.values() if isinstance(data, dict) else data) for text in _strings(value)]
    return [data] if isinstance(data, str) else []


def _telling_parts(course: Course, task: str) -> set[str]:
    """The whole solution and each long line of it, as written and as Python would print them."""
    module = course.modules[course.homes[task]]
    nodes = markers.solution_statements(ast.parse(module.source), module.blocks, task)
    written = [ast.get_source_segment(module.source, node) or "" for node in nodes]
    parts = set()
    for whole in ("\n".join(written), "\n".join(map(ast.unparse, nodes))):
        long_lines = [line for line in map(_squeezed, whole.split("\n")) if len(line) >= _TELLING_LINE]
        parts |= {line for line in long_lines if not _GYMNASIUM_STEP.fullmatch(line)}
        parts |= {_squeezed(whole)} if len(_squeezed(whole)) >= _TELLING_SOLUTION else set()
    return parts


def search(course: Course, withheld: set[str], files: dict[str, bytes], secret: str) -> None:
    """Refuse if any of `files` holds the secret, a withheld solution, or one long line of it."""
    # A line that a given solution shares with a withheld one has been given.
    given = {part for task in course.homes.keys() - withheld for part in _telling_parts(course, task)}
    needles = {secret: "the secret of the hidden cases"}
    for task in sorted(withheld & course.homes.keys()):
        needles |= dict.fromkeys(_telling_parts(course, task) - given, f"the solution of {task}")
    for name, data in files.items():
        text = data.decode(errors="replace")
        haystack = _squeezed("\n".join(_strings(json.loads(text))) if name.endswith((".json", ".ipynb")) else text)
        for needle, what in needles.items():
            if needle in haystack:
                raise Refusal(f"{name} would give away {what} ({needle[:60]}), so nothing was written.")
