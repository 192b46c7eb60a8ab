"""Says where each hole is in a hand-in, and whether the student has begun it. Nothing is run."""

import ast
from collections.abc import Iterator

from grader.formats.homework import FindHoles, FoundHoles, Hole, HolePlace
from grader.formats.programs import Document, Effort, Work
from grader.worker.homework.arranging import arranged
from grader.worker.homework.placing import Placing, code_of, handout_statements, likeness
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement, statements_of


def find(work: Work, request: FindHoles, python_minor: int) -> FoundHoles:
    homework, entry = request.homework, work.documents[request.entry]
    folder = entry.path.rpartition("/")[0]
    by_path = {document.path: document for document in work.documents}
    indices = {document: index for index, document in enumerate(work.documents)}
    program = arranged(statements_of(entry, python_minor, by_method=True), homework, fills_gaps=False)
    written = {"": program}
    given = {"": handout_statements(homework.cells)}
    for file in {hole.file for hole in homework.holes} - {""}:
        document = by_path[f"{folder}/{file}" if folder else file]
        written[file] = statements_of(document, python_minor, by_method=True)
        given[file] = handout_statements([homework.files[file]])
    places = {}
    for hole in homework.holes:
        if place := _place(hole, written[hole.file], given[hole.file], indices):
            places[hole.name] = place
    return FoundHoles(places, len(Placing(program, homework.cells).origins))


def _place(
    hole: Hole, written: list[Statement], given: list[Statement], indices: dict[Document, int]
) -> HolePlace | None:
    stubs = {_words(statement, node) for statement, node in _candidates(hole, given)}
    found = list(_candidates(hole, written))
    begun = [(statement, node) for statement, node in found if _words(statement, node) not in stubs]
    if not found:
        return None
    statement, node = (begun if hole.is_statement and begun else found)[-1]
    effort = Effort.STUB if _words(statement, node) in stubs else Effort.ANSWER
    place = HolePlace(effort, indices[statement.document], statement.cell.number, statement.line)
    if isinstance(node, Broken) and effort == Effort.ANSWER:
        place.effort = Effort.BROKEN
        place.error = f"{statement.place}\n    {statement.first_line}\nSyntaxError: {node.message}"
    elif not isinstance(node, Broken):
        place.line = node.lineno
    return place


def _candidates(hole: Hole, statements: list[Statement]) -> Iterator[tuple[Statement, ast.stmt | Broken]]:
    """Each statement that sets the hole's name, with the part of it that is the hole."""
    method = hole.name.partition(".")[2]
    for statement in (each for top in statements for each in top.walk() if hole.root in each.binds):
        node = statement.node
        members = node.body if isinstance(node, ast.ClassDef) and method else []
        own = [each for each in members if isinstance(each, Definition) and each.name == method]
        yield statement, own[-1] if own else node


def _words(statement: Statement, node: ast.stmt | Broken) -> str:
    return likeness(statement) if isinstance(node, Broken) else code_of(node)
