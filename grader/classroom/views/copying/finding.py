"""Compares a class's hand-ins with the reference solution and with each other."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from grader.classroom.facts.history import StoredHistory, StoredResult
from grader.classroom.grading.grade import Grade
from grader.classroom.views.copying import flags
from grader.classroom.views.copying.flags import CopyingFlag, CopyingFlags, Side
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.handin import documents
from grader.handin.files import Upload
from grader.text import listed

MOST_FLAGS = 200
_MOST_COMPARED = 30_000  # characters of one hand-in's code, or of one answer
# In characters without spaces and comments. Honest students write a short rule just as the reference does.
_SHORT_RULE, _TELLING_TOTAL = 100, 400
_INSTRUCTOR = ""  # stands for the reference and the model answer among the hand-ins


def write(folder: Path, grades: list[Grade], history: StoredHistory, bundle: Bundle, autograder: Path) -> None:
    """Compare the class, unless it is as it was last time."""
    results = {grade.owner: grade.result_name for grade in grades if grade.result}
    inputs = hashlib.sha256(repr(results).encode()).hexdigest()
    if (kept := flags.read(folder)).inputs == inputs and not kept.notes:
        return
    found = CopyingFlags(inputs=inputs)
    solved = autograder / f"{bundle.assignment}-solved"
    try:
        reference = _definitions_in(solved, bundle)
    except (OSError, Refusal):
        reference = {}
        found.notes.append(
            f"{solved.name}.ipynb cannot be read, so no hand-in was compared with the reference solution."
        )
    comparison = _Comparison(bundle, reference)
    for owner, name in results.items():
        comparison.add(owner, history.stored(name))
    strongest = sorted(comparison.flags(), key=lambda flag: -flag.share)
    found.flags, found.left_off = strongest[:MOST_FLAGS], len(strongest[MOST_FLAGS:])
    storage.write(folder / flags.FILE, msgspec.json.encode(found))


def _definitions_in(solved: Path, bundle: Bundle) -> dict[str, str]:
    """The reference's definition of each answer. `solved` is a folder of modules, and the stem of a notebook."""
    paths = sorted(solved.rglob("*.py"))
    if not bundle.homework or bundle.homework.notebook:
        paths.append(solved.with_name(f"{solved.name}.ipynb"))
    read = [each for path in paths for each in documents.read(Upload(path.name, path.read_bytes()))]
    code = "\n".join(cell.source for each in read for cell in each.cells)
    return {name: found[0].strip() for name in bundle.answer_names for found in _definition(name).finditer(code)}


def _definition(name: str) -> re.Pattern[str]:
    """From its first line to the next line that is not indented."""
    return re.compile(rf"(?m)^(?:def|class) {name}\b.*(?:\n(?:[ \t)#].*)?$)*")


def _squeezed(line: str) -> str:
    return "".join(line.partition("#")[0].split())


class _Comparison:
    def __init__(self, bundle: Bundle, reference: dict[str, str]) -> None:
        self._bundle, self._reference = bundle, reference
        self._starter_lines = {_squeezed(line) for source in bundle.starter_code for line in source.split("\n")}
        self._solutions = {task: self._own_part(source) for task, source in reference.items()}
        self._verbatim: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)  # each one's code, by the tasks
        self._agents: dict[str, str] = {}
        self._answers: dict[str, dict[str, str]] = defaultdict(dict)

    def _own_part(self, code: str) -> str:
        return "".join(line for line in map(_squeezed, code.split("\n")) if line not in self._starter_lines)

    def add(self, owner: str, stored: StoredResult) -> None:
        code = "\n\n".join(each.text for each in stored.code)
        own = self._own_part(code)
        copied = tuple(task for task, text in self._solutions.items() if len(text) >= _SHORT_RULE and text in own)
        if sum(len(self._solutions[task]) for task in copied) >= _TELLING_TOTAL:
            found = [match[0].strip() for task in copied for match in _definition(task).finditer(code)]
            self._verbatim[copied][owner] = "\n\n\n".join(found)[:_MOST_COMPARED] or code[:_MOST_COMPARED]
        else:
            copied = ()
        agents = {agent.id for agent in self._bundle.whole_agents} - set(copied)
        if any(task.id in agents and task.status != "not_started" for task in stored.result.tasks):
            self._agents[owner] = self._without_rules(code)[:_MOST_COMPARED]
        for task in stored.result.tasks:
            if task.written and not task.written.is_empty:
                self._answers[task.id][owner] = task.written.text[:_MOST_COMPARED]

    def _without_rules(self, code: str) -> str:
        for rule in self._bundle.rules:
            code = _definition(rule.id).sub("", code)
        return code.strip()

    def flags(self) -> Iterator[CopyingFlag]:
        for tasks, owners in self._verbatim.items():
            reference = "\n\n\n".join(self._reference[task] for task in tasks)
            sides = self._own_lines(list(owners), next(iter(owners.values())), reference), Side([], reference, [])
            yield CopyingFlag(listed(tasks), "It holds the reference solution verbatim.", 1, True, sides)
        if self._agents:
            agents = [agent.id for agent in self._bundle.whole_agents]
            reference = "\n\n\n".join(self._reference.get(agent, "") for agent in agents)
            starter = self._bundle.starter_code
            for flag in _alike(listed(agents), {_INSTRUCTOR: reference} | self._agents, starter, is_code=True):
                for side in flag.sides:
                    side.spans = self._without_starter_lines(side)
                yield flag
        for question in self._bundle.questions:
            if answers := self._answers.get(question.id):
                yield from _alike(
                    question.id, {_INSTRUCTOR: question.model.text} | answers, [question.prompt], is_code=False
                )

    def _without_starter_lines(self, side: Side) -> list[tuple[int, int]]:
        """A shared passage may run across the handout's own docstring, which nobody copied."""
        own = [line.span() for line in re.finditer(r"\S.*", side.text) if _squeezed(line[0]) not in self._starter_lines]
        parts = ((max(start, first), min(end, last)) for start, end in side.spans for first, last in own)
        return [(start, end) for start, end in parts if start < end]

    def _own_lines(self, owners: list[str], code: str, reference: str) -> Side:
        """With the lines marked that are the reference's and not the starter code's."""
        solution = set(map(_squeezed, reference.split("\n"))) - self._starter_lines
        lines = re.finditer(r"\S.*", code)
        return Side(owners, code, [line.span() for line in lines if _squeezed(line[0]) in solution])


def _alike(task: str, texts: dict[str, str], given: list[str], is_code: bool) -> Iterator[CopyingFlag]:
    from grader.classroom.views.copying import likeness  # here, because copydetect takes a second to import

    for match in likeness.matches(texts, given, likeness.CODE if is_code else likeness.PROSE):
        left, right = (
            Side([] if _INSTRUCTOR in names else names, texts[names[0]], spans)
            for names, spans in zip(match.names, match.spans, strict=True)
        )
        if not match.is_same:
            finding = f"{match.share:.0%} of the shorter one is also in the other."
        elif is_code:
            finding = "They are the same, apart from any names, strings, comments and layout."
        else:
            finding = "They have the same words."
        yield CopyingFlag(task, finding, match.share, is_code, (left, right) if left.owners else (right, left))
