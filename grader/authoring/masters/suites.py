"""A package's files of pytest's or unittest's tests: what of them is hidden, and the questions that they make."""

import ast
import contextlib
import re
from collections import Counter
from pathlib import PurePosixPath

from grader.authoring.masters import markers
from grader.authoring.masters.markers import RAISING_STUB
from grader.authoring.masters.model import Case, InTestFile, Master, SuiteFile, TestedQuestion, as_id, points_of
from grader.authoring.masters.program import Function, nodes_of, with_what_they_use
from grader.errors import Refusal
from grader.formats.homework import InstructorTest, ListedTest, ListedTests, ListTests
from grader.formats.protocol import Reply
from grader.judge.homework.copies import Copy
from grader.judge.homework.walking import Walk
from grader.judge.rules import explanation
from grader.judge.sitting import Sitting
from grader.text import listed
from grader.worker.loader.names import bound_by

_NAME = re.compile(r"tests?(_\w+)?|\w+_tests?")  # of a file or a folder
_HIDDEN_NAME = re.compile(r"hidden|hidden_tests?(_\w+)?|tests?_hidden(_\w+)?|tests?_\w+_hidden")
_DEFINES_TESTS = re.compile(r"(?m)^\s*(def test|class Test|class \w+\(.*Test)")
_HIDING = re.compile(r"\bmark\.hidden\b|\bvisibility\((?!(val=)?'visible')")


def is_hidden_path(name: str) -> bool:
    return any(_HIDDEN_NAME.fullmatch(part) for part in PurePosixPath(name).with_suffix("").parts)


def has_tests(name: str, text: str) -> bool:
    return bool((_NAME.fullmatch(PurePosixPath(name).stem) or is_hidden_path(name)) and _DEFINES_TESTS.search(text))


def serves_tests(name: str) -> bool:
    path = PurePosixPath(name)
    return path.name == "conftest.py" or is_hidden_path(name) or any(map(_NAME.fullmatch, path.parts[:-1]))


def hidden_lines(text: str) -> set[int]:
    """Those of each function and class that a decorator or a `pytestmark` hides, with the comments above it."""
    lines = text.split("\n")
    nodes = nodes_of(text) if "hidden" in text or "visibility" in text else []
    if _has_hiding_mark(nodes):
        return set(range(1, len(lines) + 1))
    hidden = set[int]()
    members = [member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body]
    for node in filter(_is_hidden, [*nodes, *members]):
        first = _first_line(node)
        while first > 1 and lines[first - 2].lstrip().startswith("#") and "HIDDEN TESTS" not in lines[first - 2]:
            first -= 1
        last = node.end_lineno or first
        while last < len(lines) - 1 and not lines[last].strip():
            last += 1
        hidden.update(range(first, last + 1))
    return hidden


def _has_hiding_mark(body: list[ast.stmt]) -> bool:
    assignments = [ast.unparse(node) for node in body if isinstance(node, ast.Assign)]
    return any(each.startswith("pytestmark =") and _HIDING.search(each) for each in assignments)


def _is_hidden(node: ast.stmt) -> bool:
    """A class is hidden too if nothing else would be left of it."""
    decorators = map(ast.unparse, getattr(node, "decorator_list", []))
    if any(_HIDING.search(each) and "parametrize" not in each for each in decorators):
        return True
    return isinstance(node, ast.ClassDef) and (_has_hiding_mark(node.body) or all(map(_is_hidden, node.body)))


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def function_at(nodes: list[ast.stmt], line: int) -> Function | None:
    functions = (part for node in nodes for part in ast.walk(node) if isinstance(part, Function))
    return next((function for function in functions if _first_line(function) == line), None)


def add_file(master: Master, name: str, text: str, where: str) -> None:
    """Students get its public part as a data file, so the master's own version is always the one that runs."""
    try:
        ast.parse(text)
    except SyntaxError as error:
        raise Refusal(f"{where}, line {error.lineno}: {error.msg}.") from None
    hidden = hidden_lines(text)
    marked = markers.read(text, where, RAISING_STUB, hidden=hidden)
    while has_tests(name, text) and (more := _lines_that_serve_only_the_hidden(text, marked.shown) - hidden):
        hidden |= more
        marked = markers.read(text, where, RAISING_STUB, hidden=hidden)
    whole = marked.with_hidden or marked.solved
    is_hidden = is_hidden_path(name) or bool(marked.with_hidden and not marked.shown.strip())
    public = None if is_hidden else marked.shown.rstrip("\n") + "\n"
    master.suite[name] = SuiteFile(public, whole, has_tests(name, text))
    if public is not None:
        master.data[name] = public.encode()
    if is_hidden or marked.with_hidden:
        master.hidden_files[name] = whole.encode()


def _lines_that_serve_only_the_hidden(text: str, shown: str) -> set[int]:
    """Those of each constant, helper and fixture that the file uses, but not in the part that students get."""
    everywhere, in_public = (Counter(re.findall(r"\w+", each)) for each in (text, shown))
    lines, found = text.split("\n"), set[int]()
    for node in nodes_of(text):
        numbers = range(_first_line(node), (node.end_lineno or node.lineno) + 1)
        source = "\n".join(lines[number - 1] for number in numbers)
        own = Counter(re.findall(r"\w+", source))
        names = bound_by(node) if isinstance(node, ast.Assign | Function) and "autouse" not in own else set()
        is_helper = bool(names) and not any(name.startswith("test") for name in names) and source in shown
        if is_helper and all(in_public[name] == own[name] < everywhere[name] for name in names):
            found.update(numbers)
    return found


def text_around(master: Master, case: Case) -> str:
    """The file that defines this test, as the test's worker gets it."""
    assert isinstance(case.in_file, InTestFile)
    return _text(master, case.in_file.file, case.hidden)


def _text(master: Master, name: str, is_hidden: bool) -> str:
    if name in master.hidden_files and is_hidden:
        return master.hidden_files[name].decode()
    return master.data.get(name, b"").decode()


def add_questions(master: Master, sitting: Sitting, copy: Copy) -> None:
    """Each test function is a question. One that pytest finds only with the hidden parts is hidden."""
    public = {test.node: test for test in _listed(master, sitting, copy, is_hidden=False)}
    for test in public.values():
        if test.is_marked_hidden:
            raise Refusal(f"{test.node} is marked hidden in a way that leaves it in the handout. Mark its function.")
    every = _listed(master, sitting, copy, is_hidden=True) if master.hidden_files else list(public.values())
    if skipped := [test.node for test in every if test.is_skipped]:
        master.notes.append(f"Skipped or expected to fail, and so not graded: {listed(skipped)}.")
    every = sorted((test for test in every if not test.is_skipped), key=_by_number)
    default = 0 if any(test.is_weighted for test in every) else 1  # as on Gradescope
    for test, name in zip(every, _names([test.node for test in every]), strict=True):
        points = default if test.points is None else points_of(test.points, test.node)
        cases = [_case(master, public[test.node], is_hidden=False)] if test.node in public else []
        whole = _case(master, test, is_hidden=True)
        if "check_submitted_files(" in whole.source:
            master.notes.append(f"{name} is left out, since it looks into Gradescope's folder of the submission.")
            continue
        if not cases or cases[0].uses != whole.uses:
            cases.append(whole)
        cases[-1].points = points
        master.questions.append(TestedQuestion(name, points, cases))


def _by_number(test: ListedTest) -> tuple[bool, list[int]]:
    return not test.number, [int(digits) for digits in re.findall(r"\d+", test.number)]


def _names(nodes: list[str]) -> list[str]:
    """Each function's own, and where those are alike, with its class or its file."""
    parts = [[PurePosixPath(file).stem, *names] for file, *names in (node.split("::") for node in nodes)]
    choices = [[as_id(".".join(each[-length:])) for length in (1, 2, 3)] for each in parts]
    counts = Counter(name.lower() for each in choices for name in set(each))
    return [
        next((name for name in each if counts[name.lower()] == 1), f"{each[0][:54]}_{number}")
        for number, each in enumerate(choices, 1)
    ]


def _listed(master: Master, sitting: Sitting, copy: Copy, is_hidden: bool) -> list[ListedTest]:
    names = [name for name, file in master.suite.items() if file.has_tests and (is_hidden or file.public is not None)]
    steps = [InstructorTest(id=name, node=name, source="", text="", title="", hidden=is_hidden) for name in names]
    if not steps:
        return []
    replies: list[Reply] = []
    with contextlib.closing(Walk(sitting, copy, steps, names, is_public=False)) as walk:
        visit = walk.visit(names[0], ListTests(), sitting.bundle.seconds, replies.append)
    found = next((reply for reply in replies if isinstance(reply, ListedTests)), None)
    if found is None or found.problems:
        why = "\n\n".join(found.problems[:3]) if found else explanation.of_failure(None, visit.outcomes[0])
        state = "" if is_hidden or not master.hidden_files else " once the hidden ones are taken out"
        raise Refusal(f"pytest cannot load the tests of {master.path}{state}.\n\n{why}")
    return found.tests


def _case(master: Master, test: ListedTest, is_hidden: bool) -> Case:
    text = _text(master, test.file, is_hidden)
    nodes = nodes_of(text)
    function = function_at(nodes, test.line)
    source = "\n".join(text.split("\n")[test.line - 1 : function.end_lineno]) if function else ""
    case = Case(source, f"{test.file}, line {test.line}", None, hidden=is_hidden)
    case.in_file, case.may_give_credit = InTestFile(test.node, test.file, test.line), "set_score" in source
    conftests = [_text(master, name, is_hidden) for name in master.suite if name.endswith("conftest.py")]
    around = [node for each in conftests for node in nodes_of(each)] + nodes
    case.uses = with_what_they_use([function, *_serving(function, nodes)], around) if function else text
    return case


def _serving(function: Function, nodes: list[ast.stmt]) -> list[ast.stmt]:
    """The methods beside it that are no tests, such as `setUp`."""
    owners = [node for node in nodes if isinstance(node, ast.ClassDef) and function in node.body]
    return [each for owner in owners for each in owner.body if not getattr(each, "name", "").startswith("test")]
