"""`grade bring`: copies answers from earlier assignments over their stubs in this one."""

import ast
import json
import os
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.programs import Effort
from grader.judge import Judge
from grader.judge.answers import Answer
from grader.judge.sitting import Sitting
from grader.student.saving import saved_like, saved_notebook
from grader.worker.loader import magics
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement, statements_of


@dataclass
class Brought:
    places: dict[str, tuple[Path, str]] = field(default_factory=dict)  # by task: where from, and the file it is now in
    missing: list[str] = field(default_factory=list)  # the earlier tasks that are still not written


def earlier_tasks(bundle: Bundle) -> list[str]:
    """Those that another assignment grades, and that this one only needs."""
    return [task for task in bundle.homes if task in bundle.elsewhere]


def handouts_beside(handout: Path) -> list[Path]:
    """Other handouts in the same folder, as they lie when each is unpacked there."""
    places = sorted(handout.parent.iterdir())
    return [place for place in places if place != handout and os.path.isfile(place / bundles.IN_HANDOUT)]


def bring(judge: Judge, handout: Path, sources: Iterable[Path]) -> Brought:
    """Only a stub is ever replaced. The first source that has an answer gives it."""
    with judge.sit(handout) as here:
        wanted = [task for task in earlier_tasks(judge.bundle) if _is_untouched(here, task)]
    brought = Brought()
    for source in sources if wanted else ():
        with judge.sit(source) as earlier:
            for answer in earlier.runnable([task for task in wanted if task not in brought.places]):
                if answer.binding.effort == Effort.ANSWER:
                    brought.places[answer.task] = source, _copy(earlier, answer, handout)
    brought.missing = [task for task in wanted if task not in brought.places]
    return brought


def _is_untouched(sitting: Sitting, task: str) -> bool:
    return all(answer.binding.effort == Effort.STUB for answer in sitting.answers.to(task))


def _copy(earlier: Sitting, answer: Answer, handout: Path) -> str:
    """An answer from a notebook goes into the notebook, and any other into its script. Returns the file's name."""
    bundle, statements = earlier.bundle, _needed_by(answer)
    module = bundle.homes[answer.task]
    notebook, script = f"{bundle.assignment}.ipynb", f"{module.replace('.', '/')}.py"
    name = notebook if answer.source.is_notebook and (handout / notebook).is_file() else script
    content = None
    if (handout / name).is_file():
        replace = partial(_source_with, answer.task, statements, bundle.modules[module])
        content = (_notebook_with if name == notebook else _script_with)(handout / name, replace)
    if content is None:
        raise Refusal(f"The stub of {answer.task} in {name} cannot be found or read, so copy that answer by hand.")
    _copy_own_files(earlier, answer, statements, handout)
    storage.write(handout / name, content)
    return name


def _needed_by(answer: Answer) -> list[Statement]:
    """The definition, and the top-level statements that set or change what it uses, in their order."""
    statements = [each for each in statements_of(answer.source) if not isinstance(each.node, Broken)]
    defining = [each for each in statements if _defines(each, answer)]
    needed, unread = set(defining), list(defining)
    while unread:
        reads = {name for part in unread.pop().walk() for name in part.uses.reads} - {answer.task}
        for statement in statements:
            if statement not in needed and _sets(statement) & reads:
                needed.add(statement)
                unread.append(statement)
    return [each for each in statements if each in needed]


def _defines(statement: Statement, answer: Answer) -> bool:
    binding = answer.binding
    return statement.cell.number == binding.cell and statement.holds_line(binding.line)


def _sets(statement: Statement) -> set[str]:
    is_definition = isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
    if isinstance(statement.node, ast.ImportFrom) and "*" in statement.binds:
        return set()
    return {name for part in statement.walk() for name in part.binds | (set() if is_definition else part.uses.writes)}


def _text_of(statement: Statement) -> str:
    """A definition as it was written, comments included. One line may hold several of any other statement."""
    node = statement.node
    assert not isinstance(node, Broken)
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return ast.unparse(node)
    source = statement.cell.source
    lines = (magics.python_of_cell(source) if statement.document.is_notebook else source).split("\n")
    return "\n".join(lines[_lines_of(node)])


def _source_with(task: str, statements: list[Statement], handed_out: str, source: str) -> str | None:
    """`source` with these statements where the stub was, leaving out those that it has above the stub already."""
    try:
        nodes = ast.parse(source).body
    except SyntaxError:
        return None
    stub = _definition_of(task, nodes)
    if stub is None:
        return None
    above = [node for node in nodes if node.lineno < stub.lineno]
    present = {ast.unparse(node) for node in above} | {line for node in above for line in _single_imports(node)}
    parts = [_text_of(each) for each in statements if ast.unparse(each.node) not in present]  # type: ignore[arg-type]
    brought = "\n\n\n".join(parts)
    lines, span = source.split("\n"), _lines_of(stub)
    lines[span] = [*_as_comments(lines[span], leaving_out=f"{handed_out}\n{brought}"), brought]
    return "\n".join(lines)


def _definition_of(task: str, nodes: list[ast.stmt]) -> ast.FunctionDef | ast.ClassDef | None:
    """The last, which is the one that counts."""
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == task]
    return definitions[-1] if definitions else None


def _lines_of(definition: ast.FunctionDef | ast.ClassDef) -> slice:
    return slice(min(part.lineno for part in [definition, *definition.decorator_list]) - 1, definition.end_lineno)


def _as_comments(stub: list[str], leaving_out: str) -> list[str]:
    """Whatever the student wrote in a stub: comments, notes in its docstring, or a changed signature."""
    known = {"", *(line.strip() for line in leaving_out.split("\n"))}
    own = "\n".join(line for line in stub if line.strip() not in known)
    return [line if line.startswith("#") else f"# {line}" for line in textwrap.dedent(own).splitlines()]


def _single_imports(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [ast.unparse(ast.ImportFrom(node.module, [alias], node.level)) for alias in node.names]
    return []


def _script_with(path: Path, replace: Callable[[str], str | None]) -> bytes | None:
    source = replace(storage.read_text(path))
    return saved_like(path.read_bytes(), source) if source else None


def _notebook_with(path: Path, replace: Callable[[str], str | None]) -> bytes | None:
    try:
        notebook = json.loads(storage.read_text(path))
        for cell in reversed(notebook["cells"]):
            if cell["cell_type"] == "code" and (source := replace("".join(cell["source"]))):
                cell["source"] = source.splitlines(keepends=True)
                return saved_notebook(notebook)
    except (ValueError, KeyError, TypeError):
        return None
    return None


def _copy_own_files(earlier: Sitting, answer: Answer, statements: list[Statement], handout: Path) -> None:
    """The student's own modules that the answer imports. A file that is here already stays."""
    imports = {name for each in statements for part in each.walk() for name in part.uses.imports}
    if {name.partition(".")[0] for name in imports} <= {*earlier.bundle.modules, *earlier.bundle.packages}:
        return
    folder = PurePosixPath(answer.path).parent
    used = {file.path for file in earlier.answers.files([answer.task])} - {answer.path}
    for upload in earlier.handin.uploads:
        path = PurePosixPath(upload.path)
        is_beside = path.is_relative_to(folder) and ".." not in path.parts
        target = handout / path.relative_to(folder) if is_beside else None
        if upload.path in used and path.suffix == ".py" and target and not target.exists():
            storage.write(target, upload.data)
