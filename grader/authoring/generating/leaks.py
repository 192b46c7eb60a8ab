"""Searches what is about to be handed out for the solutions and model answers that it must not hold."""

import ast
import json
import re
from collections.abc import Sequence

from grader.authoring.sources import markers
from grader.authoring.sources.course import Course
from grader.errors import Refusal
from grader.formats.bundle import Written

_TELLING_LINE = 45  # characters of code; a shorter line may well be anyone's
_TELLING_SOLUTION = 20
_TELLING_SENTENCE = 40  # letters and digits
_GYMNASIUM_STEP = re.compile(r"\(?(\w+,){4}\w+\)?=\w+\.step\(\w+\)")  # long, but the same in every training loop


def squeezed(text: str) -> str:
    """Without white space or comments, so that a copy is found however it is laid out."""
    return "".join(re.sub(r"(?m)[ \t]#[ \t].*$", "", text).split())


def _strings(data: object) -> list[str]:
    if isinstance(data, dict | list):
        return [text for value in (data.values() if isinstance(data, dict) else data) for text in _strings(value)]
    return [data] if isinstance(data, str) else []


def _as_written(node: ast.stmt, source: str) -> str:
    """As `ast.get_source_segment`, which before Python 3.12 goes through the whole source letter by letter."""
    lines = source.encode().split(b"\n")[node.lineno - 1 : node.end_lineno]
    lines[-1] = lines[-1][: node.end_col_offset]
    return b"\n".join(lines)[node.col_offset :].decode()


def of_course(course: Course, withheld: set[str]) -> dict[str, str]:
    """The needles for `search`. A line that a given solution shares with a withheld one has been given."""

    trees = {home: ast.parse(course.modules[home].source) for home in set(course.homes.values())}

    def parts_of(task: str) -> set[str]:
        module, tree = course.modules[course.homes[task]], trees[course.homes[task]]
        return telling_parts(module.source, markers.solution_statements(tree, module.blocks, task))

    given = {part for task in course.homes.keys() - withheld for part in parts_of(task)}
    return {part: f"the solution of {task}" for task in sorted(withheld) for part in parts_of(task) - given}


def telling_parts(source: str, nodes: list[ast.stmt]) -> set[str]:
    """The whole of a solution and each long line of it, as written and as Python would print them."""
    written = [_as_written(node, source) for node in nodes]
    parts = set()
    for whole in ("\n".join(written), "\n".join(map(ast.unparse, nodes))):
        long_lines = [line for line in map(squeezed, whole.split("\n")) if len(line) >= _TELLING_LINE]
        parts |= {line for line in long_lines if not _GYMNASIUM_STEP.fullmatch(line)}
        parts |= {squeezed(whole)} if len(squeezed(whole)) >= _TELLING_SOLUTION else set()
    return parts


def _letters(text: str) -> str:
    """Prose without its case, punctuation or markup."""
    return re.sub(r"[\W_]+", "", text).lower()


def _telling_sentences(question: Written) -> dict[str, str]:
    """The model answer and each long sentence of it, by their letters. It may quote the prompt."""
    text = question.model.text
    sentences = re.split(r"(?<=[.?!])\s+|\n\s*\n|\n\s*[-*]\s", text)
    telling = [each for each in sentences if len(_letters(each)) >= _TELLING_SENTENCE]
    parts = {_letters(each): each for each in telling if _letters(each) not in _letters(question.prompt)}
    return parts | ({_letters(text): text} if len(_letters(text)) >= _TELLING_SOLUTION else {})


def _search_for_model_answers(name: str, data: bytes, text: str, questions: Sequence[Written]) -> None:
    haystack = _letters(text) if questions else ""
    for question in questions:
        found = [sentence for letters, sentence in _telling_sentences(question).items() if letters in haystack]
        if found or data in question.model_figures.values():
            what = " ".join(found[0].split())[:60] if found else "a figure"
            raise Refusal(f"{name} would give away the model answer to {question.id} ({what}), so nothing was written.")


def search(needles: dict[str, str], files: dict[str, bytes], secret: str, questions: Sequence[Written] = ()) -> None:
    """Refuse if any of `files` holds the secret, a model answer or a needle. Each needle says what it is part of."""
    needles = {secret: "the secret of the hidden cases"} | needles
    searched = set()  # the kit is there twice
    for name, data in files.items():
        is_json = name.endswith((".json", ".ipynb"))
        if (is_json, data) in searched:
            continue
        searched.add((is_json, data))
        text = data.decode(errors="replace")
        if is_json:
            text = "\n".join(_strings(json.loads(text)))
        _search_for_model_answers(name, data, text, questions)
        haystack = squeezed(text)
        for needle, what in needles.items():
            if needle in haystack:
                raise Refusal(f"{name} would give away {what} ({needle[:60]}), so nothing was written.")
