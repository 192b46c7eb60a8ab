"""Adds cells to a master, in the ways that otter's, nbgrader's and plain notebooks have in common."""

import ast
import dataclasses
import re
from collections.abc import Collection

from grader.authoring.masters import markers
from grader.authoring.masters.markers import POINTS, RAISING_STUB, TEXT_STUB, MarkedText, points_in
from grader.authoring.masters.model import (
    EXAMPLE,
    Case,
    Essay,
    ExampleSource,
    HandoutCell,
    Master,
    SavedCell,
    TestedQuestion,
    as_id,
)
from grader.errors import Refusal
from grader.formats import written
from grader.formats.points import Points, in_words
from grader.worker.homework.placing import handout_statements
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken

_IGNORED = re.compile(r"\s*#+\s*ignore\s*#*\s*(\n|$)", re.IGNORECASE)
TEST_HEADER = re.compile(
    rf"\s*#+ *(?:(?P<hidden>(?i:HIDDEN +TESTS?)|HIDDEN(?! *\w))|TESTS?)\b:?"
    rf" *(?P<name>[\w.-]*) *(?:{POINTS})? *#* *(\n|$)"
)
_POINTS_IN_A_COMMENT = re.compile(rf"\s*#.*{POINTS}")
_CHECKING_CALL = re.compile(r"assert\w+|raises")
_NAME_OF_A_CHECKER = re.compile(r"_*(test|check)\w*|\w+_(tests?|checks?)")


def is_ignored(saved: SavedCell) -> bool:
    return bool(_IGNORED.match(saved.source))


def marked(saved: SavedCell, stub: tuple[str, ...] = RAISING_STUB, is_a_solution: bool = False) -> MarkedText:
    """A solution cell with no markers in it is a solution from its first line to its last."""
    stub = stub if saved.kind == "code" else TEXT_STUB
    is_a_solution |= any("solution" in str(tag).lower() for tag in saved.metadata.get("tags") or [])
    if is_a_solution and saved.kind != "code" and not markers.has_regions(saved.source):
        return MarkedText.all_solution(saved.source, stub)  # it may well begin `**SOLUTION:**`
    text = markers.read(saved.source, saved.where, stub, saved.kind == "code")
    return MarkedText.all_solution(saved.source, stub) if is_a_solution and not text.solutions else text


def append(master: Master, saved: SavedCell, text: MarkedText) -> HandoutCell:
    """A figure that only a solution shows stays behind."""
    attachments = {name: each for name, each in saved.attachments.items() if not text.solutions or name in text.shown}
    master.cells.append(HandoutCell(saved.kind, text, saved.where, attachments))
    return master.cells[-1]


def add_examples(master: Master, saved: SavedCell) -> bool:
    """If that is what it holds."""
    if saved.kind != "code" or not EXAMPLE.search(saved.source):
        return False
    if marked(saved).shown != saved.source:
        raise Refusal(f"{saved.where} has examples, which are public, and markers. Give the examples their own cell.")
    master.cells.append(HandoutCell.check())
    master.examples.append(ExampleSource(saved.source, saved.where, master.cells[-1]))
    return True


def add_plain(master: Master, saved: SavedCell, stub: tuple[str, ...] = RAISING_STUB) -> None:
    """A cell that no metadata or question says anything about."""
    if is_ignored(saved) or add_examples(master, saved):
        return
    header = TEST_HEADER.match(saved.source) if saved.kind == "code" else None
    if header and (header["hidden"] or not master.has_own_points):
        _add_headed_test(master, saved, header)
        return
    text = marked(saved, stub)
    if saved.kind != "code" and text.solutions:
        _add_own_essay(master, saved, text)
    elif text.with_hidden or (saved.kind == "code" and _is_a_test(master, text)):
        comment = _POINTS_IN_A_COMMENT.match(_tests_in(text.solved, text))
        points = _points(master, points_in(comment) if comment else None, saved)
        add_test_cell(master, saved, text, TestedQuestion("", points))
    else:
        append(master, saved, text)


def _is_a_test(master: Master, text: MarkedText) -> bool:
    if master.has_own_points:
        return False
    given = [cell.text.shown for cell in master.code_cells] + [text.shown]
    return asserts(_tests_in(text.solved, text), checkers_in(given) | master.checkers)


def _points(master: Master, stated: Points | None, saved: SavedCell) -> Points:
    if stated is None and master.has_own_points:
        master.notes.append(
            f"{saved.where} has hidden tests, but is in no question. They are withheld, and earn nothing."
        )
        return 0
    return 1 if stated is None else stated


def _add_headed_test(master: Master, saved: SavedCell, header: re.Match[str]) -> None:
    question = TestedQuestion(
        as_id(header["name"]) if header["name"] else "", _points(master, points_in(header), saved)
    )
    saved.source = saved.source[header.end() :]
    if header["hidden"]:
        before = master.code_cells[-1] if master.code_cells else None
        question.cases.append(Case(saved.source, saved.where, before, question.points, hidden=True))
        master.questions.append(question)
    else:
        add_test_cell(master, saved, marked(saved), question)


def add_test_cell(master: Master, saved: SavedCell, text: MarkedText, question: TestedQuestion) -> None:
    """Students see the cell. It earns its points only as a whole, with any hidden tests in it."""
    public, whole = _tests_in(text.solved, text), _tests_in(text.with_hidden, text)
    if text.solutions:
        tail = public.strip("\n")
        if tail and not text.shown.rstrip("\n").endswith(tail):
            tail = "\n".join(line for line in tail.split("\n") if line.strip())
        kept = _without_last_lines(text.shown, tail)
        head = "\n".join(text.solved.split("\n")[: _last_solved_line(text)])
        append(master, saved, MarkedText(head, kept, "", text.solutions, text.withheld))
        cell = append(master, saved, MarkedText.given(text.shown[len(kept) :].removeprefix("\n")))
        cell.joins_the_last = True
    else:
        cell = append(master, saved, text)
    question.cases = cases_of(Case(public, saved.where, cell, question.points, is_in_the_cell=True), whole)
    master.questions.append(question)


def cases_of(public: Case, whole: str) -> list[Case]:
    """`whole` is the same code with its hidden tests, if it has any. Then the points go with that."""
    if not whole:
        return [public]
    hidden = dataclasses.replace(public, source=whole, hidden=True)
    if not handout_statements([public.source]):
        return [hidden]
    public.points, hidden.extends = 0, public
    return [public, hidden]


def _without_last_lines(text: str, tail: str) -> str:
    lines, left = text.split("\n"), sum(bool(line.strip()) for line in tail.split("\n"))
    while left and lines:
        left -= bool(lines.pop().strip())
    return "\n".join(lines)


def _last_solved_line(text: MarkedText) -> int:
    """The end of the last top-level statement with a solution in it."""
    last = max((solution.lines[-1] for solution in text.solutions), default=0)
    nodes = [each.node for each in handout_statements([text.solved]) if not isinstance(each.node, Broken)]
    return max([last, *(node.end_lineno or 0 for node in nodes if node.lineno <= last)])


def _tests_in(source: str, text: MarkedText) -> str:
    """What follows the cell's solutions."""
    return "\n".join(source.split("\n")[_last_solved_line(text) :]) if source else ""


def asserts(source: str, checkers: Collection[str] = ()) -> bool:
    """Whether running it checks anything, itself or by calling one of `checkers`."""
    nodes = [each.node for each in handout_statements([source]) if not isinstance(each.node, Broken | Definition)]
    return any(checks(node, checkers) for node in nodes)


def checks(node: ast.AST, checkers: Collection[str] = ()) -> bool:
    for part in ast.walk(node):
        called = ast.unparse(part.func).rpartition(".")[2] if isinstance(part, ast.Call) else ""
        if isinstance(part, ast.Assert) or _CHECKING_CALL.fullmatch(called) or called in checkers:
            return True
    return False


def checkers_in(sources: list[str]) -> set[str]:
    """The functions that are named like `test_agent` or `check_values`, and assert something."""
    functions = [each.node for each in handout_statements(sources) if isinstance(each.node, ast.FunctionDef)]
    return {each.name for each in functions if _NAME_OF_A_CHECKER.fullmatch(each.name) and checks(each)}


def _add_own_essay(master: Master, saved: SavedCell, text: MarkedText) -> None:
    points = next((each.points for each in text.solutions if each.points is not None), None)
    if points is None and master.has_own_points:
        append(master, saved, text)
        return
    lead = text.shown.partition(TEXT_STUB[0])[0].strip()
    essay = Essay(f"question_{len(master.essays) + 1}", 1 if points is None else points, "", text.withheld)
    essay.prompt = lead or prose_above(master)
    add_essay(master, essay, [(saved, text)])


def prose_above(master: Master) -> str:
    return next((cell.text.shown for cell in reversed(master.cells) if cell.kind == "markdown"), "")


def add_essay(master: Master, essay: Essay, answer: list[tuple[SavedCell, MarkedText]]) -> None:
    """`answer` has the cells that the student fills in. The signs around them tell the answer from the rest."""
    essay.prompt = essay.prompt.strip() or essay.id
    master.essays.append(essay)
    if answer and answer[0][0].kind != "code":
        saved, text = answer[0]
        lead, stub, rest = text.shown.partition(TEXT_STUB[0])
        if stub and lead.strip():  # the question and its answer share a cell
            append(master, saved, MarkedText(lead.rstrip(), lead.rstrip(), solutions=text.solutions))
            answer[0] = saved, MarkedText(text.withheld, stub + rest, "", text.solutions, text.withheld)
    title = f"**Your answer** ({in_words(essay.points)})\n\n"
    master.cells.append(HandoutCell("markdown", MarkedText.given(written.with_divider(title, essay.id))))
    for saved, text in answer:
        text.shown = text.shown.replace(TEXT_STUB[0], written.placeholder(essay.id))
        append(master, saved, text)
    if not answer:
        master.cells.append(HandoutCell("markdown", MarkedText.given(written.placeholder(essay.id))))
    master.cells[-1].metadata[written.CELL_KEY] = essay.id
    master.cells.append(HandoutCell("markdown", MarkedText.given(f"{written.END}\n\n---")))
