"""nbgrader's AUTOTEST lines, which stand for assertions that a value is what the solutions make it.

Each line becomes a placeholder while the master is read. The reference is then run twice: for the type of each
value, which chooses its templates, and for what those templates give.
"""

import contextlib
import hashlib
import re
from collections.abc import Callable
from pathlib import Path

import jinja2
import msgspec

from grader.authoring.masters.model import Master
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.homework import REPORT, InstructorTest, Reported, TakeTest
from grader.formats.protocol import Reply
from grader.judge.homework.copies import Copy
from grader.judge.homework.walking import Walk
from grader.judge.rules import explanation
from grader.judge.sitting import Sitting

_LINE = re.compile(r"(?m)^([ \t]*)#+[ \t]*(HASHED[ \t]+)?AUTOTEST\b(.*)$")
_PLACEHOLDER = re.compile(r"(?m)^([ \t]*)__autotest__\((\d+)\)$")
_FILE = "autotests.yml"


class _Template(msgspec.Struct):
    test: str
    fail: str


class _Templates(msgspec.Struct):
    """What autotests.yml holds for one kernel. The defaults serve a master that has no such file."""

    setup: str = "from hashlib import sha1"
    hash: str = 'sha1({{snippet}}.encode() + b"{{salt}}").hexdigest()'
    dispatch: str = "type({{snippet}})"
    normalize: str = "str({{snippet}})"
    check: str = 'assert {{snippet}} == """{{value}}""", """{{message}}"""'
    success: str = ""
    templates: dict[str, list[_Template]] = {}

    def for_type(self, name: str) -> list[_Template]:
        value = "round({{snippet}}, 2)" if name == "float" else "sorted(map(str, {{snippet}}))" if name == "set" else ""
        usual = [
            _Template("type({{snippet}})", "{{snippet}} has the wrong type"),
            _Template(value or "{{snippet}}", "{{snippet}} has the wrong value"),
        ]
        return self.templates.get(name) or self.templates.get("default") or usual


def file_of_the_course(notebook: Path, name: str) -> Path | None:
    """It lies beside the notebook, or in the course's folder above `source/NAME/`."""
    return next((folder / name for folder in notebook.resolve().parents[:3] if (folder / name).is_file()), None)


def with_placeholders(master: Master, source: str) -> str:
    def placeholders(line: re.Match[str]) -> str:
        first = len(master.autotests)
        master.autotests += [(code.strip(), bool(line[2])) for code in line[3].split(";") if code.strip()]
        return "\n".join(f"{line[1]}__autotest__({number})" for number in range(first, len(master.autotests)))

    return _LINE.sub(placeholders, source)


def expand(master: Master, sitting: Sitting, copy: Copy) -> None:
    if not master.autotests:
        return
    templates = _templates(master)
    dispatches = [[f"str({_filled(templates.dispatch, snippet=code)})"] for code, _ in master.autotests]
    kinds = [re.sub(r"<class '(.*)'>", r"\1", kind) for (kind,) in _values(master, sitting, copy, "", dispatches)]
    tests = [_tests(templates, kind, *autotest) for kind, autotest in zip(kinds, master.autotests, strict=True)]
    values = _values(master, sitting, copy, templates.setup, [[code for code, _ in each] for each in tests])

    def assertions(number: int) -> list[str]:
        return [
            _filled(templates.check, snippet=code, value=repr(value + '"')[1:-2].replace('"', '\\"'), message=message)
            for (code, message), value in zip(tests[number], values[number], strict=True)
        ]

    def expanded(source: str) -> str:
        if not _PLACEHOLDER.search(source):
            return source
        return f"{_replaced(source, templates.setup, assertions)}\n{templates.success}".rstrip("\n")

    for case in master.cases:
        case.source = expanded(case.source)
    for cell in master.code_cells:
        cell.text.shown, cell.text.solved = expanded(cell.text.shown), expanded(cell.text.solved)


def _templates(master: Master) -> _Templates:
    path = file_of_the_course(master.path, _FILE)
    if path is None:
        master.notes.append(f"There is no {_FILE}, so AUTOTEST compares types and values, and floats to 2 decimals.")
        return _Templates()
    try:
        kernels = msgspec.yaml.decode(storage.read_text(path), type=dict[str, _Templates])
    except msgspec.DecodeError as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None
    if not (found := kernels.get("python3") or kernels.get("python")):
        raise Refusal(f"{path} has no templates for `python3`.")
    return found


def _filled(template: str, **fields: str) -> str:
    try:
        return str(jinja2.Template(template).render(fields))
    except jinja2.TemplateError as error:
        raise Refusal(f"{_FILE}: {template!r} is no template: {error}.") from None


def _tests(templates: _Templates, kind: str, code: str, is_hashed: bool) -> list[tuple[str, str]]:
    """The expression of each assertion, and its message."""
    tests = []
    for template in templates.for_type(kind):
        expression = _filled(templates.normalize, snippet=_filled(template.test, snippet=code))
        if is_hashed:
            expression = _filled(templates.hash, snippet=expression, salt=hashlib.sha256(code.encode()).hexdigest()[:6])
        tests.append((expression, _filled(template.fail, snippet=code).replace('"', '\\"')))
    return tests


def _replaced(source: str, setup: str, lines_for: Callable[[int], list[str]]) -> str:
    """`setup` comes before the first of them."""
    first = _PLACEHOLDER.search(source)

    def lines(placeholder: re.Match[str]) -> str:
        before = setup.splitlines() if first and placeholder.start() == first.start() else []
        return "\n".join(placeholder[1] + line for line in [*before, *lines_for(int(placeholder[2]))])

    return _PLACEHOLDER.sub(lines, source)


def _values(master: Master, sitting: Sitting, copy: Copy, setup: str, codes: list[list[str]]) -> list[list[str]]:
    """What these expressions give, each list of them in the place of its placeholder."""
    cases = [question.cases[-1] for question in master.questions if question.cases]
    steps = {
        case.where: InstructorTest(
            id=case.where,
            source=_replaced(case.source, setup, lambda number: [f"{REPORT}({number}, {', '.join(codes[number])})"]),
            after_cell=master.code_cells.index(case.after),
            is_in_the_cell=True,
            shares_names=True,
            hidden=True,
            text="",
            title="",
        )
        for case in cases
        if case.after and case.is_in_the_cell
    }
    values: dict[int, list[str]] = {}

    def hear(reply: Reply) -> None:
        if isinstance(reply, Reported):
            values[reply.assertion] = [str(value.atom) for value in reply.values]

    with contextlib.closing(Walk(sitting, copy, list(steps.values()), list(steps), is_public=False)) as walk:
        for where in steps:
            (outcome,) = walk.visit(where, TakeTest(where), sitting.bundle.training_seconds, hear).outcomes
            if outcome.observation is None:
                raise Refusal(f"{where}: your own solutions fail this test.\n\n{explanation.of_failure(None, outcome)}")
    for number, (code, _) in enumerate(master.autotests):
        if number not in values:
            raise Refusal(f"{master.path}: `AUTOTEST {code}` is never reached with your own solutions.")
    return [values[number] for number in range(len(codes))]
